/* For diff, apply and undo: where things come from, and cutting them loose from the baseline. */
#include "fs/base/path.h"
#include "fs/store/overlay/marks.h"
#include "fs/store/overlay/private.h"

void bn_origin_clear(BnOrigin *origin)
{
    g_clear_pointer(&origin->source, g_free);
    g_clear_pointer(&origin->original, g_free);
    g_clear_pointer(&origin->names, g_ptr_array_unref);
}

int bn_overlay_origin(BnStore *store, const char *path, BnOrigin *out)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_find(overlay, path, &place);

    *out = (BnOrigin){0};
    if (result < 0)
        return result;
    out->own = bn_slot_is_stored(place.slot) || bn_slot_is_stored(place.file);
    out->source = place.backed ? g_strdup(place.source) : NULL;
    out->original = place.backed ? g_strdup(bn_marked_original(overlay, place.file)) : NULL;
    if (!S_ISDIR(place.stat.st.st_mode))
        return 0;

    out->names = g_ptr_array_new_with_free_func(g_free);
    if (place.slot) {
        GHashTableIter names;
        void *key;
        g_hash_table_iter_init(&names, place.slot->dir->names);
        while (g_hash_table_iter_next(&names, &key, NULL))
            g_ptr_array_add(out->names, g_strdup(key));
    }
    return 0;
}

bool bn_overlay_shows_baseline(BnStore *store, const char *path)
{
    g_auto(BnOrigin) origin = {0};

    return bn_overlay_origin(store, path, &origin) == 0 && !origin.own &&
           g_strcmp0(origin.source, path) == 0;
}

void bn_overlay_add_unseen_links(BnStore *store, GHashTable *inodes)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    GHashTableIter origins;
    void *value;

    g_hash_table_iter_init(&origins, overlay->layout->origins);
    while (g_hash_table_iter_next(&origins, NULL, &value)) {
        const BnSlot *slot = value;
        if (bn_slot_is_stored(slot) && slot->links > 0)
            g_hash_table_add(inodes, g_memdup2(&slot->origin.ino, sizeof slot->origin.ino));
    }
}

char *bn_overlay_note(BnStore *store, const char *path)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    const BnNote *note = g_hash_table_lookup(overlay->layout->notes, path);

    return note ? g_strdup(note->note) : NULL;
}

GPtrArray *bn_overlay_noted(BnStore *store)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter notes;
    void *path;

    g_hash_table_iter_init(&notes, overlay->layout->notes);
    while (g_hash_table_iter_next(&notes, &path, NULL)) {
        if (*(char *)path != '/')
            g_ptr_array_add(paths, g_strdup(path));
    }
    return paths;
}

bool bn_overlay_decides(BnStore *store, const char *path)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    g_auto(BnLookup) place = {0};

    return bn_lookup_walk(overlay, path, &place) < 0 || place.name ||
           g_strcmp0(place.source, path) != 0;
}

int bn_overlay_release_path(BnStore *store, const char *path)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_walk(overlay, path, &place);

    if (result < 0 || (place.slot && place.slot->dir))
        return result < 0 ? result : -EISDIR;
    edit.frees = true;
    if (place.name)
        bn_edit_name(&edit, place.parent, bn_path_name(path), 0, false);
    bn_edit_add(&edit, (BnRecord){.kind = BN_RECORD_NOTE, .path = path});
    return bn_edit_commit(&edit);
}

int bn_overlay_uncover_dir(BnStore *store, const char *path)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_walk(overlay, path, &place);

    if (result < 0 || !place.name || (place.slot && !(place.slot->flags & BN_NODE_OPAQUE)))
        return result;
    if (place.slot) {
        BnRecord node = bn_slot_record(place.slot);
        node.flags &= ~(uint64_t)BN_NODE_OPAQUE;
        bn_edit_add(&edit, node);
    } else {
        bn_edit_name(&edit, place.parent, bn_path_name(path), 0, false);
    }
    edit.frees = true;
    return bn_edit_commit(&edit);
}

static int set_note(BnOverlay *overlay, const char *path, const char *note)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    const BnNote *known = g_hash_table_lookup(overlay->layout->notes, path);

    if (g_strcmp0(known ? known->note : NULL, note) == 0 && (known || !note))
        return 0;
    bn_edit_add(&edit,
                (BnRecord){.kind = BN_RECORD_NOTE, .path = path, .covers = true, .note = note});
    return bn_edit_commit(&edit);
}

/* Keeps out whatever the baseline comes to have at `path`. */
static int cover(BnOverlay *overlay, const char *path)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_claim(overlay, path, &place);

    if (result < 0)
        return bn_is_missing(result) ? 0 : result;
    if (place.name && place.name->covers && place.found == (place.slot != NULL))
        return 0;
    bn_edit_name(&edit, place.parent, bn_path_name(path), place.found ? place.slot->number : 0,
                 true);
    return bn_edit_commit(&edit);
}

/* What cannot be read cannot be copied, so it goes on showing the baseline's, by a node of its own.
 */
static int point_to_source(BnOverlay *overlay, const char *path)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_claim(overlay, path, &place);

    if (result < 0 || !place.backed || g_str_equal(place.source, path))
        return result < 0 ? result : -EACCES;

    BnRecord node = place.slot ? bn_slot_record(place.slot)
                               : (BnRecord){.kind = BN_RECORD_NODE,
                                            .number = overlay->next++,
                                            .mode = place.stat.st.st_mode};
    node.source = place.source;
    bn_edit_add(&edit, node);
    bn_edit_name(&edit, place.parent, bn_path_name(path), node.number, true);
    return bn_edit_commit(&edit);
}

int bn_overlay_pin(BnStore *store, const char *path, const char *note)
{
    BnOverlay *overlay = bn_overlay_of(store);
    /* Before, so that copying up takes no note of its own; after, in case it has taken one. */
    int result = set_note(overlay, path, note);

    if (result == 0)
        result = bn_overlay_copy_up(overlay, path, NULL, true);
    if (result == -EACCES)
        result = point_to_source(overlay, path);
    if (result == 0 || bn_is_missing(result))
        result = set_note(overlay, path, note);
    return result < 0 || !*path ? result : cover(overlay, path);
}

/* The layout that `retain` builds, line by line as from a journal. */
typedef struct {
    BnOverlay *overlay;
    BnLayout *layout;
} Rebuild;

static void play(Rebuild *rebuild, const BnRecord *first, const BnRecord *second)
{
    g_autoptr(GString) line = g_string_new(NULL);

    bn_record_format(line, first);
    if (second)
        bn_record_format(line, second);
    if (!bn_layout_play(rebuild->layout, line->str + 1, NULL))
        g_error("the overlay rebuilt a change that it cannot read");
}

/* The new layout's directory at `path`, added if need be; NULL if the view has none there. */
static const BnSlot *rebuild_dir(Rebuild *rebuild, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    g_autoptr(GString) above = g_string_new(NULL);
    const BnSlot *dir = rebuild->layout->root;

    for (char **name = names; *name; name++) {
        g_string_append_printf(above, "%s%s", above->len ? "/" : "", *name);
        if (!bn_slot_find(dir, *name)) {
            BnStat stat;
            if (bn_overlay_stat(&rebuild->overlay->store, above->str, &stat) < 0 ||
                !S_ISDIR(stat.st.st_mode))
                return NULL;
            uint64_t number = rebuild->overlay->next++;
            play(rebuild,
                 &(BnRecord){.kind = BN_RECORD_NODE, .number = number, .mode = stat.st.st_mode},
                 &(BnRecord){.kind = BN_RECORD_NAME,
                             .dir = dir->number,
                             .name = *name,
                             .number = number,
                             .covers = true});
        }
        dir = bn_slot_find(dir, *name)->slot;
        if (!dir || !dir->dir)
            return NULL;
    }
    return dir;
}

static void rebuild_path(Rebuild *rebuild, const char *path)
{
    BnStore *baseline = rebuild->overlay->baseline;
    const BnNote *note = g_hash_table_lookup(rebuild->overlay->layout->notes, path);
    g_autofree char *parent = bn_path_parent(path);
    const BnSlot *dir = rebuild_dir(rebuild, parent);
    g_auto(BnLookup) place = {0};
    BnStat lower;

    if (note)
        play(rebuild,
             &(BnRecord){.kind = BN_RECORD_NOTE, .path = path, .covers = true, .note = note->note},
             NULL);
    if (!dir || bn_lookup_walk(rebuild->overlay, path, &place) < 0)
        return;

    BnRecord name = {
        .kind = BN_RECORD_NAME,
        .dir = dir->number,
        .name = bn_path_name(path),
        .covers = baseline->ops->stat(baseline, path, &lower) == 0,
    };
    bool points = place.slot && place.slot->source && !bn_slot_is_stored(place.slot);
    if (!bn_slot_is_stored(place.slot) && !points) {
        name.covers = true;
        if (place.name && !place.slot)
            play(rebuild, &name, NULL);
        return;
    }
    /* All that differs beneath it, and each of its links, is retained by name or not at all. */
    BnRecord node = bn_slot_record(place.slot);
    if (place.slot->dir && place.source && !g_str_equal(place.source, path))
        points |= bn_store_is_closed(baseline, place.source);
    node.source = points ? place.source : NULL;
    node.flags &= ~(uint64_t)BN_NODE_OPAQUE;
    node.links = 0;
    name.number = node.number;
    play(rebuild, &node, *path ? &name : NULL);
}

int bn_overlay_retain(BnStore *store, const GPtrArray *paths)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);

    if (overlay->read_only)
        return -EROFS;

    Rebuild rebuild = {.overlay = overlay, .layout = bn_layout_new()};
    for (guint i = 0; i < paths->len; i++)
        rebuild_path(&rebuild, paths->pdata[i]);
    int result = bn_journal_replace(overlay, rebuild.layout);
    return result < 0 ? result : bn_stored_sweep(overlay, false);
}

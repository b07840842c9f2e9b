/* The store's calls that only look. */
#include "fs/base/path.h"
#include "fs/store/overlay/private.h"

int bn_overlay_stat(BnStore *store, const char *path, BnStat *out)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_find(overlay, path, &place);

    if (result == 0)
        *out = place.stat;
    return result;
}

/* `lower` is the status of the baseline's thing of that name in `dir`, or NULL if not known. */
static int stat_child(const BnOverlay *overlay, const BnLookup *dir, const char *name,
                      const BnStat *lower, BnStat *out)
{
    g_auto(BnLookup) place = {.parent = dir->slot};

    /* The long way knows what is masked. */
    if (overlay->masks->len > 0 &&
        (g_strcmp0(dir->source, dir->path) != 0 || (dir->slot && bn_slot_find(dir->slot, name)))) {
        g_autofree char *path = bn_path_join(dir->path, name);
        int result = bn_lookup_find(overlay, path, &place);

        *out = place.stat;
        return result;
    }
    place.name = dir->slot ? bn_slot_find(dir->slot, name) : NULL;
    place.slot = place.name ? place.name->slot : NULL;
    bool beside = !place.name || (place.slot && place.slot->dir && !place.slot->source &&
                                  !(place.slot->flags & BN_NODE_OPAQUE));
    if (!beside && place.slot)
        place.source = g_strdup(place.slot->source);
    else if (beside && !lower && dir->backed)
        place.source = bn_path_join(dir->source, name);

    int result = bn_lookup_look(overlay, &place, beside ? lower : NULL);
    *out = place.stat;
    return result;
}

static int find_dir(const BnOverlay *overlay, const char *path, BnLookup *out)
{
    int result = bn_lookup_find(overlay, path, out);

    if (result < 0 || S_ISDIR(out->stat.st.st_mode))
        return result;
    return S_ISLNK(out->stat.st.st_mode) ? -ELOOP : -ENOTDIR;
}

int bn_overlay_stat_children(BnStore *store, const char *dir, BnChild *children, size_t count)
{
    BnOverlay *overlay = bn_overlay_of(store);
    BnStore *baseline = overlay->baseline;
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_walk(overlay, dir, &place);

    /* An untouched directory needs no look of its own: reaching its children proves it. */
    place.backed = result == 0 && !place.slot && place.source &&
                   baseline->ops->stat_children(baseline, place.source, children, count) == 0;
    if (!place.backed) {
        bn_lookup_clear(&place);
        result = find_dir(overlay, dir, &place);
        if (result == 0 && place.backed)
            result = baseline->ops->stat_children(baseline, place.source, children, count);
    }
    for (BnChild *child = children; result == 0 && child < children + count; child++) {
        bool known = place.backed && child->error == 0;
        if (known || (place.slot && bn_slot_find(place.slot, child->name)))
            child->error =
                stat_child(overlay, &place, child->name, known ? &child->stat : NULL, &child->stat);
        else if (!place.backed)
            child->error = -ENOENT;
    }
    return result;
}

static void add_own_entries(const BnOverlay *overlay, const BnLookup *place, GPtrArray *entries)
{
    GHashTableIter names;
    void *key;

    g_hash_table_iter_init(&names, place->slot->dir->names);
    while (g_hash_table_iter_next(&names, &key, NULL)) {
        const BnSlot *slot = bn_slot_name_of(key)->slot;
        BnStat stat = {0};
        if (bn_slot_is_stored(slot) && (!slot->dir || (slot->flags & BN_NODE_MADE))) {
            bn_slot_present(overlay, slot, &stat);
            stat.st.st_mode = slot->mode;
        } else if (!slot || stat_child(overlay, place, key, NULL, &stat) < 0) {
            continue;
        }
        g_ptr_array_add(entries, bn_entry_new(key, stat.st.st_ino, stat.st.st_mode & S_IFMT));
    }
}

int bn_lookup_list(const BnOverlay *overlay, const BnLookup *place, GPtrArray **entries)
{
    BnStore *baseline = overlay->baseline;
    g_autoptr(GPtrArray) found = NULL;

    if (place->backed) {
        int result = baseline->ops->list(baseline, place->source, &found);
        if (result < 0)
            return result;
    } else {
        found = g_ptr_array_new_with_free_func(g_free);
    }
    for (guint i = found->len; i-- > 0;) {
        BnEntry *entry = found->pdata[i];
        const BnId id = {.ino = entry->ino};
        BnStat stat;
        if ((place->slot && bn_slot_find(place->slot, entry->name)) ||
            bn_lookup_masks(overlay, place, entry->name))
            g_ptr_array_remove_index_fast(found, i);
        else if (g_hash_table_contains(overlay->layout->origins, &id) &&
                 stat_child(overlay, place, entry->name, NULL, &stat) == 0)
            entry->ino = stat.st.st_ino;
    }
    if (place->slot)
        add_own_entries(overlay, place, found);
    *entries = g_steal_pointer(&found);
    return 0;
}

int bn_overlay_list(BnStore *store, const char *dir, GPtrArray **entries)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    g_auto(BnLookup) place = {0};
    int result = find_dir(overlay, dir, &place);

    return result < 0 ? result : bn_lookup_list(overlay, &place, entries);
}

int bn_overlay_readlink(BnStore *store, const char *path, char **target)
{
    g_autoptr(BnFile) file = NULL;
    int result = bn_overlay_open_file(store, path, BN_ACCESS_INSPECT, NULL, &file);

    return result < 0 ? result : bn_handle_readlink(file->handle, target);
}

int bn_overlay_watch(BnStore *store, const char *dir, int inotify_fd, uint32_t mask)
{
    BnOverlay *overlay = bn_overlay_of(store);
    BnStore *baseline = overlay->baseline;
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_walk(overlay, dir, &place);

    if (result < 0)
        return result;
    result =
        place.source ? baseline->ops->watch(baseline, place.source, inotify_fd, mask) : -ENOENT;
    /* Should the host make such a directory, the watch on its parent tells. */
    if (place.slot && bn_is_missing(result))
        return BN_WATCH_NEEDLESS;
    return result;
}

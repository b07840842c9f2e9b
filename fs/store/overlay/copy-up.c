/* Taking things over from the baseline: directories on the way, notes, and content. */
#include <string.h>

#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/store/overlay/marks.h"
#include "fs/store/overlay/private.h"

void bn_memo_clear(BnMemo *memo)
{
    g_clear_pointer(&memo->source, g_free);
    g_clear_pointer(&memo->note, g_free);
}

static char *state_of(const char *source, const struct stat *st)
{
    return g_strdup_printf("%ju %jd %ju %s", (uintmax_t)st->st_ino, (intmax_t)st->st_size,
                           (uintmax_t)bn_time_to_ns(st->st_ctim), source);
}

static char *take_early_note(BnOverlay *overlay, const char *source, const struct stat *st)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->noting);
    g_autofree char *state = g_hash_table_size(overlay->early_notes) ? state_of(source, st) : NULL;
    char *note = state ? g_strdup(g_hash_table_lookup(overlay->early_notes, state)) : NULL;

    if (note)
        g_hash_table_remove(overlay->early_notes, state);
    return note;
}

int bn_memo_take(BnOverlay *overlay, const char *source, const BnStat *stat, BnMemo *memo)
{
    BnStat own;

    if (!overlay->remember || g_strcmp0(memo->source, source) == 0)
        return 0;
    int result = stat ? 0 : overlay->baseline->ops->stat(overlay->baseline, source, &own);
    if (result < 0)
        return result;
    bn_memo_clear(memo);
    memo->source = g_strdup(source);
    stat = stat ? stat : &own;
    memo->note = take_early_note(overlay, source, &stat->st);
    return memo->note ? 0 : overlay->remember(&overlay->store, source, stat, &memo->note);
}

int bn_edit_cover(BnEdit *edit, const BnLookup *place, BnMemo *memo)
{
    const BnNote *known = g_hash_table_lookup(edit->overlay->layout->notes, place->source);
    BnRecord record = {.kind = BN_RECORD_NOTE, .path = place->source, .covers = true};

    /* The first note stands. */
    if (known && known->covered)
        return 0;
    /* Through another name, the overlay has long had a copy of the file as it was then. */
    const char *original = bn_marked_original(edit->overlay, place->file);
    int result = known || original ? 0
                                   : bn_memo_take(edit->overlay, place->source,
                                                  place->file ? NULL : &place->stat, memo);
    record.note = known ? known->note : original ? original : memo->note;
    bn_edit_add(edit, record);
    return result;
}

static int add_passage(BnOverlay *overlay, const char *path)
{
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_walk(overlay, path, &place);

    if (result < 0 || (place.slot && place.slot->dir))
        return result;
    result = bn_lookup_look(overlay, &place, NULL);
    if (result < 0)
        return result;
    if (!S_ISDIR(place.stat.st.st_mode))
        return S_ISLNK(place.stat.st.st_mode) ? -ELOOP : -ENOTDIR;

    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    uint64_t number = overlay->next++;
    edit.frees = true;
    bn_edit_add(
        &edit, (BnRecord){.kind = BN_RECORD_NODE, .number = number, .mode = place.stat.st.st_mode});
    bn_edit_name(&edit, place.parent, bn_path_name(path), number, true);
    return bn_edit_commit(&edit);
}

int bn_overlay_reach(BnOverlay *overlay, const char *path, BnSlot **dir)
{
    g_autofree char *above = g_strdup(path);

    *dir = overlay->layout->root;
    for (char *name = above; *name;) {
        char *end = strchrnul(name, '/');
        bool last = !*end;
        *end = '\0';
        const BnSlotName *found = bn_slot_find(*dir, name);
        if (!found || !found->slot || !found->slot->dir) {
            int result = add_passage(overlay, above);
            if (result < 0)
                return result;
            found = bn_slot_find(*dir, name);
        }
        *dir = found->slot;
        *end = last ? '\0' : '/';
        name = last ? end : end + 1;
    }
    return 0;
}

/* A copy on its way into the layout. */
typedef struct {
    BnStat stat;     /* of the original, as the view has it */
    char *source;    /* NULL for a directory that the host has taken away */
    BnHandle handle; /* of the original; none if only a name is needed */
    BnMemo memo;
    BnRecord node; /* its number is 0 until there is a copy, and again once the layout has it */
    BnOverlay *overlay;
} Copy;

static void copy_clear(Copy *copy)
{
    if (copy->node.number)
        bn_stored_drop(copy->overlay, copy->node.number, S_ISDIR(copy->node.mode));
    bn_memo_clear(&copy->memo);
    bn_handle_close(&copy->handle);
    g_free(copy->source);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Copy, copy_clear)

#define ALREADY_OWN 1

static int find_original(Copy *copy, const char *path, const BnId *expect)
{
    g_autoptr(BnReading) reading = bn_overlay_read(copy->overlay);
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_find(copy->overlay, path, &place);

    if (result < 0)
        return result;
    if (expect && !bn_id_equal(expect, &place.stat.id))
        return -ESTALE;
    if (bn_slot_is_stored(place.slot))
        return ALREADY_OWN;
    copy->stat = place.stat;
    copy->source = place.backed ? g_strdup(place.source) : NULL;
    if (bn_slot_is_stored(place.file))
        return 0;
    return bn_lookup_open(copy->overlay, &place, BN_ACCESS_INSPECT, &copy->handle);
}

static void edit_dir(BnEdit *edit, const Copy *copy, const BnSlot *dir)
{
    BnRecord node = copy->node;

    /* Its names refer to it by number, so the stored directory takes that number. */
    node.number = dir->number;
    node.source = dir->source;
    node.flags |= dir->flags;
    bn_edit_add(edit, node);
    bn_edit_add(edit, (BnRecord){.kind = BN_RECORD_TIME, .dir = dir->number});
}

static void edit_file(BnEdit *edit, const Copy *copy, const BnLookup *place, const char *name)
{
    BnRecord node = copy->node;

    if (bn_slot_is_stored(place->file))
        node = bn_slot_record(place->file);
    else
        node.origin = bn_overlay_flip_id(edit->overlay, place->stat.id);
    node.flags |= BN_NODE_ORIGIN;
    node.links = (place->file ? place->file->links : MAX(place->stat.st.st_nlink, 1)) - 1;
    if (place->file && place->file->number != node.number) {
        BnRecord tally = bn_slot_record(place->file);
        tally.flags = tally.links = 0;
        bn_edit_add(edit, tally);
    }
    if (copy->node.number && node.links > 0 && copy->memo.note)
        bn_mark_original(edit, node.number, copy->memo.note);
    bn_edit_add(edit, node);
    bn_edit_name(edit, place->parent, name, node.number, bn_lookup_covers(place));
}

static int renumber(Copy *copy, uint64_t number)
{
    BnOverlay *overlay = copy->overlay;
    int result = bn_root_rename(overlay->files, bn_stored_name(copy->node.number).text,
                                overlay->files, bn_stored_name(number).text, 0);

    if (result < 0)
        return result;
    bn_quota_drop(overlay->quota, copy->node.number);
    copy->node.number = number;
    return bn_quota_add(overlay->quota, number, bn_quota_size(&copy->stat.st), true);
}

/* -EAGAIN if the path has come to mean something else while the copy was made. */
static int install(Copy *copy, const char *path)
{
    BnOverlay *overlay = copy->overlay;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_autofree char *parent = bn_path_parent(path);
    g_auto(BnLookup) place = {0};
    bool is_dir = S_ISDIR(copy->stat.st.st_mode);
    BnSlot *dir;
    int result = bn_overlay_reach(overlay, is_dir ? path : parent, &dir);

    if (result == 0)
        result = bn_lookup_find(overlay, path, &place);
    if (result < 0)
        return result;
    if ((!is_dir && !bn_id_equal(&place.stat.id, &copy->stat.id)) ||
        bn_slot_is_stored(place.slot) || bn_slot_is_stored(place.file) != (copy->node.number == 0))
        return -EAGAIN;

    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    if (is_dir)
        result = renumber(copy, dir->number);
    if (result == 0 && place.backed)
        result = bn_edit_cover(&edit, &place, &copy->memo);
    if (result < 0)
        return result;
    if (is_dir)
        edit_dir(&edit, copy, dir);
    else
        edit_file(&edit, copy, &place, bn_path_name(path));
    result = bn_edit_commit(&edit);
    if (result == 0)
        copy->node.number = 0;
    return result;
}

static int try_copy_up(BnOverlay *overlay, const char *path, const BnId *expect, bool content)
{
    g_auto(Copy) copy = {.overlay = overlay, .handle = BN_NO_HANDLE};
    BnRecord node = {0};
    int result = find_original(&copy, path, expect);

    if (result != 0)
        return MIN(result, 0);
    /* The note comes first: a host's write in between then shows as a conflict, and is not lost. */
    if (copy.source)
        result =
            bn_memo_take(overlay, copy.source, copy.handle.fd < 0 ? NULL : &copy.stat, &copy.memo);
    if (result == 0 && copy.handle.fd >= 0)
        result = bn_stored_copy(overlay, copy.handle, &copy.stat.st, content, &node, NULL);
    if (result < 0)
        return result;
    copy.node = node;
    return install(&copy, path);
}

int bn_overlay_copy_up(BnOverlay *overlay, const char *path, const BnId *expect, bool content)
{
    int result = overlay->read_only ? -EROFS : -EAGAIN;

    for (int tries = 0; result == -EAGAIN && tries < 8; tries++)
        result = try_copy_up(overlay, path, expect, content);
    return result == -EAGAIN ? -ESTALE : result;
}

/* A note takes the reading of the whole file. */
int bn_overlay_prepare(BnStore *store, const char *path, const BnId *id, bool keeps)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_auto(Copy) copy = {.overlay = overlay, .handle = BN_NO_HANDLE};

    if (keeps)
        return bn_overlay_copy_up(overlay, path, id, true);
    int result = find_original(&copy, path, id);
    if (result == 0 && copy.source && copy.handle.fd >= 0)
        result = bn_memo_take(overlay, copy.source, &copy.stat, &copy.memo);

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->noting);
    if (copy.memo.note)
        g_hash_table_insert(overlay->early_notes, state_of(copy.source, &copy.stat.st),
                            g_steal_pointer(&copy.memo.note));
    return MIN(result, 0);
}

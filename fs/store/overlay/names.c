/* Giving names, moving them and taking them away. */
#include <stdio.h>
#include <string.h>

#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/store/overlay/marks.h"
#include "fs/store/overlay/private.h"

int bn_lookup_claim(BnOverlay *overlay, const char *path, BnLookup *out)
{
    g_autofree char *parent = bn_path_parent(path);
    BnSlot *dir;
    int result = *path ? bn_name_check(bn_path_name(path)) : -EBUSY;

    if (result == 0)
        result = overlay->read_only ? -EROFS : bn_overlay_reach(overlay, parent, &dir);
    if (result < 0)
        return result;
    result = bn_lookup_find(overlay, path, out);
    return result == -ENOENT ? 0 : result;
}

bool bn_lookup_covers(const BnLookup *place)
{
    const BnSlot *slot = place->slot;

    if (slot && slot->dir && !slot->source && !(slot->flags & BN_NODE_OPAQUE))
        return place->backed || (place->name->covers && slot->flags);
    return place->name ? place->name->covers : place->found;
}

/* Moves a directory's mtime on. */
static void touch_dir(BnEdit *edit, const BnSlot *dir)
{
    g_auto(BnHandle) stored = BN_NO_HANDLE;
    struct timespec now;

    if (dir->dir->exposed) {
        if (bn_root_open(edit->overlay->files, bn_stored_name(dir->number).text, BN_OPEN_PATH,
                         &stored, NULL) == 0)
            bn_handle_set_times(
                stored, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}});
        return;
    }
    /*
     * Once a tick, as a filesystem does, which spares records. But by the fine clock: the host's
     * last change may lie earlier in this tick, and must not look like the later one.
     */
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t time = bn_time_to_ns(now);
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (dir->dir->changed < bn_time_to_ns(now) || dir->dir->changed > time)
        bn_edit_add(edit, (BnRecord){.kind = BN_RECORD_TIME, .dir = dir->number, .time = time});
}

/*
 * Whether the baseline has a file at `path` that a renamed directory has taken along. What the host
 * has put in a directory that was removed, the overlay has never seen.
 */
static bool is_set_aside(const BnOverlay *overlay, const char *path, BnStat *stat)
{
    g_autofree char *above = g_strdup(path);

    for (char *slash; (slash = strrchr(above, '/'));) {
        *slash = '\0';
        const BnNote *note = g_hash_table_lookup(overlay->layout->notes, above);
        if (note && note->covered)
            return false;
    }
    return overlay->baseline->ops->stat(overlay->baseline, path, stat) == 0 &&
           !S_ISDIR(stat->st.st_mode);
}

static int note_new_name(BnEdit *edit, const char *path, const BnLookup *place)
{
    BnOverlay *overlay = edit->overlay;
    g_autofree char *note = NULL;

    if (!overlay->remember || g_hash_table_contains(overlay->layout->notes, path))
        return 0;
    BnStat old;
    bool aside =
        !place->name && g_strcmp0(place->source, path) != 0 && is_set_aside(overlay, path, &old);
    int result = overlay->remember(&overlay->store, path, aside ? &old : NULL, &note);
    if (note)
        bn_edit_add(edit, (BnRecord){.kind = BN_RECORD_NOTE, .path = path, .note = note});
    return result;
}

int bn_edit_create(BnEdit *edit, const char *path, const BnLookup *place, uint64_t number)
{
    bn_edit_name(edit, place->parent, bn_path_name(path), number, bn_lookup_covers(place));
    touch_dir(edit, place->parent);
    return place->found ? 0 : note_new_name(edit, path, place);
}

/* Setting the atime that it has moves a stored file's ctime and nothing else. */
static void touch_ctime(BnOverlay *overlay, uint64_t number)
{
    g_auto(BnHandle) stored = BN_NO_HANDLE;
    BnStat stat;

    if (bn_root_open(overlay->files, bn_stored_name(number).text, BN_OPEN_PATH, &stored, &stat) ==
        0)
        bn_handle_set_times(stored, (struct timespec[]){stat.st.st_atim, {.tv_nsec = UTIME_OMIT}});
}

int bn_overlay_link(BnStore *store, const char *from, const char *to)
{
    BnOverlay *overlay = bn_overlay_of(store);
    BnStat stat;
    int result = bn_overlay_stat(store, from, &stat);

    if (result == 0)
        result = S_ISDIR(stat.st.st_mode) ? -EPERM : bn_overlay_copy_up(overlay, from, NULL, true);
    if (result < 0)
        return result;

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    g_auto(BnLookup) old = {0};
    g_auto(BnLookup) new = {0};
    result = bn_lookup_claim(overlay, to, &new);
    if (result == 0)
        result = new.found ? -EEXIST : bn_lookup_walk(overlay, from, &old);
    if (result < 0)
        return result;
    if (!bn_slot_is_stored(old.slot) || old.slot->dir)
        return -ENOENT;

    result = bn_edit_create(&edit, to, &new, old.slot->number);
    if (result == 0)
        result = bn_edit_commit(&edit);
    if (result == 0)
        touch_ctime(overlay, old.slot->number);
    return result;
}

static int check_removable(const BnOverlay *overlay, const BnLookup *place, bool as_dir)
{
    g_autoptr(GPtrArray) entries = NULL;

    if (as_dir != S_ISDIR(place->stat.st.st_mode))
        return as_dir ? -ENOTDIR : -EISDIR;
    if (!as_dir)
        return 0;
    int result = bn_lookup_list(overlay, place, &entries);
    return result == 0 && entries->len > 0 ? -ENOTEMPTY : result;
}

/* All that goes with the loss of a name, but for the name itself. */
static int edit_loss(BnEdit *edit, const BnLookup *place)
{
    g_auto(BnMemo) memo = {0};
    bool stored = bn_slot_is_stored(place->file);

    if (stored && place->stat.st.st_nlink > 1)
        touch_ctime(edit->overlay, place->file->number);
    if (!place->backed)
        return 0;
    /*
     * The host has edited a file at a name that the draft had already given up. No note matches
     * this one, so the loss of that edit is a conflict.
     */
    if (!stored && !S_ISDIR(place->stat.st.st_mode) &&
        bn_changed_since_renamed(edit->overlay, place))
        memo = (BnMemo){g_strdup(place->source), g_strdup("edited")};
    if (place->file) {
        BnRecord node = bn_slot_record(place->file);
        node.links--;
        if (!stored)
            bn_mark_unlinked(edit, node.number);
        bn_edit_add(edit, node);
    } else if (!S_ISDIR(place->stat.st.st_mode) && place->stat.st.st_nlink > 1) {
        const BnRecord tally = {
            .kind = BN_RECORD_NODE,
            .number = edit->overlay->next++,
            .mode = place->stat.st.st_mode,
            .flags = BN_NODE_ORIGIN,
            .origin = bn_overlay_flip_id(edit->overlay, place->stat.id),
            .links = place->stat.st.st_nlink - 1,
        };
        bn_edit_add(edit, tally);
        bn_mark_unlinked(edit, tally.number);
    }
    return bn_edit_cover(edit, place, &memo);
}

int bn_overlay_remove(BnStore *store, const char *path, bool is_dir)
{
    BnOverlay *overlay = bn_overlay_of(store);
    int result = is_dir ? 0 : bn_overlay_announce(overlay, path, BN_NAME_REMOVE);

    if (result < 0)
        return result;

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    g_auto(BnLookup) place = {0};
    result = bn_lookup_claim(overlay, path, &place);
    if (result == 0)
        result = place.found ? check_removable(overlay, &place, is_dir) : -ENOENT;
    if (result == 0)
        result = edit_loss(&edit, &place);
    if (result < 0)
        return result;

    edit.frees = true;
    bn_edit_name(&edit, place.parent, bn_path_name(path), 0, bn_lookup_covers(&place));
    touch_dir(&edit, place.parent);
    return bn_edit_commit(&edit);
}

/* Makes what stands at `from` fit to stand at `to`, and returns its number. */
static uint64_t edit_move(BnEdit *edit, const BnLookup *from, const BnLookup *to)
{
    BnRecord node = {.kind = BN_RECORD_NODE, .mode = from->stat.st.st_mode};

    if (!from->slot)
        node.number = edit->overlay->next++;
    else if (from->slot->dir)
        node = bn_slot_record(from->slot);
    else
        return from->slot->number;

    if (from->backed) {
        node.source = from->source;
        bn_mark_renamed(edit, from->source);
    } else if (!node.source && bn_lookup_covers(to)) {
        node.flags |= BN_NODE_OPAQUE;
    } else {
        return node.number;
    }
    bn_edit_add(edit, node);
    return node.number;
}

static int check_rename(const BnOverlay *overlay, const BnLookup *origin, const BnLookup *target,
                        unsigned flags)
{
    if (!origin->found || (!target->found && (flags & RENAME_EXCHANGE)))
        return -ENOENT;
    if (!target->found || (flags & RENAME_EXCHANGE))
        return 0;
    if (flags & RENAME_NOREPLACE)
        return -EEXIST;
    if (bn_id_equal(&origin->stat.id, &target->stat.id))
        return 0;
    return check_removable(overlay, target, S_ISDIR(origin->stat.st.st_mode));
}

/* A file that bn_overlay_prepare() has not copied becomes a pointer to the baseline. */
static int move(BnOverlay *overlay, const char *from, const char *to, unsigned flags)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    g_auto(BnLookup) origin = {0};
    g_auto(BnLookup) target = {0};
    int result = bn_lookup_claim(overlay, from, &origin);

    if (result == 0)
        result = bn_lookup_claim(overlay, to, &target);
    if (result == 0 && origin.found && !g_str_equal(from, to) &&
        (bn_path_below(from, to) || ((flags & RENAME_EXCHANGE) && bn_path_below(to, from))))
        result = -EINVAL;
    if (result == 0)
        result = check_rename(overlay, &origin, &target, flags);
    if (result < 0 || (target.found && bn_id_equal(&origin.stat.id, &target.stat.id)))
        return result;

    uint64_t moved = edit_move(&edit, &origin, &target);
    uint64_t swapped = flags & RENAME_EXCHANGE ? edit_move(&edit, &target, &origin) : 0;
    if (target.found && !swapped)
        result = edit_loss(&edit, &target);
    bn_edit_name(&edit, origin.parent, bn_path_name(from), 0, bn_lookup_covers(&origin));
    if (result == 0)
        result = bn_edit_create(&edit, to, &target, moved);
    if (swapped)
        bn_edit_name(&edit, origin.parent, bn_path_name(from), swapped, bn_lookup_covers(&origin));
    if (origin.parent != target.parent)
        touch_dir(&edit, origin.parent);
    return result < 0 ? result : bn_edit_commit(&edit);
}

int bn_overlay_rename(BnStore *store, const char *from, const char *to, unsigned flags)
{
    BnOverlay *overlay = bn_overlay_of(store);

    if (flags != 0 && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
        return -EINVAL;

    int result = bn_overlay_announce(overlay, to, BN_NAME_WRITE);
    if (result == 0)
        result = move(overlay, from, to, flags);
    if (result == 0)
        bn_overlay_announce(overlay, to, BN_NAME_RENAMED);
    return result;
}

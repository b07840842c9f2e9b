/* New things in an overlay. */
#include "fs/base/path.h"
#include "fs/store/overlay/private.h"

#define DEFAULT_ACL "system.posix_acl_default"

/*
 * A stored file does not lie in the directory that the view shows it in. Where that directory has a
 * group or an ACL to pass on, the file is made in a likeness of it, and the kernel does the rest.
 */
static int make_in_likeness(BnOverlay *overlay, BnHandle parent, const struct stat *st,
                            const char *name, const BnMake *what, BnHandle *made)
{
    struct stat open_to_us = *st;
    BnRecord likeness;

    open_to_us.st_mode |= S_IRWXU;
    int result = bn_stored_copy(overlay, parent, &open_to_us, false, &likeness, NULL);
    if (result < 0)
        return result;

    BnStoredName dir = bn_stored_name(likeness.number);
    g_autofree char *inside = bn_path_join(dir.text, name);
    BnStat stat;
    result = bn_root_make(overlay->files, inside, what, made, &stat);
    /* A directory moves to another parent only if it can be written. */
    bool lift = result == 0 && S_ISDIR(what->mode) && !(stat.st.st_mode & S_IWUSR);
    if (lift)
        result = bn_handle_chmod(*made, (stat.st.st_mode & ALLPERMS) | S_IWUSR);
    if (result == 0 && !what->nameless)
        result = bn_root_rename(overlay->files, inside, overlay->files, name, 0);
    if (result == 0 && lift)
        result = bn_handle_chmod(*made, stat.st.st_mode & ALLPERMS);
    bn_root_remove_tree(overlay->files, dir.text);
    bn_quota_drop(overlay->quota, likeness.number);
    return result;
}

static int make_stored(BnOverlay *overlay, const char *path, BnSlotDir *dir, uint64_t number,
                       const BnMake *what, BnHandle *made)
{
    BnStoredName name = bn_stored_name(number);

    if (!dir->plain || dir->exposed) {
        g_autofree char *above = bn_path_parent(path);
        g_auto(BnHandle) handle = BN_NO_HANDLE;
        g_auto(BnLookup) parent = {0};
        int result = bn_lookup_find(overlay, above, &parent);
        if (result == 0)
            result = bn_lookup_open(overlay, &parent, BN_ACCESS_INSPECT, &handle);
        if (result < 0)
            return result;
        dir->plain = !(parent.stat.st.st_mode & S_ISGID) &&
                     bn_handle_get_xattr(handle, DEFAULT_ACL, NULL, 0) <= 0;
        if (!dir->plain)
            return make_in_likeness(overlay, handle, &parent.stat.st, name.text, what, made);
    }
    return bn_root_make(overlay->files, name.text, what, made, NULL);
}

static int commit_new(BnOverlay *overlay, const char *path, const BnLookup *place, uint64_t number,
                      mode_t mode)
{
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    BnRecord node = {
        .kind = BN_RECORD_NODE, .number = number, .mode = mode, .flags = BN_NODE_STORED};

    /*
     * Unless it replaces something, a new directory merges with one that the host makes later: both
     * sides' git may make the same directory of objects.
     */
    if (S_ISDIR(mode))
        node.flags |= BN_NODE_MADE | (bn_lookup_covers(place) ? BN_NODE_OPAQUE : 0);
    bn_edit_add(&edit, node);
    int result = bn_edit_create(&edit, path, place, number);
    return result < 0 ? result : bn_edit_commit(&edit);
}

static int make(BnOverlay *overlay, const char *path, const BnMake *what, BnStat *stat,
                BnFile **out)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnHandle) made = BN_NO_HANDLE;
    g_auto(BnLookup) place = {0};
    uint64_t number;
    int result = *path ? bn_lookup_claim(overlay, path, &place) : -EEXIST;

    if (result == 0)
        result = place.found ? -EEXIST : bn_stored_new(overlay, S_BLKSIZE, &number);
    if (result < 0)
        return result;

    BnLookup new = {0};
    result = make_stored(overlay, path, place.parent->dir, number, what, &made);
    if (result == 0)
        result = bn_handle_stat(made, &new.stat);
    if (result == 0 && !what->nameless)
        result = commit_new(overlay, path, &place, number, new.stat.st.st_mode);
    if (result < 0) {
        bn_stored_drop(overlay, number, S_ISDIR(what->mode));
        return result;
    }

    BnSlot unnamed = {number, .mode = S_IFREG, .flags = BN_NODE_STORED};
    new.slot = what->nameless ? &unnamed : bn_layout_slot(overlay->layout, number);
    bn_slot_present(overlay, new.slot, &new.stat);
    if (!S_ISREG(what->mode))
        bn_quota_settle(overlay->quota, number, made, 0);
    if (stat)
        *stat = new.stat;
    if (out && S_ISREG(what->mode))
        *out = bn_overlay_file_new(overlay, path, &new, &made, BN_ACCESS_WRITE);
    if (what->nameless)
        bn_quota_drop(overlay->quota, number);
    return 0;
}

int bn_overlay_make(BnStore *store, const char *path, const BnMake *what, BnStat *stat,
                    BnFile **out)
{
    BnOverlay *overlay = bn_overlay_of(store);
    int result = S_ISDIR(what->mode) ? 0 : bn_overlay_announce(overlay, path, BN_NAME_WRITE);

    return result < 0 ? result : make(overlay, path, what, stat, out);
}

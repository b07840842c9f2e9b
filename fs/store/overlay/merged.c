/* Changes that bring an overlay in line with a baseline that has moved. */
#include "fs/base/path.h"
#include "fs/store/overlay/private.h"

int bn_overlay_forget_source(BnStore *store, const char *path)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_walk(overlay, path, &place);

    if (result < 0 || !place.slot || !place.slot->dir || !place.slot->source)
        return result;

    BnRecord node = bn_slot_record(place.slot);
    node.source = NULL;
    node.flags |= BN_NODE_OPAQUE;
    bn_edit_add(&edit, node);
    return bn_edit_commit(&edit);
}

static int edit_path(BnEdit *edit, const char *path, uint64_t number, const char *note)
{
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_claim(edit->overlay, path, &place);

    if (result == 0)
        bn_edit_name(edit, place.parent, bn_path_name(path), number, number || note);
    bn_edit_add(
        edit,
        (BnRecord){.kind = BN_RECORD_NOTE, .path = path, .covers = note != NULL, .note = note});
    /* An old name may lie in a directory that is gone. */
    return !number && bn_is_missing(result) ? 0 : result;
}

static int commit_merged(BnOverlay *overlay, const BnMerged *merged, BnRecord node)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);

    bn_edit_add(&edit, node);
    int result = edit_path(&edit, merged->path, node.number, merged->note);
    if (result == 0 && merged->old_path)
        result = edit_path(&edit, merged->old_path, 0, merged->old_note);
    return result < 0 ? result : bn_edit_commit(&edit);
}

int bn_overlay_put_merged(BnStore *store, const BnMerged *merged)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_auto(BnHandle) made = BN_NO_HANDLE;
    g_autoptr(BnFile) ours = NULL;
    BnRecord node;
    BnStat stat;
    int result = bn_overlay_open_file(store, merged->ours, BN_ACCESS_INSPECT, NULL, &ours);

    if (result == 0)
        result = bn_overlay_stat_file(ours, &stat);
    stat.st.st_mode = merged->mode;
    if (result == 0)
        result = bn_stored_copy(overlay, ours->handle, &stat.st, false, &node, &made);
    if (result != 0)
        return result;

    result = bn_write_all(made.fd, g_bytes_get_data(merged->content, NULL),
                          g_bytes_get_size(merged->content));
    /* The overlay's only copy of its change is about to be dropped. */
    if (result == 0)
        result = bn_check(fsync(made.fd));
    if (result == 0)
        result = commit_merged(overlay, merged, node);
    if (result < 0)
        bn_stored_drop(overlay, node.number, false);
    return result;
}

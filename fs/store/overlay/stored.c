/* The files that hold an overlay's content, each named by the number of its node. */
#include "fs/root/copy.h"
#include "fs/store/overlay/private.h"

int bn_stored_new(BnOverlay *overlay, uint64_t bytes, uint64_t *number)
{
    if (overlay->read_only)
        return -EROFS;
    *number = overlay->next++;
    return bn_quota_add(overlay->quota, *number, bytes, false);
}

void bn_stored_drop(BnOverlay *overlay, uint64_t number, bool is_dir)
{
    bn_root_remove(overlay->files, bn_stored_name(number).text, is_dir);
    bn_quota_drop(overlay->quota, number);
}

int bn_stored_copy(BnOverlay *overlay, BnHandle from, const struct stat *st, bool content,
                   BnRecord *node, BnHandle *made)
{
    g_auto(BnHandle) copy = BN_NO_HANDLE;
    BnStat own;

    *node = (BnRecord){.kind = BN_RECORD_NODE, .mode = st->st_mode, .flags = BN_NODE_STORED};
    int result = bn_stored_new(overlay, content ? bn_quota_size(st) : S_BLKSIZE, &node->number);
    if (result < 0)
        return result;
    result =
        bn_root_copy(from, st, content, overlay->files, bn_stored_name(node->number).text, &copy);
    if (result == 0)
        result = bn_handle_stat(copy, &own);
    if (result < 0) {
        bn_stored_drop(overlay, node->number, S_ISDIR(st->st_mode));
        return result;
    }
    if (own.st.st_uid != st->st_uid || own.st.st_gid != st->st_gid) {
        node->flags |= BN_NODE_FOREIGN;
        node->uid = st->st_uid;
        node->gid = st->st_gid;
    }
    if (made)
        *made = bn_handle_steal(&copy);
    return 0;
}

static void forget_lost_in(BnEdit *edit, const BnSlot *dir, GHashTable *present)
{
    GHashTableIter names;
    void *key;

    g_hash_table_iter_init(&names, dir->dir->names);
    while (g_hash_table_iter_next(&names, &key, NULL)) {
        const BnSlot *slot = bn_slot_name_of(key)->slot;
        if (bn_slot_is_stored(slot) && !slot->dir && !g_hash_table_contains(present, slot))
            bn_edit_name(edit, dir, key, 0, false);
    }
}

/* After a power cut the journal may name a file that never reached the disk. */
static int forget_lost(BnOverlay *overlay, GHashTable *present)
{
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    size_t empty = edit.line->len;
    GHashTableIter slots;
    void *key;

    g_hash_table_iter_init(&slots, overlay->layout->slots);
    while (g_hash_table_iter_next(&slots, &key, NULL)) {
        const BnSlot *slot = key;
        if (slot->dir)
            forget_lost_in(&edit, slot, present);
        if (bn_slot_is_stored(slot) && !g_hash_table_contains(present, slot)) {
            BnRecord node = bn_slot_record(slot);
            node.flags &= ~(uint64_t)BN_NODE_STORED;
            node.links = 0;
            bn_edit_add(&edit, node);
        }
    }
    edit.frees = true;
    return edit.line->len > empty ? bn_edit_commit(&edit) : 0;
}

int bn_stored_sweep(BnOverlay *overlay, bool count)
{
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) entries = NULL;
    int result = bn_root_list(overlay->files, "", &entries);

    for (guint i = 0; result == 0 && i < entries->len; i++) {
        const BnEntry *entry = entries->pdata[i];
        uint64_t number = g_ascii_strtoull(entry->name, NULL, 10);
        BnSlot *slot = bn_layout_slot(overlay->layout, number);
        BnStat stat;
        if (!bn_slot_is_stored(slot)) {
            result = bn_root_remove_tree(overlay->files, entry->name);
            continue;
        }
        g_hash_table_add(present, slot);
        if (count && overlay->quota && bn_root_stat(overlay->files, entry->name, &stat) == 0)
            bn_quota_add(overlay->quota, number, bn_quota_size(&stat.st), true);
    }
    return result < 0 ? result : forget_lost(overlay, present);
}

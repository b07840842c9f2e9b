/* Opening and closing an overlay. */
#include <sys/file.h>

#include "fs/base/error.h"
#include "fs/policy/rules.h"
#include "fs/store/overlay/private.h"
#include "fs/store/seeded.h"

/* What an overlay over nothing has beneath it. */
#define NOTHING "nothing"

static int overlay_statfs(BnStore *store, struct statvfs *out)
{
    int result = bn_root_statfs(store->written, out);

    if (result == 0)
        bn_quota_limit_statfs(bn_overlay_of(store)->quota, out);
    return result;
}

static void overlay_free(BnStore *store)
{
    BnOverlay *overlay = bn_overlay_of(store);

    if (overlay->listener)
        overlay->free_listener_data(overlay->listener_data);
    bn_layout_free(overlay->layout);
    g_ptr_array_unref(overlay->masks);
    bn_quota_free(overlay->quota);
    if (overlay->seed)
        bn_store_free(overlay->baseline);
    bn_store_free(overlay->lower);
    g_hash_table_unref(overlay->early_notes);
    g_mutex_clear(&overlay->noting);
    g_clear_pointer(&overlay->seed, bn_root_unref);
    g_clear_pointer(&overlay->files, bn_root_unref);
    bn_root_unref(store->written);
    bn_handle_close(&overlay->journal.file);
    bn_handle_close(&overlay->lock);
    pthread_rwlock_destroy(&overlay->layout_lock);
    g_mutex_clear(&overlay->changing);
    g_free(overlay);
}

static BnOverlay *overlay_new(const BnOverlaySetup *setup)
{
    static const BnStoreOps ops = {
        .stat = bn_overlay_stat,
        .stat_children = bn_overlay_stat_children,
        .list = bn_overlay_list,
        .readlink = bn_overlay_readlink,
        .statfs = overlay_statfs,
        .watch = bn_overlay_watch,
        .open = bn_overlay_open_file,
        .reopen = bn_overlay_reopen,
        .stat_file = bn_overlay_stat_file,
        .sync = bn_overlay_sync,
        .make = bn_overlay_make,
        .name = bn_overlay_name,
        .link = bn_overlay_link,
        .rename = bn_overlay_rename,
        .remove = bn_overlay_remove,
        .free = overlay_free,
        .locate = bn_overlay_locate,
        .alter = bn_overlay_alter,
        .prepare = bn_overlay_prepare,
        .release = bn_overlay_release,
    };
    BnOverlay *overlay = g_new0(BnOverlay, 1);
    pthread_rwlockattr_t fair;

    overlay->store.ops = &ops;
    overlay->store.written = bn_root_ref(setup->dir);
    overlay->store.can = BN_STORE_CHANGES | BN_STORE_COPIES;
    overlay->lower = setup->lower;
    overlay->early_notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&overlay->noting);
    overlay->remember = setup->remember;
    overlay->context = setup->context;
    overlay->masks = g_ptr_array_new_with_free_func((GDestroyNotify)bn_rules_free);
    overlay->read_only = setup->read_only;
    overlay->quota = setup->read_only ? NULL : bn_quota_new(setup->quota);
    overlay->lock = BN_NO_HANDLE;
    overlay->journal.file = BN_NO_HANDLE;
    g_mutex_init(&overlay->changing);
    /* By default a stream of lookups would keep a change waiting for ever. */
    pthread_rwlockattr_init(&fair);
    pthread_rwlockattr_setkind_np(&fair, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&overlay->layout_lock, &fair);
    pthread_rwlockattr_destroy(&fair);
    return overlay;
}

int bn_overlay_lock(BnRoot *dir, BnHandle *lock)
{
    g_auto(BnHandle) handle = BN_NO_HANDLE;
    int result = bn_root_open(dir, "", BN_OPEN_READ, &handle, NULL);

    if (result == 0)
        result = bn_check(flock(handle.fd, LOCK_EX | LOCK_NB));
    if (result == 0)
        *lock = bn_handle_steal(&handle);
    return result;
}

static int open_part(BnOverlay *overlay, const char *name, mode_t mode, BnRoot **out)
{
    int result = overlay->read_only ? 0 : bn_root_make_dirs(overlay->store.written, name, mode);

    return result < 0 ? result : bn_root_new_beneath(overlay->store.written, name, out);
}

static int open_parts(BnOverlay *overlay)
{
    BnStore *store = &overlay->store;
    g_autoptr(BnRoot) nothing = NULL;
    BnStat root;
    int result = overlay->read_only ? 0 : bn_overlay_lock(store->written, &overlay->lock);

    if (result == 0)
        result = open_part(overlay, BN_OVERLAY_FILES, S_IRWXU, &overlay->files);
    if (result == 0 && !overlay->lower)
        result = open_part(overlay, NOTHING, ACCESSPERMS & ~(S_IWGRP | S_IWOTH), &nothing);
    if (nothing)
        overlay->lower = bn_direct_store_new(nothing);
    if (result == 0)
        result = overlay->lower->ops->stat(overlay->lower, "", &root);
    if (result < 0)
        return result;
    store->shown = overlay->lower->shown;
    overlay->device = root.id.dev;
    return bn_overlay_load_baseline(overlay);
}

BnStore *bn_overlay_open(const BnOverlaySetup *setup, bool *busy, GError **error)
{
    BnOverlay *overlay = overlay_new(setup);
    g_autoptr(BnStore) store = &overlay->store;
    const char *path = bn_root_path(setup->dir);
    int result = open_parts(overlay);

    if (busy)
        *busy = result == -EWOULDBLOCK;
    if (result == -EWOULDBLOCK) {
        bn_fail(error, "%s is in use by another process", path);
        return NULL;
    }
    if (result == 0 && !bn_journal_open(overlay, error))
        return NULL;
    if (result == 0 && !overlay->read_only)
        result = bn_stored_sweep(overlay, true);
    if (result < 0) {
        bn_fail_errno(error, result, "cannot open %s", path);
        return NULL;
    }
    return g_steal_pointer(&store);
}

BnStore *bn_overlay_baseline(BnStore *store)
{
    return bn_overlay_of(store)->baseline;
}

bool bn_overlay_is_read_only(BnStore *store)
{
    return bn_overlay_of(store)->read_only;
}

void bn_overlay_listen(BnStore *store, BnListener listener, void *data, GDestroyNotify free_data)
{
    BnOverlay *overlay = bn_overlay_of(store);

    overlay->listener = listener;
    overlay->listener_data = data;
    overlay->free_listener_data = free_data;
}

void bn_overlay_mask(BnStore *store, GPtrArray *lists)
{
    g_ptr_array_unref(bn_overlay_of(store)->masks);
    bn_overlay_of(store)->masks = lists;
}

void *bn_overlay_context(BnStore *store)
{
    return bn_overlay_of(store)->context;
}

BnStore *bn_overlay_swap_lower(BnStore *store, BnStore *lower)
{
    BnOverlay *overlay = bn_overlay_of(store);
    BnStore *old = overlay->lower;

    overlay->lower = lower;
    store->kept = lower->kept;
    if (overlay->seed)
        bn_store_free(overlay->baseline);
    overlay->baseline = overlay->seed ? bn_seeded_store_new(overlay->seed, lower) : lower;
    return old;
}

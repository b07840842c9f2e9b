/* The store that is the directory itself. */
#include "fs/store/store.h"

static int direct_stat(BnStore *store, const char *path, BnStat *out)
{
    return bn_root_stat(store->shown, path, out);
}

static int direct_stat_children(BnStore *store, const char *dir, BnChild *children, size_t count)
{
    return bn_root_stat_children(store->shown, dir, children, count);
}

static int direct_list(BnStore *store, const char *dir, GPtrArray **entries)
{
    return bn_root_list(store->shown, dir, entries);
}

static int direct_readlink(BnStore *store, const char *path, char **target)
{
    return bn_root_readlink(store->shown, path, target);
}

static int direct_statfs(BnStore *store, struct statvfs *out)
{
    return bn_root_statfs(store->shown, out);
}

static int direct_watch(BnStore *store, const char *dir, int inotify_fd, uint32_t mask)
{
    g_auto(BnHandle) handle = BN_NO_HANDLE;
    int result = bn_root_open(store->shown, dir, BN_OPEN_PATH, &handle, NULL);

    if (result < 0)
        return result;
    return bn_handle_is_remote(handle) ? -EREMOTE : bn_handle_watch(handle, inotify_fd, mask);
}

/* Takes over `handle`. */
static BnFile *file_new(BnStore *store, BnHandle *handle, BnAccess access)
{
    BnFile *file = g_atomic_rc_box_new0(BnFile);

    file->store = store;
    file->handle = bn_handle_steal(handle);
    file->access = BN_ACCESS_ALTER | (access & BN_ACCESS_READ);
    if (access & BN_ACCESS_WRITE)
        file->access |= BN_ACCESS_READ | BN_ACCESS_WRITE;
    return file;
}

static int open_content(BnStore *store, BnHandle held, const BnStat *stat, BnAccess access,
                        BnFile **out)
{
    g_auto(BnHandle) handle = BN_NO_HANDLE;
    int result = bn_handle_reopen_known(held, &stat->st, bn_access_open_flags(access), &handle);

    if (result == 0)
        *out = file_new(store, &handle, access);
    return result;
}

static int direct_open(BnStore *store, const char *path, BnAccess access, const BnId *expect,
                       BnFile **out)
{
    g_auto(BnHandle) found = BN_NO_HANDLE;
    BnStat stat;
    /* Opening the wrong file does no harm if it is only for reading. */
    bool ready = (access & (BN_ACCESS_READ | BN_ACCESS_WRITE)) == BN_ACCESS_READ &&
                 bn_root_open(store->shown, path, BN_OPEN_READ, &found, &stat) == 0;
    int result = ready ? 0 : bn_root_open(store->shown, path, BN_OPEN_PATH, &found, &stat);

    if (result < 0)
        return result;
    if (expect && !bn_id_equal(expect, &stat.id))
        return -ESTALE;
    if (!ready && access & (BN_ACCESS_READ | BN_ACCESS_WRITE))
        return open_content(store, found, &stat, access, out);
    *out = file_new(store, &found, access);
    return 0;
}

static int direct_reopen(BnFile *file, BnAccess access, BnFile **out)
{
    BnStat stat;
    int result = bn_handle_stat(file->handle, &stat);

    return result < 0 ? result : open_content(file->store, file->handle, &stat, access, out);
}

static int direct_stat_file(BnFile *file, BnStat *out)
{
    return bn_handle_stat(file->handle, out);
}

static void direct_release(G_GNUC_UNUSED BnFile *file)
{
}

static int direct_alter(BnFile *file, const BnAlter *alter, BnFile *source)
{
    return bn_handle_alter(file->handle, alter, source ? source->handle : BN_NO_HANDLE);
}

static int direct_sync(BnFile *file, bool data_only)
{
    return bn_check(data_only ? fdatasync(file->handle.fd) : fsync(file->handle.fd));
}

static int direct_make(BnStore *store, const char *path, const BnMake *what, BnStat *stat,
                       BnFile **out)
{
    g_auto(BnHandle) made = BN_NO_HANDLE;
    int result = bn_root_make(store->shown, path, what, &made, stat);

    if (result == 0 && out && S_ISREG(what->mode))
        *out = file_new(store, &made, BN_ACCESS_WRITE);
    return result;
}

static int direct_name(BnFile *file, const char *path)
{
    return bn_root_name(file->store->shown, file->handle, path);
}

static int direct_link(BnStore *store, const char *from, const char *to)
{
    return bn_root_link(store->shown, from, store->shown, to);
}

static int direct_rename(BnStore *store, const char *from, const char *to, unsigned flags)
{
    return bn_root_rename(store->shown, from, store->shown, to, flags);
}

static int direct_remove(BnStore *store, const char *path, bool is_dir)
{
    return bn_root_remove(store->shown, path, is_dir);
}

static int direct_locate(BnFile *file, char **path)
{
    return bn_root_locate(file->store->shown, file->handle, path);
}

static void direct_free(BnStore *store)
{
    bn_root_unref(store->shown);
    g_free(store);
}

BnStore *bn_direct_store_new(BnRoot *root)
{
    static const BnStoreOps ops = {
        .stat = direct_stat,
        .stat_children = direct_stat_children,
        .list = direct_list,
        .readlink = direct_readlink,
        .statfs = direct_statfs,
        .watch = direct_watch,
        .open = direct_open,
        .reopen = direct_reopen,
        .stat_file = direct_stat_file,
        .release = direct_release,
        .alter = direct_alter,
        .sync = direct_sync,
        .make = direct_make,
        .name = direct_name,
        .link = direct_link,
        .rename = direct_rename,
        .remove = direct_remove,
        .free = direct_free,
        .locate = direct_locate,
    };
    BnStore *store = g_new(BnStore, 1);

    *store = (BnStore){&ops, BN_STORE_CHANGES, .shown = bn_root_ref(root), .written = root};
    return store;
}

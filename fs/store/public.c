#include "fs/store/public.h"

#include "fs/base/path.h"

/* With the owner's rights cut down to everybody's, the kernel refuses before it asks us. */
static int restrict_mode(int result, BnStat *stat)
{
    if (result == 0 && !(stat->st.st_mode & S_IROTH))
        stat->st.st_mode &= ~(mode_t)(S_IRWXU | S_IRWXG);
    return result;
}

/* Names are looked up one at a time, so each directory on a path has passed this. */
static int check_dir(BnStore *store, const char *dir, mode_t needed)
{
    BnStat stat;
    int result = bn_root_stat(store->shown, dir, &stat);

    return result < 0 || (stat.st.st_mode & needed) ? result : -EACCES;
}

static int public_stat(BnStore *store, const char *path, BnStat *out)
{
    g_autofree char *parent = bn_path_parent(path);
    int result = *parent ? check_dir(store, parent, S_IXOTH) : 0;

    return result < 0 ? result : restrict_mode(bn_root_stat(store->shown, path, out), out);
}

static int public_stat_children(BnStore *store, const char *dir, BnChild *children, size_t count)
{
    int result = check_dir(store, dir, S_IXOTH);

    if (result == 0)
        result = bn_root_stat_children(store->shown, dir, children, count);
    for (size_t i = 0; result == 0 && i < count; i++)
        restrict_mode(children[i].error, &children[i].stat);
    return result;
}

static int public_list(BnStore *store, const char *dir, GPtrArray **entries)
{
    int result = check_dir(store, dir, S_IROTH);

    return result < 0 ? result : bn_root_list(store->shown, dir, entries);
}

static int public_readlink(BnStore *store, const char *path, char **target)
{
    return bn_root_readlink(store->shown, path, target);
}

static int public_statfs(BnStore *store, struct statvfs *out)
{
    return bn_root_statfs(store->shown, out);
}

/* Brief caching is enough here, and closing a watch would double the time of a short run. */
static int public_watch(G_GNUC_UNUSED BnStore *store, G_GNUC_UNUSED const char *dir,
                        G_GNUC_UNUSED int inotify_fd, G_GNUC_UNUSED uint32_t mask)
{
    return -EOPNOTSUPP;
}

static int open_held(BnStore *store, BnHandle held, BnAccess access, BnFile **out)
{
    g_auto(BnHandle) handle = BN_NO_HANDLE;
    BnStat stat;
    int result = bn_handle_stat(held, &stat);

    if (result < 0)
        return result;
    if (access & (BN_ACCESS_ALTER | BN_ACCESS_WRITE))
        return -EROFS;
    if ((access & BN_ACCESS_READ) && !(stat.st.st_mode & S_IROTH))
        return -EACCES;
    result = bn_handle_reopen(held, access & BN_ACCESS_READ ? BN_OPEN_READ : BN_OPEN_PATH, &handle);
    if (result < 0)
        return result;
    *out = g_atomic_rc_box_new0(BnFile);
    **out = (BnFile){store, bn_handle_steal(&handle), .access = access & BN_ACCESS_READ};
    return 0;
}

static int public_open(BnStore *store, const char *path, BnAccess access, const BnId *expect,
                       BnFile **out)
{
    g_auto(BnHandle) found = BN_NO_HANDLE;
    BnStat stat;
    int result = bn_root_open(store->shown, path, BN_OPEN_PATH, &found, &stat);

    if (result == 0 && expect && !bn_id_equal(expect, &stat.id))
        return -ESTALE;
    return result < 0 ? result : open_held(store, found, access, out);
}

static int public_reopen(BnFile *file, BnAccess access, BnFile **out)
{
    return open_held(file->store, file->handle, access, out);
}

static int public_stat_file(BnFile *file, BnStat *out)
{
    return restrict_mode(bn_handle_stat(file->handle, out), out);
}

static int public_sync(G_GNUC_UNUSED BnFile *file, G_GNUC_UNUSED bool data_only)
{
    return 0;
}

static int public_make(G_GNUC_UNUSED BnStore *store, G_GNUC_UNUSED const char *path,
                       G_GNUC_UNUSED const BnMake *what, G_GNUC_UNUSED BnStat *stat,
                       G_GNUC_UNUSED BnFile **out)
{
    return -EROFS;
}

static int public_link(G_GNUC_UNUSED BnStore *store, G_GNUC_UNUSED const char *from,
                       G_GNUC_UNUSED const char *to)
{
    return -EROFS;
}

static int public_rename(G_GNUC_UNUSED BnStore *store, G_GNUC_UNUSED const char *from,
                         G_GNUC_UNUSED const char *to, G_GNUC_UNUSED unsigned flags)
{
    return -EROFS;
}

static int public_remove(G_GNUC_UNUSED BnStore *store, G_GNUC_UNUSED const char *path,
                         G_GNUC_UNUSED bool is_dir)
{
    return -EROFS;
}

static void public_free(BnStore *store)
{
    bn_root_unref(store->shown);
    g_free(store);
}

BnStore *bn_public_store_new(BnRoot *root)
{
    static const BnStoreOps ops = {
        .stat = public_stat,
        .stat_children = public_stat_children,
        .list = public_list,
        .readlink = public_readlink,
        .statfs = public_statfs,
        .watch = public_watch,
        .open = public_open,
        .reopen = public_reopen,
        .stat_file = public_stat_file,
        .sync = public_sync,
        .make = public_make,
        .link = public_link,
        .rename = public_rename,
        .remove = public_remove,
        .free = public_free,
    };
    BnStore *store = g_new(BnStore, 1);

    *store = (BnStore){.ops = &ops, .shown = bn_root_ref(root), .written = root};
    return store;
}

/* The direct store, less every change, and with fewer rights. */
#include "fs/store/public.h"

#include "fs/base/path.h"

typedef struct {
    BnStoreOps ops;
    const BnStoreOps *direct;
} Public;

static const BnStoreOps *direct(const BnStore *store)
{
    return ((const Public *)store->ops)->direct;
}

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

/* Brief caching is enough here, and closing a watch would double the time of a short run. */
static int public_watch(G_GNUC_UNUSED BnStore *store, G_GNUC_UNUSED const char *dir,
                        G_GNUC_UNUSED int inotify_fd, G_GNUC_UNUSED uint32_t mask)
{
    return -EOPNOTSUPP;
}

/* Asked of the very file that was opened. */
static int check_opened(int result, BnAccess access, BnFile **file)
{
    BnStat stat;

    if (result < 0 || !(access & BN_ACCESS_READ))
        return result;
    if (bn_handle_stat((*file)->handle, &stat) == 0 && stat.st.st_mode & S_IROTH)
        return 0;
    g_clear_pointer(file, bn_file_unref);
    return -EACCES;
}

static int public_open(BnStore *store, const char *path, BnAccess access, const BnId *expect,
                       BnFile **out)
{
    access &= BN_ACCESS_READ;
    return check_opened(direct(store)->open(store, path, access, expect, out), access, out);
}

static int public_reopen(BnFile *file, BnAccess access, BnFile **out)
{
    access &= BN_ACCESS_READ;
    return check_opened(direct(file->store)->reopen(file, access, out), access, out);
}

static int public_stat_file(BnFile *file, BnStat *out)
{
    return restrict_mode(bn_handle_stat(file->handle, out), out);
}

static void public_free(BnStore *store)
{
    Public *own = (Public *)store->ops;

    own->direct->free(store);
    g_free(own);
}

BnStore *bn_public_store_new(BnRoot *root)
{
    BnStore *store = bn_direct_store_new(root);
    Public *own = g_new(Public, 1);

    own->direct = store->ops;
    own->ops = (BnStoreOps){
        .stat = public_stat,
        .stat_children = public_stat_children,
        .list = public_list,
        .readlink = own->direct->readlink,
        .statfs = own->direct->statfs,
        .watch = public_watch,
        .open = public_open,
        .reopen = public_reopen,
        .stat_file = public_stat_file,
        .locate = own->direct->locate,
        .release = own->direct->release,
        .free = public_free,
    };
    *store = (BnStore){&own->ops, .shown = store->shown};
    return store;
}

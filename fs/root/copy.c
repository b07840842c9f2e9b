#include "fs/root/copy.h"

#include <linux/fs.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/ioctl.h>

#include "fs/base/text.h"
#include "fs/root/resolve.h"

#define BUFFER_SIZE ((size_t)256 * 1024)

static int copy_by_buffer(int from, int to, off_t at, off_t end)
{
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);

    if (lseek(to, at, SEEK_SET) < 0)
        return bn_errno();
    while (at < end) {
        ssize_t size = pread(from, buffer, MIN(BUFFER_SIZE, (size_t)(end - at)), at);
        if (size <= 0)
            return bn_check(size);
        int result = bn_write_all(to, buffer, (size_t)size);
        if (result < 0)
            return result;
        at += size;
    }
    return 0;
}

static int copy_range(int from, int to, off_t at, off_t end)
{
    off_t written = at;

    while (at < end) {
        /* Whatever stops the kernel's copy, the plain one either works or has the true error. */
        if (copy_file_range(from, &at, to, &written, (size_t)(end - at), 0) <= 0)
            return copy_by_buffer(from, to, at, end);
    }
    return 0;
}

int bn_handle_copy_content(BnHandle from, BnHandle to)
{
    struct stat st;

    if (fstat(from.fd, &st) < 0)
        return bn_errno();
    if (st.st_size == 0 || ioctl(to.fd, FICLONE, from.fd) == 0)
        return 0;

    for (off_t at = 0; at < st.st_size;) {
        off_t data = lseek(from.fd, at, SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            break;
        off_t hole = data < 0 ? -1 : lseek(from.fd, data, SEEK_HOLE);
        off_t end = hole <= at ? st.st_size : MIN(hole, st.st_size);
        int result = copy_range(from.fd, to.fd, MAX(data, at), end);
        if (result < 0)
            return result;
        at = end;
    }
    return bn_check(ftruncate(to.fd, st.st_size));
}

static bool xattr_travels(const char *name)
{
    return g_str_has_prefix(name, "user.") || g_str_has_prefix(name, "system.posix_acl_");
}

/* user.* goes by the file's read permission, which its owner may have taken away. */
static ssize_t get_xattr_as_owner(BnHandle handle, const char *name, void *value)
{
    ssize_t size = bn_handle_get_xattr(handle, name, value, XATTR_SIZE_MAX);
    BnStat stat;

    if (size != -EACCES || bn_handle_stat(handle, &stat) < 0 ||
        (!S_ISDIR(stat.st.st_mode) && stat.st.st_nlink > 1) ||
        bn_handle_chmod(handle, (stat.st.st_mode & ALLPERMS) | S_IRUSR) < 0)
        return size;
    size = bn_handle_get_xattr(handle, name, value, XATTR_SIZE_MAX);
    int result = bn_handle_chmod(handle, stat.st.st_mode & ALLPERMS);
    return result < 0 ? result : size;
}

static int read_xattrs_into(BnHandle handle, GTree *xattrs)
{
    g_autofree char *names = g_malloc(XATTR_LIST_MAX);
    g_autofree char *value = g_malloc(XATTR_SIZE_MAX);
    ssize_t length = bn_handle_list_xattrs(handle, names, XATTR_LIST_MAX);

    if (length < 0)
        return (int)length;
    for (const char *name = names; name < names + length; name += strlen(name) + 1) {
        ssize_t size = xattr_travels(name) ? get_xattr_as_owner(handle, name, value) : -ENODATA;
        if (size >= 0)
            g_tree_insert(xattrs, g_strdup(name), g_bytes_new(value, (size_t)size));
        else if (size != -ENODATA)
            return (int)size;
    }
    return 0;
}

int bn_handle_read_xattrs(BnHandle handle, GTree **out)
{
    g_autoptr(GTree) xattrs =
        g_tree_new_full(bn_text_compare, NULL, g_free, (GDestroyNotify)g_bytes_unref);
    ssize_t length = bn_handle_list_xattrs(handle, NULL, 0);
    int result = length > 0 ? read_xattrs_into(handle, xattrs) : (int)length;

    if (result < 0 && result != -ENOTSUP)
        return result;
    *out = g_steal_pointer(&xattrs);
    return 0;
}

static int copy_xattrs(BnHandle from, BnHandle to)
{
    g_autoptr(GTree) wanted = NULL;
    g_autoptr(GTree) present = NULL;
    int result = bn_handle_read_xattrs(from, &wanted);

    if (result == 0)
        result = bn_handle_read_xattrs(to, &present);
    if (result < 0)
        return result;
    for (GTreeNode *at = g_tree_node_first(present); at && result == 0; at = g_tree_node_next(at)) {
        const char *name = g_tree_node_key(at);
        if (g_str_has_prefix(name, "user.") && !g_tree_lookup(wanted, name))
            result = bn_handle_remove_xattr(to, name);
    }
    /* In reverse, as an ACL may take away the permission that user.* needs. */
    for (GTreeNode *at = g_tree_node_last(wanted); at && result == 0;
         at = g_tree_node_previous(at)) {
        size_t size;
        const void *value = g_bytes_get_data(g_tree_node_value(at), &size);
        result = bn_handle_set_xattr(to, g_tree_node_key(at), value, size, 0);
    }
    return result == -ENOTSUP ? 0 : result;
}

int bn_handle_copy_attributes(BnHandle from, const struct stat *st, BnHandle to)
{
    mode_t mode = st->st_mode & ALLPERMS;
    int result = 0;

    if (bn_handle_chown(to, st->st_uid, st->st_gid) < 0) {
        if (bn_handle_chown(to, (uid_t)-1, st->st_gid) < 0 && !S_ISDIR(st->st_mode))
            mode &= ~(mode_t)S_ISGID;
        if (st->st_uid != geteuid())
            mode &= ~(mode_t)S_ISUID;
    }
    if (!S_ISLNK(st->st_mode)) {
        result = copy_xattrs(from, to);
        if (result == 0)
            result = bn_handle_chmod(to, mode);
    }
    return result < 0 ? result
                      : bn_handle_set_times(to, (struct timespec[]){st->st_atim, st->st_mtim});
}

int bn_root_copy(BnHandle from, const struct stat *st, bool content, BnRoot *root, const char *path,
                 BnHandle *out)
{
    g_auto(BnHandle) source = BN_NO_HANDLE;
    g_auto(BnHandle) made = BN_NO_HANDLE;
    g_autofree char *target = NULL;
    int result = 0;

    if (S_ISLNK(st->st_mode))
        result = bn_handle_readlink(from, &target);
    else if (S_ISREG(st->st_mode) && content)
        result = bn_handle_reopen_known(from, st, BN_OPEN_READ | BN_OPEN_AS_OWNER, &source);
    if (result < 0)
        return result;

    const BnMake what = {
        .mode = (st->st_mode & S_IFMT) | S_IRWXU,
        .device = st->st_rdev,
        .target = target,
    };
    result = bn_root_make(root, path, &what, &made, NULL);
    if (result < 0)
        return result;
    if (source.fd >= 0)
        result = bn_handle_copy_content(source, made);
    if (result == 0)
        result = bn_handle_copy_attributes(from, st, made);
    if (result < 0)
        bn_root_remove(root, path, S_ISDIR(st->st_mode));
    else if (out)
        *out = bn_handle_steal(&made);
    return result;
}

int bn_root_sync_filesystem(BnRoot *root)
{
    g_auto(BnHandle) dir = BN_NO_HANDLE;
    int result = bn_root_open(root, "", BN_OPEN_READ, &dir, NULL);

    return result < 0 ? result : bn_check(syncfs(dir.fd));
}

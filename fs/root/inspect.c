/* The calls of root.h that change nothing. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "fs/base/path.h"
#include "fs/root/resolve.h"

int bn_root_open(BnRoot *root, const char *path, BnOpenFlags flags, BnHandle *out, BnStat *stat)
{
    bool reads = (flags & (BN_OPEN_READ | BN_OPEN_WRITE)) == BN_OPEN_READ;
    int ready = reads ? bn_resolve_regular(root, path) : -EINVAL;
    g_auto(BnHandle) found = {ready >= 0 ? ready : bn_resolve(root, path, O_PATH)};
    BnStat own;

    if (found.fd < 0)
        return found.fd;
    if (!stat)
        stat = &own;
    int result = bn_handle_stat(found, stat);
    if (result < 0)
        return result;
    if (ready < 0 && flags & (BN_OPEN_READ | BN_OPEN_WRITE))
        return bn_handle_reopen_known(found, &stat->st, flags, out);
    *out = bn_handle_steal(&found);
    return 0;
}

int bn_root_stat(BnRoot *root, const char *path, BnStat *out)
{
    g_auto(BnHandle) found = BN_NO_HANDLE;

    if (!*path || bn_name_check(path) == 0)
        return bn_stat_at(bn_root_handle(root).fd, path, out);
    return bn_root_open(root, path, BN_OPEN_PATH, &found, out);
}

int bn_root_readlink(BnRoot *root, const char *path, char **target)
{
    g_auto(BnHandle) found = {bn_resolve(root, path, O_PATH)};

    return found.fd < 0 ? found.fd : bn_handle_readlink(found, target);
}

int bn_root_read(BnRoot *root, const char *path, size_t limit, GBytes **out)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;
    int result = bn_root_open(root, path, BN_OPEN_READ, &file, NULL);

    return result < 0 ? result : bn_read_all(file.fd, limit, out);
}

int bn_root_locate(BnRoot *root, BnHandle handle, char **path)
{
    g_autofree char *root_path = NULL;
    g_autofree char *file_path = NULL;
    BnStat held;
    BnStat found;

    if (bn_handle_host_path(bn_root_handle(root), &root_path) < 0 ||
        bn_handle_host_path(handle, &file_path) < 0 || bn_handle_stat(handle, &held) < 0)
        return -ENOENT;

    /*
     * The kernel's text is only a hint until it leads to the same inode. Where a directory on the
     * way has been closed to us it has to do, unless it says that the name is gone.
     */
    const char *below = bn_path_below(root_path, file_path);
    int result = below ? bn_root_stat(root, below, &found) : -ENOENT;
    if (result == -EACCES ? g_str_has_suffix(below, " (deleted)")
                          : result < 0 || !bn_id_equal(&held.id, &found.id))
        return -ENOENT;
    *path = g_strdup(below);
    return 0;
}

int bn_root_statfs(BnRoot *root, struct statvfs *out)
{
    return bn_check(fstatvfs(bn_root_handle(root).fd, out));
}

static void add_entry(GPtrArray *entries, int dir_fd, const struct dirent64 *found)
{
    mode_t type = DTTOIF(found->d_type);
    BnStat stat;

    if (bn_name_check(found->d_name) < 0)
        return;
    if (found->d_type == DT_UNKNOWN) {
        if (bn_stat_at(dir_fd, found->d_name, &stat) < 0)
            return;
        type = stat.st.st_mode & S_IFMT;
    }
    g_ptr_array_add(entries, bn_entry_new(found->d_name, found->d_ino, type));
}

int bn_root_list(BnRoot *root, const char *path, GPtrArray **entries)
{
    bn_autofd int fd = bn_resolve(root, path, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return fd;

    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    _Alignas(struct dirent64) char buffer[32768];
    for (ssize_t size; (size = getdents64(fd, buffer, sizeof buffer)) != 0;) {
        if (size < 0)
            return bn_errno();
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *next = (const void *)(buffer + at);
            add_entry(found, fd, next);
            at += next->d_reclen;
        }
    }
    *entries = g_steal_pointer(&found);
    return 0;
}

int bn_root_stat_children(BnRoot *root, const char *dir, BnChild *children, size_t count)
{
    bn_autofd int fd = bn_resolve(root, dir, O_PATH | O_DIRECTORY);

    if (fd < 0)
        return fd;
    for (BnChild *child = children; child < children + count; child++) {
        child->error = bn_name_check(child->name);
        if (child->error == 0)
            child->error = bn_stat_at(fd, child->name, &child->stat);
    }
    return 0;
}

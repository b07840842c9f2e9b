/* The calls of root.h that change something. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "fs/base/path.h"
#include "fs/root/resolve.h"

static int make_at(const BnParent *parent, const BnMake *what, BnHandle *made)
{
    mode_t permissions = what->mode & ALLPERMS;
    int flags = O_RDWR | O_CLOEXEC | (what->nameless ? O_TMPFILE : O_CREAT | O_EXCL | O_NOFOLLOW);
    int result;

    switch (what->mode & S_IFMT) {
    case S_IFREG:
        made->fd =
            bn_check(openat(parent->fd, what->nameless ? "." : parent->name, flags, permissions));
        return MIN(made->fd, 0);
    case S_IFDIR:
        result = mkdirat(parent->fd, parent->name, permissions);
        break;
    case S_IFLNK:
        result = symlinkat(what->target, parent->fd, parent->name);
        break;
    default:
        result = mknodat(parent->fd, parent->name, what->mode, what->device);
        break;
    }
    if (result < 0)
        return bn_errno();
    made->fd = bn_check(openat(parent->fd, parent->name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    return MIN(made->fd, 0);
}

static int give_away(const BnParent *parent, const BnMake *what, BnHandle made)
{
    BnStat dir;
    BnStat own;
    int result = bn_stat_at(parent->fd, "", &dir);

    if (result == 0)
        result = bn_handle_stat(made, &own);
    if (result < 0)
        return result;
    /* Someone may have put another file under the name since we made ours. */
    if (((own.st.st_mode ^ what->mode) & S_IFMT) || own.st.st_uid != geteuid() ||
        (!S_ISDIR(own.st.st_mode) && own.st.st_nlink > 1))
        return -EEXIST;

    result = bn_handle_chown(made, what->uid, dir.st.st_mode & S_ISGID ? (gid_t)-1 : what->gid);
    if (result < 0 && !what->nameless)
        unlinkat(parent->fd, parent->name, S_ISDIR(what->mode) ? AT_REMOVEDIR : 0);
    else if (result == 0 && S_ISREG(what->mode) && (what->mode & (S_ISUID | S_ISGID)))
        result = bn_handle_chmod(made, own.st.st_mode & ALLPERMS);
    return result;
}

int bn_root_make(BnRoot *root, const char *path, const BnMake *what, BnHandle *out, BnStat *stat)
{
    g_auto(BnParent) parent = BN_NO_PARENT;
    g_auto(BnHandle) made = BN_NO_HANDLE;
    int result = *path ? bn_resolve_parent(root, path, &parent) : -EEXIST;

    if (result == 0)
        result = make_at(&parent, what, &made);
    if (result == 0 && what->give_away)
        result = give_away(&parent, what, made);
    if (result == 0 && stat)
        result = bn_handle_stat(made, stat);
    if (result == 0 && out)
        *out = bn_handle_steal(&made);
    return result;
}

int bn_root_make_dirs(BnRoot *root, const char *path, mode_t mode)
{
    const BnMake dir = {.mode = S_IFDIR | mode};
    bn_autofd int fd = bn_resolve(root, path, O_PATH | O_DIRECTORY);

    if (fd != -ENOENT)
        return MIN(fd, 0);
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        g_autofree char *above = g_strndup(path, (size_t)(end - path));
        int result = bn_root_make(root, above, &dir, NULL, NULL);
        if (result < 0 && result != -EEXIST)
            return result;
    }
    fd = bn_resolve(root, path, O_PATH | O_DIRECTORY);
    return MIN(fd, 0);
}

int bn_root_name(BnRoot *root, BnHandle file, const char *path)
{
    g_auto(BnParent) parent = BN_NO_PARENT;
    g_autofree char *from = g_strdup_printf("/proc/self/fd/%d", file.fd);
    int result = bn_resolve_parent(root, path, &parent);

    return result < 0 ? result
                      : bn_check(linkat(AT_FDCWD, from, parent.fd, parent.name, AT_SYMLINK_FOLLOW));
}

int bn_root_link(BnRoot *from_root, const char *from, BnRoot *to_root, const char *to)
{
    g_auto(BnParent) old = BN_NO_PARENT;
    g_auto(BnParent) new = BN_NO_PARENT;
    int result = bn_resolve_parent(from_root, from, &old);

    if (result == 0)
        result = bn_resolve_parent(to_root, to, &new);
    return result < 0 ? result : bn_check(linkat(old.fd, old.name, new.fd, new.name, 0));
}

int bn_root_rename(BnRoot *from_root, const char *from, BnRoot *to_root, const char *to,
                   unsigned flags)
{
    g_auto(BnParent) old = BN_NO_PARENT;
    g_auto(BnParent) new = BN_NO_PARENT;
    int result = bn_resolve_parent(from_root, from, &old);

    if (result == 0)
        result = bn_resolve_parent(to_root, to, &new);
    return result < 0 ? result : bn_check(renameat2(old.fd, old.name, new.fd, new.name, flags));
}

int bn_root_remove(BnRoot *root, const char *path, bool is_dir)
{
    g_auto(BnParent) parent = BN_NO_PARENT;
    int result = bn_resolve_parent(root, path, &parent);

    if (result < 0)
        return result;
    return bn_check(unlinkat(parent.fd, parent.name, is_dir ? AT_REMOVEDIR : 0));
}

/* Removes all but the directories in `dir`, and appends those to `dirs`. */
static int remove_files(BnRoot *root, const char *dir, GPtrArray *dirs)
{
    g_auto(BnHandle) handle = {bn_resolve(root, dir, O_PATH | O_DIRECTORY)};
    g_autoptr(GPtrArray) entries = NULL;
    BnStat stat;

    if (handle.fd < 0)
        return handle.fd;
    if (bn_handle_stat(handle, &stat) == 0 && (stat.st.st_mode & S_IRWXU) != S_IRWXU)
        bn_handle_chmod(handle, S_IRWXU);

    int result = bn_root_list(root, dir, &entries);
    for (guint i = 0; result == 0 && i < entries->len; i++) {
        const BnEntry *entry = entries->pdata[i];
        if (S_ISDIR(entry->type))
            g_ptr_array_add(dirs, bn_path_join(dir, entry->name));
        else if (unlinkat(handle.fd, entry->name, 0) < 0 && errno != ENOENT)
            result = bn_errno();
    }
    return result;
}

int bn_root_remove_tree(BnRoot *root, const char *path)
{
    int result = bn_root_remove(root, path, false);
    if (result != -EISDIR)
        return result == -ENOENT ? 0 : result;

    g_autoptr(GPtrArray) dirs = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(dirs, g_strdup(path));
    for (guint i = 0; i < dirs->len; i++) {
        result = remove_files(root, dirs->pdata[i], dirs);
        if (result < 0 && result != -ENOENT)
            return result;
    }
    for (guint i = dirs->len; i-- > 0;) {
        result = bn_root_remove(root, dirs->pdata[i], true);
        if (result < 0 && result != -ENOENT)
            return result;
    }
    return 0;
}

int bn_root_replace(BnRoot *root, const char *path, const void *data, size_t size, mode_t mode,
                    bool durable)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, GRND_INSECURE) < 0)
        return bn_errno();

    g_autofree char *dir = bn_path_parent(path);
    g_autofree char *name = g_strdup_printf(".beneath-%016" G_GINT64_MODIFIER "x", unique);
    g_autofree char *temporary = bn_path_join(dir, name);
    g_auto(BnHandle) file = BN_NO_HANDLE;
    int result = bn_root_make(root, temporary, &(BnMake){.mode = S_IFREG | mode}, &file, NULL);
    if (result < 0)
        return result;

    result = bn_write_all(file.fd, data, size);
    if (result == 0 && durable)
        result = bn_check(fsync(file.fd));
    if (result == 0)
        result = bn_root_rename(root, temporary, root, path, 0);
    if (result < 0) {
        bn_root_remove(root, temporary, false);
        return result;
    }
    return durable ? bn_root_sync(root, dir) : 0;
}

int bn_root_sync(BnRoot *root, const char *path)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;
    int result = bn_root_open(root, path, BN_OPEN_READ, &file, NULL);

    return result < 0 ? result : bn_check(fsync(file.fd));
}

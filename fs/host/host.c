#include "fs/host/host.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/root/root.h"

int bn_host_resolve(const char *path, char **canonical)
{
    char resolved[PATH_MAX];

    if (!realpath(path, resolved))
        return bn_errno();
    *canonical = g_strdup(resolved);
    return 0;
}

char *bn_host_resolve_loosely(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *existing = g_strdup(absolute);
    g_autofree char *real = NULL;

    if (bn_host_resolve(path, &real) == 0)
        return g_steal_pointer(&real);
    while (bn_host_resolve(existing, &real) < 0) {
        if (g_str_equal(existing, "/"))
            return g_steal_pointer(&absolute);
        char *parent = bn_path_parent(existing);
        g_free(existing);
        existing = parent;
    }
    return bn_path_join(real, bn_path_below(existing, absolute));
}

char *bn_host_spell_out(const char *path)
{
    char here[PATH_MAX];

    return g_canonicalize_filename(path, getcwd(here, sizeof here) && *here == '/' ? here : "/");
}

int bn_host_stat(const char *path, bool follow, struct stat *out)
{
    return bn_check(fstatat(AT_FDCWD, path, out, follow ? 0 : AT_SYMLINK_NOFOLLOW));
}

bool bn_host_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

int bn_host_readlink(const char *path, char **target)
{
    char text[PATH_MAX];
    ssize_t length = readlink(path, text, sizeof text);

    if (length < 0)
        return bn_errno();
    if ((size_t)length == sizeof text)
        return -ENAMETOOLONG;
    *target = g_strndup(text, (size_t)length);
    return 0;
}

int bn_host_open(const char *path, int flags, mode_t mode)
{
    return bn_check(TEMP_FAILURE_RETRY(open(path, flags | O_CLOEXEC | O_NOCTTY, mode)));
}

int bn_host_read(const char *path, size_t limit, GBytes **out)
{
    bn_autofd int fd = bn_host_open(path, O_RDONLY, 0);

    return fd < 0 ? fd : bn_read_all(fd, limit, out);
}

int bn_host_write(const char *path, const char *text)
{
    g_autofree char *parent = bn_path_parent(path);
    g_autoptr(BnRoot) dir = NULL;
    int result = bn_root_new(parent, &dir);

    return result < 0 ? result
                      : bn_root_replace(dir, bn_path_name(path), text, strlen(text), 0644, false);
}

int bn_host_open_process(pid_t tid)
{
    int fd = bn_check(syscall(SYS_pidfd_open, tid, 0));
    if (fd >= 0)
        return fd;

    g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
    g_autoptr(GBytes) status = NULL;
    const char *line = bn_host_read(path, 1 << 20, &status) == 0
                           ? strstr(g_bytes_get_data(status, NULL), "\nTgid:")
                           : NULL;
    return line ? bn_check(syscall(SYS_pidfd_open, strtol(line + strlen("\nTgid:"), NULL, 10), 0))
                : fd;
}

gint64 bn_sysctl(const char *name)
{
    g_autofree char *path = bn_path_join("/proc/sys", name);
    g_autoptr(GBytes) text = NULL;

    if (bn_host_read(path, 64, &text) < 0 || g_bytes_get_size(text) == 0)
        return -1;
    return g_ascii_strtoll(g_bytes_get_data(text, NULL), NULL, 10);
}

dev_t bn_host_device_of(int fd)
{
    struct statx found;

    return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &found) < 0
               ? 0
               : makedev(found.stx_dev_major, found.stx_dev_minor);
}

dev_t bn_host_device(const char *path)
{
    struct statx x;

    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, 0, &x) < 0)
        return 0;
    return makedev(x.stx_dev_major, x.stx_dev_minor);
}

int bn_host_statfs(const char *path, struct statvfs *out)
{
    return bn_check(statvfs(path, out));
}

int bn_host_unmount(const char *path, bool lazy)
{
    return bn_check(umount2(path, UMOUNT_NOFOLLOW | (lazy ? MNT_DETACH : 0)));
}

char *bn_host_find_program(const char *name)
{
    return g_find_program_in_path(name);
}

char *bn_host_state_path(void)
{
    const char *base = g_getenv("XDG_STATE_HOME");

    if (base && g_path_is_absolute(base))
        return g_build_filename(base, "beneath", NULL);
    return g_build_filename(g_get_home_dir(), ".local", "state", "beneath", NULL);
}

static bool is_ours_alone(const char *dir)
{
    struct stat st;

    return dir && g_path_is_absolute(dir) && stat(dir, &st) == 0 && st.st_uid == geteuid() &&
           !(st.st_mode & (S_IWGRP | S_IWOTH));
}

/* Never in a directory where another user could make the name first. */
char *bn_host_runtime_path(void)
{
    g_autofree char *login = g_strdup_printf("/run/user/%u", geteuid());
    const char *base = g_getenv("XDG_RUNTIME_DIR");

    /* su and sudo can leave another user's directory in the variable. */
    if (!is_ours_alone(base))
        base = login;
    /* Root's is the same at boot, under sudo and in a login. */
    if (g_str_equal(base, login) && is_ours_alone("/run") && access("/run", W_OK) == 0)
        base = "/run";
    if (is_ours_alone(base))
        return g_build_filename(base, "beneath", NULL);

    /* Machines may share a home directory. */
    g_autofree char *state = bn_host_state_path();
    return g_strdup_printf("%s/runtime-%s", state, bn_path_label(g_get_host_name()).name);
}

static BnRoot *private_root(const char *path, const char *variable, GError **error)
{
    g_autoptr(BnRoot) root = NULL;
    struct stat name;
    BnStat dir;
    int result = bn_check(g_mkdir_with_parents(path, S_IRWXU));

    if (result == 0)
        result = bn_host_stat(path, false, &name);
    if (result == 0)
        result = bn_root_new(path, &root);
    if (result == 0)
        result = bn_handle_stat(bn_root_handle(root), &dir);
    if (result == 0 && (name.st_uid != geteuid() || dir.st.st_uid != geteuid())) {
        bn_fail(error, "%s belongs to another user. Point %s at a directory of your own.", path,
                variable);
        return NULL;
    }
    if (result == 0 && (dir.st.st_mode & (S_IRWXG | S_IRWXO)))
        result = bn_handle_chmod(bn_root_handle(root), S_IRWXU);
    if (result < 0) {
        bn_fail(error, "cannot use %s: %s. Point %s at a directory that you can write.", path,
                g_strerror(-result), variable);
        return NULL;
    }
    return g_steal_pointer(&root);
}

BnRoot *bn_host_state_root(GError **error)
{
    g_autofree char *path = bn_host_state_path();

    return private_root(path, "XDG_STATE_HOME", error);
}

BnRoot *bn_host_runtime_root(GError **error)
{
    g_autofree char *path = bn_host_runtime_path();

    return private_root(path, "XDG_RUNTIME_DIR", error);
}

BnRoot *bn_host_subdir(BnRoot *parent, const char *path, GError **error)
{
    BnRoot *root = NULL;
    int result = bn_root_new_beneath(parent, path, &root);

    if (result == -ENOENT && (result = bn_root_make_dirs(parent, path, S_IRWXU)) == 0)
        result = bn_root_new_beneath(parent, path, &root);
    if (result < 0)
        bn_fail_errno(error, result, "cannot make %s/%s", bn_root_path(parent), path);
    return root;
}

BnRoot *bn_host_runtime_part(const char *name, GError **error)
{
    g_autoptr(BnRoot) runtime = bn_host_runtime_root(error);

    return runtime ? bn_host_subdir(runtime, name, error) : NULL;
}

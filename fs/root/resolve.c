#include "fs/root/resolve.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>

#include "fs/base/path.h"

enum {
    /* openat2 gives EAGAIN when a rename or a mount may have raced with it. */
    OPENAT2_TRIES = 16,
};

/* Since Linux 7.2, which is newer than the oldest headers that we build with. */
#define ONLY_REGULAR (1ULL << 32)

struct BnRoot {
    BnHandle handle;
    char *path;
    bool has_openat2;
    atomic_bool lacks_only_regular;
};

static int open_beneath(int dir_fd, const char *path, uint64_t flags)
{
    struct open_how how = {
        .flags = flags | O_NOFOLLOW | O_CLOEXEC,
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
    };
    int fd = -EAGAIN;

    for (int try = 0; try < OPENAT2_TRIES && (fd == -EAGAIN || fd == -EINTR); try++)
        fd = bn_check(syscall(SYS_openat2, dir_fd, path, &how, sizeof how));
    return fd;
}

bool bn_root_has_openat2(void)
{
    /* A kernel that has the call objects to the size; a filter answers ENOSYS or EPERM. */
    return syscall(SYS_openat2, -1, "", NULL, 0) < 0 && errno == EINVAL;
}

static int open_name(int dir_fd, const char *name, int flags)
{
    int fd = bn_check(openat(dir_fd, name, flags | O_NOFOLLOW | O_CLOEXEC));
    BnStat stat;

    if (fd == -ENOTDIR && bn_stat_at(dir_fd, name, &stat) == 0 && S_ISLNK(stat.st.st_mode))
        return -ELOOP;
    return fd;
}

static int walk_beneath(int root_fd, const char *path, int flags)
{
    g_autofree char *names = g_strdup(path);
    bn_autofd int dir_fd = -1;
    char *name = names;

    for (char *slash; (slash = strchr(name, '/')); name = slash + 1) {
        *slash = '\0';
        int next = open_name(dir_fd < 0 ? root_fd : dir_fd, name, O_PATH | O_DIRECTORY);
        if (next < 0)
            return next;
        bn_close(&dir_fd);
        dir_fd = next;
    }
    return open_name(dir_fd < 0 ? root_fd : dir_fd, name, flags);
}

static int check_name(const char *name, size_t length)
{
    if (length == 0 || (length <= 2 && name[0] == '.' && name[length - 1] == '.'))
        return -EINVAL;
    return length > NAME_MAX ? -ENAMETOOLONG : 0;
}

int bn_name_check(const char *name)
{
    const char *end = strchrnul(name, '/');

    return *end ? -EINVAL : check_name(name, (size_t)(end - name));
}

static int check_path(const char *path)
{
    for (;;) {
        const char *end = strchrnul(path, '/');
        int result = check_name(path, (size_t)(end - path));
        if (result < 0 || !*end)
            return result;
        path = end + 1;
    }
}

int bn_resolve(BnRoot *root, const char *path, int flags)
{
    if (!*path)
        return open_name(root->handle.fd, ".", flags);

    int fd = check_path(path);
    if (fd < 0)
        return fd;
    if (root->has_openat2 && strlen(path) < PATH_MAX) {
        fd = open_beneath(root->handle.fd, path, (unsigned)flags);
        /* The walk tells a link at the end from a file there, which O_DIRECTORY does not. */
        bool may_be_link = fd == -ENOTDIR && (flags & O_DIRECTORY);
        if (fd != -EAGAIN && !may_be_link)
            return fd;
    }
    return walk_beneath(root->handle.fd, path, flags);
}

int bn_resolve_regular(BnRoot *root, const char *path)
{
    if (!root->has_openat2 || root->lacks_only_regular || check_path(path) < 0)
        return -EINVAL;

    int fd = open_beneath(root->handle.fd, path, O_RDONLY | ONLY_REGULAR);
    if (fd == -EINVAL)
        root->lacks_only_regular = true;
    return fd;
}

int bn_resolve_parent(BnRoot *root, const char *path, BnParent *out)
{
    const char *name = bn_path_name(path);

    if (!*path)
        return -EBUSY;
    int result = bn_name_check(name);
    if (result < 0)
        return result;
    if (name == path) {
        *out = (BnParent){.fd = root->handle.fd, .name = name};
        return 0;
    }

    g_autofree char *dir = bn_path_parent(path);
    int fd = bn_resolve(root, dir, O_PATH | O_DIRECTORY);
    if (fd < 0)
        return fd;
    *out = (BnParent){.fd = fd, .owned = true, .name = name};
    return 0;
}

/* Takes over both `fd` and `path`. */
static BnRoot *root_new(int fd, char *path)
{
    BnRoot *root = g_atomic_rc_box_new0(BnRoot);

    root->handle.fd = fd;
    root->path = path;
    root->has_openat2 = bn_root_has_openat2();
    return root;
}

int bn_root_new(const char *host_path, BnRoot **out)
{
    g_auto(BnHandle) handle = {bn_check(open(host_path, O_PATH | O_DIRECTORY | O_CLOEXEC))};
    char *path = NULL;

    if (handle.fd < 0)
        return handle.fd;
    int result = bn_handle_host_path(handle, &path);
    if (result == 0)
        *out = root_new(bn_handle_steal(&handle).fd, path);
    return result;
}

int bn_root_new_beneath(BnRoot *root, const char *path, BnRoot **out)
{
    int fd = bn_resolve(root, path, O_PATH | O_DIRECTORY);

    if (fd < 0)
        return fd;
    *out = root_new(fd, bn_path_join(root->path, path));
    return 0;
}

BnRoot *bn_root_ref(BnRoot *root)
{
    return g_atomic_rc_box_acquire(root);
}

static void root_clear(void *data)
{
    BnRoot *root = data;

    bn_handle_close(&root->handle);
    g_free(root->path);
}

void bn_root_unref(BnRoot *root)
{
    if (root)
        g_atomic_rc_box_release_full(root, root_clear);
}

const char *bn_root_path(const BnRoot *root)
{
    return root->path;
}

BnHandle bn_root_handle(const BnRoot *root)
{
    return root->handle;
}

#include "fs/root/handle.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "fs/base/times.h"

/* AT_HANDLE_FID, which overlayfs takes since Linux 6.6: a handle to compare, not to open. */
#define HANDLE_FID 0x200
/* An overlayfs that was mounted without privileges gives another type, with no generation in it. */
#define OVERLAY_HANDLE_TYPE 0xf8

/*
 * Several calls refuse an O_PATH descriptor with EBADF. Its entry in /proc names the very inode,
 * and the kernel goes no further from there, even if that inode is a link.
 */
typedef struct {
    char text[sizeof "/proc/self/fd/2147483647"];
} ProcPath;

static ProcPath proc_path(BnHandle handle)
{
    ProcPath path;

    g_snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", handle.fd);
    return path;
}

static struct timespec timespec_of(struct statx_timestamp time)
{
    return (struct timespec){.tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec};
}

/* A file handle holds the inode's generation, which is new each time that its number is reused. */
static uint64_t stand_in_for_birth(int dir_fd, const char *name, bool overlay)
{
    const int flags = AT_EMPTY_PATH | (overlay ? HANDLE_FID : 0);
    _Alignas(struct file_handle) char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
    struct file_handle *handle = (struct file_handle *)room;
    uint32_t hash = 0;

    handle->handle_bytes = MAX_HANDLE_SZ;
    if (name_to_handle_at(dir_fd, name, handle, &(int){0}, flags) < 0 ||
        (overlay && handle->handle_type != OVERLAY_HANDLE_TYPE))
        return 0;
    for (unsigned i = 0; i < handle->handle_bytes; i++)
        hash = (hash ^ handle->f_handle[i]) * 16777619U;
    return BN_FIRST_STAND_IN + hash;
}

/*
 * Kernel overlayfs, which is what most containers stand on, gives a file a new time of birth when
 * it copies it up; its devices have major number 0. Handles are taken only where they last: those
 * of FUSE and NFS can change while the file stays.
 */
static void add_birth(int dir_fd, const char *name, const struct statx *x, BnStat *out)
{
    uint64_t told = x->stx_mask & STATX_BTIME ? bn_time_to_ns(timespec_of(x->stx_btime)) : 0;
    struct statfs fs = {0};

    out->copy_birth = 0;
    if (!told || x->stx_dev_major == 0) {
        /* `dir_fd` says nothing of a filesystem that is mounted at the name. */
        if (*name && x->stx_attributes & STATX_ATTR_MOUNT_ROOT)
            return;
        fstatfs(dir_fd, &fs);
    }
    if (fs.f_type == OVERLAYFS_SUPER_MAGIC) {
        out->id.birth = stand_in_for_birth(dir_fd, name, true);
        out->copy_birth = told;
    } else if (!told && (fs.f_type == EXT4_SUPER_MAGIC || fs.f_type == XFS_SUPER_MAGIC)) {
        out->id.birth = stand_in_for_birth(dir_fd, name, false);
    } else {
        out->id.birth = told;
    }
}

int bn_stat_at(int dir_fd, const char *name, BnStat *out)
{
    const int flags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT;
    struct statx x;

    if (statx(dir_fd, name, flags, STATX_BASIC_STATS | STATX_BTIME, &x) < 0)
        return bn_errno();
    out->pinned = false;
    out->st = (struct stat){
        .st_dev = makedev(x.stx_dev_major, x.stx_dev_minor),
        .st_ino = x.stx_ino,
        .st_mode = x.stx_mode,
        .st_nlink = x.stx_nlink,
        .st_uid = x.stx_uid,
        .st_gid = x.stx_gid,
        .st_rdev = makedev(x.stx_rdev_major, x.stx_rdev_minor),
        .st_size = (off_t)x.stx_size,
        .st_blksize = (blksize_t)x.stx_blksize,
        .st_blocks = (blkcnt_t)x.stx_blocks,
        .st_atim = timespec_of(x.stx_atime),
        .st_mtim = timespec_of(x.stx_mtime),
        .st_ctim = timespec_of(x.stx_ctime),
    };
    out->id = (BnId){.dev = out->st.st_dev, .ino = x.stx_ino};
    add_birth(dir_fd, name, &x, out);
    return 0;
}

int bn_handle_stat(BnHandle handle, BnStat *out)
{
    return bn_stat_at(handle.fd, "", out);
}

static int read_link(int dir_fd, const char *name, char **target)
{
    char text[PATH_MAX];
    int length = bn_check(readlinkat(dir_fd, name, text, sizeof text));

    if (length < 0 || length == sizeof text)
        return length < 0 ? length : -ENAMETOOLONG;
    *target = g_strndup(text, (size_t)length);
    return 0;
}

int bn_handle_host_path(BnHandle handle, char **path)
{
    return read_link(AT_FDCWD, proc_path(handle).text, path);
}

static int open_again(BnHandle handle, int flags)
{
    return bn_check(TEMP_FAILURE_RETRY(open(proc_path(handle).text, flags | O_CLOEXEC | O_NOCTTY)));
}

/* Keeps open_as_owner() from putting back a mode that another thread has changed, or lifted. */
static GMutex mode_lock;

static int set_mode(BnHandle handle, mode_t mode)
{
    int result = bn_check(fchmod(handle.fd, mode));

    return result == -EBADF ? bn_check(chmod(proc_path(handle).text, mode)) : result;
}

/*
 * A program may create a file with mode 0444 and go on writing to it, as git does. The daemon does
 * not keep every descriptor, so it has to get back in. A file with other names is left alone:
 * one of them may lie outside.
 */
static int open_as_owner(BnHandle handle, int flags)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mode_lock);
    struct stat st;

    if (fstat(handle.fd, &st) < 0 || st.st_uid != geteuid() || st.st_nlink > 1 ||
        !S_ISREG(st.st_mode) || set_mode(handle, (st.st_mode & ALLPERMS) | S_IRUSR | S_IWUSR) < 0)
        return -EACCES;
    bn_autofd int fd = open_again(handle, flags);
    int result = set_mode(handle, st.st_mode & ALLPERMS);
    return result < 0 ? result : g_steal_fd(&fd);
}

int bn_handle_reopen_known(BnHandle handle, const struct stat *st, BnOpenFlags flags, BnHandle *out)
{
    int mode = O_PATH;

    if (flags & (BN_OPEN_READ | BN_OPEN_WRITE)) {
        if (!S_ISREG(st->st_mode) && !S_ISDIR(st->st_mode))
            return S_ISLNK(st->st_mode) ? -ELOOP : -ENXIO;
        mode = flags & BN_OPEN_WRITE ? O_RDWR : O_RDONLY;
    }
    int fd = open_again(handle, mode);
    if (fd == -EACCES && (flags & BN_OPEN_AS_OWNER))
        fd = open_as_owner(handle, mode);
    if (fd < 0)
        return fd;
    out->fd = fd;
    return 0;
}

int bn_handle_reopen(BnHandle handle, BnOpenFlags flags, BnHandle *out)
{
    BnStat stat;
    int result = bn_handle_stat(handle, &stat);

    return result < 0 ? result : bn_handle_reopen_known(handle, &stat.st, flags, out);
}

int bn_handle_readlink(BnHandle handle, char **target)
{
    int result = read_link(handle.fd, "", target);

    /* With an empty path, ENOENT is how the kernel says that this is no link. */
    return result == -ENOENT ? -EINVAL : result;
}

static int set_attributes(BnHandle handle, const BnAlter *alter)
{
    int result = alter->kinds & BN_ALTER_SIZE ? bn_check(ftruncate(handle.fd, alter->offset)) : 0;

    if (result == 0 && alter->kinds & BN_ALTER_OWNER)
        result = bn_handle_chown(handle, alter->uid, alter->gid);
    if (result == 0 && alter->kinds & BN_ALTER_MODE)
        result = bn_handle_chmod(handle, alter->mode & ALLPERMS);
    if (result == 0 && alter->kinds & BN_ALTER_TIMES)
        result = bn_handle_set_times(handle, alter->times);
    return result;
}

int bn_handle_alter(BnHandle handle, const BnAlter *alter, BnHandle source)
{
    const struct iovec data = {(void *)alter->data, (size_t)alter->length};
    off_t from = alter->from;
    off_t to = alter->offset;

    switch (alter->kinds) {
    case BN_ALTER_WRITE:
        return bn_check(pwritev2(handle.fd, &data, 1, to, alter->flags));
    case BN_ALTER_ALLOCATE:
        return bn_check(fallocate(handle.fd, alter->flags, to, alter->length));
    case BN_ALTER_COPY:
        return bn_check(copy_file_range(source.fd, &from, handle.fd, &to, data.iov_len, 0));
    case BN_ALTER_XATTR:
        if (!alter->data)
            return bn_handle_remove_xattr(handle, alter->name);
        return bn_handle_set_xattr(handle, alter->name, alter->data, data.iov_len, alter->flags);
    default:
        return set_attributes(handle, alter);
    }
}

int bn_handle_chmod(BnHandle handle, mode_t mode)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mode_lock);

    return set_mode(handle, mode);
}

int bn_handle_chown(BnHandle handle, uid_t uid, gid_t gid)
{
    return bn_check(fchownat(handle.fd, "", uid, gid, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW));
}

int bn_handle_set_times(BnHandle handle, const struct timespec times[2])
{
    return bn_check(utimensat(handle.fd, "", times, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW));
}

ssize_t bn_handle_get_xattr(BnHandle handle, const char *name, void *value, size_t size)
{
    return bn_check(getxattr(proc_path(handle).text, name, value, size));
}

ssize_t bn_handle_list_xattrs(BnHandle handle, char *names, size_t size)
{
    return bn_check(listxattr(proc_path(handle).text, names, size));
}

int bn_handle_set_xattr(BnHandle handle, const char *name, const void *value, size_t size,
                        int flags)
{
    return bn_check(setxattr(proc_path(handle).text, name, value, size, flags));
}

int bn_handle_remove_xattr(BnHandle handle, const char *name)
{
    return bn_check(removexattr(proc_path(handle).text, name));
}

int bn_handle_watch(BnHandle handle, int inotify_fd, uint32_t mask)
{
    return bn_check(inotify_add_watch(inotify_fd, proc_path(handle).text, mask | IN_ONLYDIR));
}

bool bn_handle_is_remote(BnHandle handle)
{
    static const uint32_t remote[] = {
        NFS_SUPER_MAGIC,         SMB_SUPER_MAGIC,       CIFS_SUPER_MAGIC,
        SMB2_SUPER_MAGIC,        FUSE_SUPER_MAGIC,      V9FS_MAGIC,
        CEPH_SUPER_MAGIC,        AFS_SUPER_MAGIC,       AFS_FS_MAGIC,
        CODA_SUPER_MAGIC,        OCFS2_SUPER_MAGIC,     0x01161970 /* GFS2 */,
        0x0bd00bd0 /* Lustre */, 0x47504653 /* GPFS */, 0x786f4256 /* VirtualBox */,
    };
    struct statfs fs;

    if (fstatfs(handle.fd, &fs) < 0)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(remote); i++) {
        if ((uint32_t)fs.f_type == remote[i])
            return true;
    }
    return false;
}

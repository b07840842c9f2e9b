#include "fs/host/aside.h"

#include <linux/openat2.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "fs/base/fd.h"

/* A process serves one mount. */
static volatile sig_atomic_t closed_on_crash;

static void on_crash(int number)
{
    close(closed_on_crash);
    (void)raise(number);
}

void bn_aside_close_on_crash(int connection)
{
    static const int dumping[] = {SIGABRT, SIGBUS, SIGFPE,  SIGILL, SIGQUIT,
                                  SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU};
    const struct sigaction once = {.sa_handler = on_crash, .sa_flags = SA_RESETHAND};
    struct sigaction now;

    closed_on_crash = connection;
    for (size_t i = 0; i < G_N_ELEMENTS(dumping); i++) {
        if (sigaction(dumping[i], NULL, &now) == 0 && now.sa_handler == SIG_DFL)
            sigaction(dumping[i], &once, NULL);
    }
}

int bn_aside_begin(const BnOwnMount *mount)
{
    sigset_t all;

    /* Here on_crash() would not find the connection. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);

    int last = MAX(mount->root, STDERR_FILENO);
    int result = bn_check(syscall(SYS_unshare, CLONE_FILES));

    for (int fd = 0; result == 0 && fd < last; fd++) {
        if (fd != STDERR_FILENO)
            bn_aside_close(fd);
    }
    return result < 0 ? result : bn_check(syscall(SYS_close_range, last + 1, ~0U, 0));
}

void bn_aside_close(int fd)
{
    if (fd >= 0)
        syscall(SYS_close, fd);
}

static int open_beneath(int dir, const char *path, uint64_t flags)
{
    const struct open_how how = {flags | O_CLOEXEC, 0,
                                 RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV};

    return bn_check(syscall(SYS_openat2, dir, *path ? path : ".", &how, sizeof how));
}

static int stat_cached(int fd, struct statx *out)
{
    return bn_check(
        syscall(SYS_statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE, out));
}

int bn_aside_open(const BnOwnMount *mount, const char *path, int access)
{
    if (mount->root >= 0)
        return open_beneath(mount->root, path, (uint64_t)access | O_DIRECTORY);

    int top = bn_check(syscall(SYS_openat, AT_FDCWD, mount->point, O_PATH | O_CLOEXEC));
    struct statx found;
    int result = top < 0 ? top : stat_cached(top, &found);

    if (result == 0)
        result = makedev(found.stx_dev_major, found.stx_dev_minor) == mount->device
                     ? open_beneath(top, path, (uint64_t)access | O_DIRECTORY)
                     : -EXDEV;
    bn_aside_close(top);
    return result;
}

int bn_aside_statfs(int dir)
{
    struct statfs ignored;

    return bn_check(fstatfs(dir, &ignored));
}

off_t bn_aside_size(int fd)
{
    struct statx found;

    return stat_cached(fd, &found) < 0 ? 0 : (off_t)found.stx_size;
}

int bn_aside_list_some(int dir)
{
    char entries[16384];

    return bn_check(syscall(SYS_getdents64, dir, entries, sizeof entries));
}

int bn_aside_make(int dir, const char *name, bool is_dir)
{
    return bn_check(is_dir ? syscall(SYS_mkdirat, dir, name, 0)
                           : syscall(SYS_mknodat, dir, name, S_IFREG, 0));
}

int bn_aside_remove(int dir, const char *name, bool is_dir)
{
    return bn_check(syscall(SYS_unlinkat, dir, name, is_dir ? AT_REMOVEDIR : 0));
}

/* By descriptor, since something may be mounted on the name. */
int bn_aside_touch(int dir, const char *name, bool closes)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}};
    int fd = closes ? open_beneath(dir, name, O_WRONLY | O_NONBLOCK) : -EACCES;
    int result = fd < 0 ? fd : bn_check(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, 1));

    if (fd < 0 && fd != -EBUSY) {
        fd = open_beneath(dir, name, O_PATH | O_NOFOLLOW);
        result = fd < 0 ? fd : bn_check(utimensat(fd, "", times, AT_EMPTY_PATH));
    }
    bn_aside_close(fd);
    return result;
}

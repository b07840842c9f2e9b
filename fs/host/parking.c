/* What runs in a child here makes only system calls, since its parent may have threads. */
#include "fs/host/parking.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "fs/base/fd.h"
#include "fs/host/process.h"

static bool write_file(const char *path, const char *text)
{
    bn_autofd int fd = open(path, O_WRONLY | O_CLOEXEC);

    return fd >= 0 && write(fd, text, strlen(text)) >= 0;
}

static bool map_to_itself(const char *path, unsigned id)
{
    char line[32];

    (void)snprintf(line, sizeof line, "%u %u 1", id, id);
    return write_file(path, line);
}

static bool enter_own_namespace(unsigned long propagation)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();

    if (unshare(CLONE_NEWNS | (uid == 0 ? 0 : CLONE_NEWUSER)) < 0)
        return false;
    if (uid != 0 &&
        !(write_file("/proc/self/setgroups", "deny") && map_to_itself("/proc/self/uid_map", uid) &&
          map_to_itself("/proc/self/gid_map", gid)))
        return false;
    return mount(NULL, "/", NULL, MS_REC | propagation, NULL) == 0;
}

static int clone_mount(const char *path)
{
    return open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
}

static int park(const void *mount_point, int *found)
{
    if (!enter_own_namespace(MS_PRIVATE) ||
        (found[0] = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC)) < 0 ||
        (geteuid() != 0 && (found[1] = open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC)) < 0))
        return bn_errno();

    /* A mount that was inherited is locked to its place; a clone can become the root. */
    bn_autofd int clone = clone_mount(mount_point);
    if (clone < 0 || move_mount(clone, "", AT_FDCWD, mount_point, MOVE_MOUNT_F_EMPTY_PATH) < 0 ||
        fchdir(clone) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0)
        return bn_errno();
    return 0;
}

int bn_park(const char *mount_point, BnParked *out)
{
    *out = BN_NOT_PARKED;
    return bn_run_errand(park, mount_point, NULL, BN_PATIENCE, out->fds);
}

void bn_parked_clear(BnParked *parked)
{
    bn_close(&parked->fds[0]);
    bn_close(&parked->fds[1]);
}

static int fetch(const void *data, int *found)
{
    const int *fds = data;

    if ((fds[1] >= 0 && setns(fds[1], CLONE_NEWUSER) < 0) || setns(fds[0], CLONE_NEWNS) < 0 ||
        (found[0] = clone_mount("/")) < 0)
        return bn_errno();
    return 0;
}

int bn_parked_clone(const BnParked *parked)
{
    int found[2];
    int result = bn_run_errand(fetch, parked->fds, parked->fds, BN_NEVER_WAITS, found);

    return result < 0 ? result : found[0];
}

int bn_attach_clones(const char *dir, const int *clones, size_t count)
{
    if (!enter_own_namespace(MS_SLAVE) ||
        mount("beneath", dir, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0700") < 0 || chdir(dir) < 0)
        return bn_errno();
    for (size_t i = 0; i < count; i++) {
        const char name[] = {(char)('0' + i), '\0'};

        if (clones[i] >= 0 && (mkdir(name, S_IRWXU) < 0 || move_mount(clones[i], "", AT_FDCWD, name,
                                                                      MOVE_MOUNT_F_EMPTY_PATH) < 0))
            return bn_errno();
    }
    return 0;
}

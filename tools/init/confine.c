#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <stddef.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tools/init/init.h"

/* Landlock's sixth version, which is newer than the oldest headers that we build with. */
enum {
    SCOPES_ABI = 6,
    SCOPE_ABSTRACT_UNIX_SOCKET = 1
};

typedef struct {
    uint64_t handled_access_fs;
    uint64_t handled_access_net;
    uint64_t scoped;
} Ruleset;

/* These are the host's own nodes, and root needs no capability to chmod what it owns. */
static void seal_devices(void)
{
    static const char *const devices[] = {
        "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty",
    };

    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++)
        if (mount(NULL, devices[i], NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NOEXEC,
                  NULL) < 0)
            bn_init_die("cannot make the devices read-only");
}

static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        if (prctl(PR_CAPBSET_DROP, capability) < 0)
            bn_init_die("cannot empty the capability bounding set");
    if (syscall(SYS_capset, &header, none) < 0)
        bn_init_die("cannot drop capabilities");
}

/*
 * Abstract sockets belong to the network namespace, which is the host's.
 *
 * Once a program adds a layer of its own for files, every layer that does not grant moves between
 * directories forbids them. But one that grants them forbids mounts, and so a sandbox within this
 * one. Only root, who cannot make such a sandbox without capabilities, loses nothing by that.
 */
static void scope_abstract_sockets(bool grants_moves)
{
    const Ruleset ruleset = {grants_moves ? LANDLOCK_ACCESS_FS_REFER : 0, 0,
                             SCOPE_ABSTRACT_UNIX_SOCKET};

    if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < SCOPES_ABI)
        return;
    const struct landlock_path_beneath_attr all = {LANDLOCK_ACCESS_FS_REFER,
                                                   open("/", O_PATH | O_CLOEXEC)};
    int fd = (int)syscall(SYS_landlock_create_ruleset, &ruleset, sizeof ruleset, 0);
    if (fd < 0 ||
        (grants_moves &&
         syscall(SYS_landlock_add_rule, fd, LANDLOCK_RULE_PATH_BENEATH, &all, 0) < 0) ||
        syscall(SYS_landlock_restrict_self, fd, 0) < 0)
        bn_init_die("cannot scope abstract sockets with Landlock");
    close(all.parent_fd);
    close(fd);
}

void bn_init_confine(const BnInitSetup *setup)
{
    if (setup->privileged) {
        seal_devices();
        drop_capabilities();
    }
    if (!setup->closed)
        scope_abstract_sockets(setup->privileged);
    /* Keeps the command from tracing this process, or from reaching its descriptors in /proc. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        bn_init_die("cannot protect the first process");
}

#include "fs/sandbox/filter.h"

#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "fs/base/fd.h"

/* The kernel reads only the low half of these arguments, so the high half must not matter. */
static int refuse_argument(scmp_filter_ctx filter, int cause, int call, unsigned index,
                           uint32_t value)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO((unsigned)cause), call, 1,
                            SCMP_CMP(index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value));
}

/* A program of an architecture that is not named is killed. */
static int add_companion_architecture(scmp_filter_ctx filter)
{
    switch (seccomp_arch_native()) {
    case SCMP_ARCH_X86_64:
        return seccomp_arch_add(filter, SCMP_ARCH_X86);
    case SCMP_ARCH_AARCH64:
        return seccomp_arch_add(filter, SCMP_ARCH_ARM);
    default:
        return 0;
    }
}

/* A virtual machine's line to its host belongs to no network namespace. */
static int refuse_vsock(scmp_filter_ctx filter)
{
    return refuse_argument(filter, EAFNOSUPPORT, SCMP_SYS(socket), 0, AF_VSOCK);
}

/*
 * A rule holds for the architectures that were added before it. For 32-bit x86 this one would
 * refuse every socket, so the first process sees to those programs; see tools/init/socketcall.c.
 */
static int add_architectures_without_vsock(scmp_filter_ctx filter)
{
    bool is_x86 = seccomp_arch_native() == SCMP_ARCH_X86_64;
    int result = is_x86 ? refuse_vsock(filter) : add_companion_architecture(filter);

    if (result < 0)
        return result;
    return is_x86 ? add_companion_architecture(filter) : refuse_vsock(filter);
}

static int add_rules(scmp_filter_ctx filter, bool network)
{
    /* The session's keyring is inherited, and holds Kerberos tickets and the like. */
    const int keyring_calls[] = {SCMP_SYS(add_key), SCMP_SYS(keyctl), SCMP_SYS(request_key)};
    /* These type into a terminal. */
    const uint32_t requests[] = {TIOCSTI, TIOCLINUX};
    /* What a ring does passes no filter, and it can make sockets. Programs do without one. */
    const int ring_calls[] = {SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter),
                              SCMP_SYS(io_uring_register)};
    int result =
        network ? add_companion_architecture(filter) : add_architectures_without_vsock(filter);

    for (size_t i = 0; i < G_N_ELEMENTS(keyring_calls) && result == 0; i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), keyring_calls[i], 0);
    for (size_t i = 0; i < G_N_ELEMENTS(requests) && result == 0; i++)
        result = refuse_argument(filter, EPERM, SCMP_SYS(ioctl), 1, requests[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(ring_calls) && !network && result == 0; i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), ring_calls[i], 0);
    return result;
}

int bn_sandbox_filter(bool network)
{
    bn_autofd int fd = memfd_create("seccomp", MFD_CLOEXEC);

    if (fd < 0)
        return bn_errno();
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (!filter)
        return -ENOMEM;
    int result = add_rules(filter, network);
    if (result == 0)
        result = seccomp_export_bpf(filter, fd);
    seccomp_release(filter);
    if (result == 0)
        result = bn_check(lseek(fd, 0, SEEK_SET));
    return result < 0 ? result : g_steal_fd(&fd);
}

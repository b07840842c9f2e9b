/*
 * 32-bit x86 programs make sockets by socketcall(2), whose arguments lie in memory, where a filter
 * cannot see whether a vsock is meant. So the first process reads them, and makes the socket
 * itself: letting the call go on after a look would let another thread change them in between.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/net.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tools/init/init.h"

enum {
    I386_SOCKETCALL = 102,
    I386_SOCKET = 359,
};

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(value, skipped) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skipped)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static int install(uint32_t for_socketcall, unsigned flags)
{
    struct sock_filter code[] = {
        LOAD(arch),
        UNLESS(AUDIT_ARCH_I386, 9),
        LOAD(nr),
        UNLESS(I386_SOCKET, 3),
        LOAD(args[0]),
        UNLESS(AF_VSOCK, 5),
        RETURN(SECCOMP_RET_ERRNO | EAFNOSUPPORT),
        UNLESS(I386_SOCKETCALL, 3),
        LOAD(args[0]),
        UNLESS(SYS_SOCKET, 1),
        RETURN(for_socketcall),
        RETURN(SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {.len = sizeof code / sizeof *code, .filter = code};

    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

int bn_init_watch_socketcall(void)
{
#ifdef __x86_64__
    const bool runs_i386 = true;
#else
    const bool runs_i386 = false;
#endif
    if (!runs_i386)
        return -1;

    /* A process can have one listener, and a container's runtime may have taken that. */
    int listener = install(SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    if (listener < 0 && install(SECCOMP_RET_ERRNO | EAFNOSUPPORT, 0) < 0)
        bn_init_die("cannot filter the system calls of 32-bit programs");
    return listener;
}

/* A socket of ours must not lead a process out of a namespace that it was put in. */
static bool shares_our_network(pid_t pid)
{
    char path[sizeof "/proc/4294967295/ns/net"];
    struct stat ours;
    struct stat theirs;

    (void)snprintf(path, sizeof path, "/proc/%u/ns/net", (unsigned)pid);
    return stat("/proc/self/ns/net", &ours) == 0 && stat(path, &theirs) == 0 &&
           ours.st_ino == theirs.st_ino;
}

/* Returns the descriptor's number in the caller, or a negative errno. */
static int make_socket_for(int listener, const struct seccomp_notif *call)
{
    int32_t words[3];
    struct iovec local = {.iov_base = words, .iov_len = sizeof words};
    struct iovec remote = {.iov_base = (void *)(uintptr_t)(uint32_t)call->data.args[1],
                           .iov_len = sizeof words};

    if (process_vm_readv((pid_t)call->pid, &local, 1, &remote, 1, 0) != sizeof words)
        return errno == EPERM ? -EACCES : -EFAULT;
    if (words[0] == AF_VSOCK || !shares_our_network((pid_t)call->pid))
        return -EAFNOSUPPORT;

    int fd = socket(words[0], words[1] | SOCK_CLOEXEC, words[2]);
    if (fd < 0)
        return -errno;
    struct seccomp_notif_addfd gift = {
        .id = call->id,
        .srcfd = (uint32_t)fd,
        .newfd_flags = words[1] & SOCK_CLOEXEC ? O_CLOEXEC : 0,
    };
    int number = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
    if (number < 0)
        number = -errno;
    close(fd);
    return number;
}

void bn_init_answer_socketcall(int listener)
{
    struct seccomp_notif call = {0};

    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;

    int result = make_socket_for(listener, &call);
    struct seccomp_notif_resp response = {
        .id = call.id,
        .val = result < 0 ? 0 : result,
        .error = result < 0 ? result : 0,
    };
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

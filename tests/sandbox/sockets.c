/*
 * Makes a socket in each way that there is, and prints the outcomes. It connects only to itself, on
 * loopback. On x86-64 it also makes the calls of a 32-bit program, which any program can.
 */
#include <errno.h>
#include <linux/io_uring.h>
#include <linux/net.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static void print(const char *way, long result)
{
    printf("%s %s\n", way, result < 0 ? strerrorname_np((int)-result) : "ok");
}

static long by_ring(int family)
{
    struct io_uring_params ring = {0};
    int fd = (int)syscall(SYS_io_uring_setup, 1, &ring);

    if (fd < 0)
        return -errno;
    char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry =
        mmap(NULL, sizeof *entry, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQES);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_SOCKET, .fd = family, .off = SOCK_STREAM};
    *(unsigned *)(queues + ring.sq_off.tail) = 1;
    if (syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) < 0)
        return -errno;
    return ((struct io_uring_cqe *)(queues + ring.cq_off.cqes))->res;
}

#ifdef __x86_64__
enum {
    I386_SOCKETCALL = 102,
    I386_SOCKET = 359,
};

static int call_32(int number, long first, long second)
{
    __asm__ volatile("int $0x80"
                     : "+a"(number)
                     : "b"(first), "c"(second), "d"(0)
                     : "memory", "r8", "r9", "r10", "r11");
    return number;
}

/* The program is linked so that its static data has 32-bit addresses. */
static int socketcall(int call, long first, long second, long third)
{
    static int words[3];

    memcpy(words, (int[]){(int)first, (int)second, (int)third}, sizeof words);
    return call_32(I386_SOCKETCALL, call, (long)words);
}

static int loopback_by_socketcall(void)
{
    static struct sockaddr_in address = {.sin_family = AF_INET};
    int listener = socketcall(SYS_SOCKET, AF_INET, SOCK_STREAM, 0);
    int client = socketcall(SYS_SOCKET, AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (listener < 0 || client < 0)
        return listener < 0 ? listener : client;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (socketcall(SYS_BIND, listener, (long)&address, sizeof address) < 0 ||
        socketcall(SYS_LISTEN, listener, 1, 0) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        return -EIO;
    return socketcall(SYS_CONNECT, client, (long)&address, sizeof address);
}
#endif

int main(void)
{
    print("vsock", socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0) < 0 ? -errno : 0);
    print("vsock-by-ring", by_ring(AF_VSOCK));
#ifdef __x86_64__
    print("vsock-by-32-bit-socket", call_32(I386_SOCKET, AF_VSOCK, SOCK_STREAM));
    print("vsock-by-socketcall", socketcall(SYS_SOCKET, AF_VSOCK, SOCK_STREAM, 0));
    print("inet-by-32-bit-socket", call_32(I386_SOCKET, AF_INET, SOCK_STREAM));
    print("loopback-by-socketcall", loopback_by_socketcall());
#endif
    return 0;
}

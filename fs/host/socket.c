#include "fs/host/socket.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

static int socket_at(BnRoot *dir, const char *name, bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct sockaddr *any = (const struct sockaddr *)&address;
    int length = g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s",
                            bn_root_handle(dir).fd, name);

    if (length >= (int)sizeof address.sun_path)
        return -ENAMETOOLONG;
    bn_autofd int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return bn_errno();
    if (listens ? fchmod(fd, S_IRUSR | S_IWUSR) < 0 || bind(fd, any, sizeof address) < 0 ||
                      listen(fd, SOMAXCONN) < 0
                : connect(fd, any, sizeof address) < 0)
        return bn_errno();
    return g_steal_fd(&fd);
}

int bn_socket_listen(BnRoot *dir, const char *name)
{
    return socket_at(dir, name, true);
}

int bn_socket_connect(BnRoot *dir, const char *name)
{
    return socket_at(dir, name, false);
}

int bn_socket_send(int socket, const void *data, size_t size, const int *fds)
{
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(BN_SOCKET_MAX_FDS * sizeof *fds)] = {0};
    struct iovec content = {.iov_base = (void *)data, .iov_len = size};
    struct msghdr header = {.msg_iov = &content, .msg_iovlen = 1};
    size_t count = 0;

    while (fds && count < BN_SOCKET_MAX_FDS && fds[count] >= 0)
        count++;
    if (count > 0) {
        header.msg_control = space;
        header.msg_controllen = CMSG_SPACE(count * sizeof *fds);
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(count * sizeof *fds),
                                   .cmsg_level = SOL_SOCKET,
                                   .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), fds, count * sizeof *fds);
    }
    return sendmsg(socket, &header, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? bn_errno() : 0;
}

ssize_t bn_socket_receive(int socket, void *data, size_t size, int *fds)
{
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(BN_SOCKET_MAX_FDS * sizeof *fds)];
    struct iovec content = {.iov_base = data, .iov_len = size};
    struct msghdr header = {
        .msg_iov = &content, .msg_iovlen = 1, .msg_control = space, .msg_controllen = sizeof space};

    for (int i = 0; i < BN_SOCKET_MAX_FDS; i++)
        fds[i] = -1;
    ssize_t length = recvmsg(socket, &header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    /* A peer that left something unread is reported once, ahead of what it had sent. */
    if (length < 0 && errno == ECONNRESET)
        length = recvmsg(socket, &header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (length < 0)
        return bn_errno();

    const struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    if (rights && rights->cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    if (!(header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
        return length;
    for (int i = 0; i < BN_SOCKET_MAX_FDS; i++)
        bn_close(&fds[i]);
    return -EMSGSIZE;
}

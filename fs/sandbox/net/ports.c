#include "fs/sandbox/net/ports.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "fs/base/error.h"
#include "fs/base/fd.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

static Address loopback(int family, uint16_t port)
{
    if (family == AF_INET6)
        return (Address){.v6 = {AF_INET6, htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT}};
    return (Address){.v4 = {AF_INET, htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}}};
}

static int make_socket(BnInside *inside, int family)
{
    if (!inside)
        return bn_check(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&inside->lock);
    return inside->make_socket(inside->init, family);
}

/* We own the sandbox's namespace, so even a port below 1024 may be bound there. */
static int listen_at(BnInside *inside, int family, uint16_t port)
{
    Address address = loopback(family, port);
    bn_autofd int fd = make_socket(inside, family);

    if (fd < 0)
        return fd;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){true}, sizeof(int)) < 0 ||
        fcntl(fd, F_SETFL, O_NONBLOCK) < 0 || bind(fd, &address.any, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return bn_errno();
    return g_steal_fd(&fd);
}

int bn_port_listen(BnInside *inside, uint16_t port, int fds[2])
{
    fds[0] = listen_at(inside, AF_INET, port);
    fds[1] = fds[0] < 0 ? fds[0] : listen_at(inside, AF_INET6, port);
    if (fds[0] >= 0 && (fds[1] >= 0 || fds[1] == -EAFNOSUPPORT || fds[1] == -EADDRNOTAVAIL))
        return 0;
    bn_close(&fds[0]);
    return fds[1];
}

static int connect_at(BnInside *inside, int family, uint16_t port, unsigned timeout)
{
    const struct timeval limit = {.tv_sec = timeout};
    Address address = loopback(family, port);
    bn_autofd int fd = make_socket(inside, family);

    if (fd < 0)
        return fd;
    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) < 0 ||
        connect(fd, &address.any, sizeof address) < 0)
        return bn_errno();
    return g_steal_fd(&fd);
}

int bn_port_connect(BnInside *inside, uint16_t port, unsigned timeout)
{
    int fd = connect_at(inside, AF_INET, port, timeout);

    return fd == -ECONNREFUSED ? connect_at(inside, AF_INET6, port, timeout) : fd;
}

bool bn_port_publish(uint16_t port, int fds[2], GError **error)
{
    int result = bn_port_listen(NULL, port, fds);

    if (result == -EADDRINUSE)
        return bn_fail(error,
                       "--publish %u: the port is taken on the host. End what listens there, or "
                       "use another.",
                       port);
    return result == 0 || bn_fail_errno(error, result, "--publish %u: cannot listen", port);
}

uint16_t bn_port_at(const GPtrArray *ports, guint index)
{
    return (uint16_t)g_ascii_strtoull(ports->pdata[index], NULL, 10);
}

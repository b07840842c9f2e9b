#include "fs/sandbox/net/dial.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "fs/base/error.h"
#include "fs/base/fd.h"
#include "fs/sandbox/net/route.h"

enum {
    MAX_ATTEMPTS = 16,
    /* How long one address has to itself before the next is tried too, as in RFC 8305. */
    HEAD_START_MILLISECONDS = 250,
};

/* An array of GInetAddress in which the families take turns, as one of them may be broken. */
static GPtrArray *look_up(const char *host, GError **error)
{
    g_autoptr(GResolver) resolver = g_resolver_get_default();
    GList *found = g_resolver_lookup_by_name(resolver, host, NULL, error);
    GPtrArray *addresses = found ? g_ptr_array_new_with_free_func(g_object_unref) : NULL;
    GSocketFamily last = G_SOCKET_FAMILY_INVALID;

    while (found) {
        GList *next = found;

        while (next && g_inet_address_get_family(next->data) == last)
            next = next->next;
        next = next ? next : found;
        last = g_inet_address_get_family(next->data);
        g_ptr_array_add(addresses, next->data);
        found = g_list_delete_link(found, next);
    }
    return addresses;
}

/* Returns a socket whose connection is under way, or a negative errno. */
static int begin_connecting(GInetAddress *address, uint16_t port)
{
    g_autoptr(GSocketAddress) target = g_inet_socket_address_new(address, port);
    struct sockaddr_storage native;

    if (!g_socket_address_to_native(target, &native, sizeof native, NULL))
        return -EAFNOSUPPORT;
    bn_autofd int fd = socket(native.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 ||
        (connect(fd, (struct sockaddr *)&native, g_socket_address_get_native_size(target)) < 0 &&
         errno != EINPROGRESS))
        return bn_errno();
    return g_steal_fd(&fd);
}

/* Takes the socket out of an attempt that has ended. */
static int end_connecting(struct pollfd *attempt)
{
    bn_autofd int fd = g_steal_fd(&attempt->fd);
    int cause = EIO;

    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    return cause ? -cause : g_steal_fd(&fd);
}

/* Returns the socket that connects first, or the last failure as a negative errno. */
static int connect_to_any(const GPtrArray *addresses, uint16_t port, unsigned timeout)
{
    gint64 deadline = g_get_monotonic_time() + (gint64)timeout * G_USEC_PER_SEC;
    struct pollfd attempts[MAX_ATTEMPTS];
    guint count = MIN(addresses->len, MAX_ATTEMPTS);
    guint begun = 0;
    guint failed = 0;
    int result = -ETIMEDOUT;

    while (result < 0 && failed < count) {
        if (begun < count) {
            int fd = begin_connecting(addresses->pdata[begun], port);

            attempts[begun++] = (struct pollfd){.fd = fd, .events = POLLOUT};
            if (fd < 0) {
                result = fd;
                failed++;
                continue;
            }
        }
        gint64 left = (deadline - g_get_monotonic_time()) / 1000;
        if (left <= 0) {
            result = -ETIMEDOUT;
            break;
        }
        int ready = poll(attempts, begun, begun < count ? HEAD_START_MILLISECONDS : (int)left);
        for (guint i = 0; i < begun && ready > 0 && result < 0; i++)
            if (attempts[i].revents && (result = end_connecting(&attempts[i])) < 0)
                failed++;
    }
    for (guint i = 0; i < begun; i++)
        bn_close(&attempts[i].fd);
    return result;
}

static BnAddressKind kind_of(GInetAddress *address)
{
    struct in6_addr bytes = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    size_t size = g_inet_address_get_native_size(address);

    memcpy(bytes.s6_addr + sizeof bytes - size, g_inet_address_to_bytes(address), size);
    return bn_address_kind(&bytes, bn_route_is_own);
}

/* Drops the addresses that may not be dialled. It is a refusal if none is left. */
static bool judge_addresses(const BnDialer *dialer, const BnEndpoint *endpoint,
                            const BnHostRule *rule, GPtrArray *addresses, GError **error)
{
    BnAddressKind mildest = BN_ADDRESS_RESERVED;

    for (guint i = addresses->len; i-- > 0;) {
        BnAddressKind kind = kind_of(addresses->pdata[i]);

        mildest = MIN(mildest, kind);
        if (!bn_address_may_dial(kind, !rule->wildcard))
            g_ptr_array_remove_index(addresses, i);
    }
    if (addresses->len > 0)
        return true;

    /* The sandbox is not told the address: that would map the user's network for it. */
    const char *words = bn_address_words(mildest);
    g_autofree char *text = bn_endpoint_text(endpoint);
    g_autofree char *entry = bn_hosts_entry_for(endpoint);
    g_autofree char *detail = g_strconcat("leads to ", words, NULL);
    bn_allow_list_refused(dialer->list, endpoint, BN_REASON_ADDRESS, detail);
    if (mildest == BN_ADDRESS_PRIVATE)
        return bn_fail(error,
                       "%s %s, which no wildcard allows. The sandbox's user can list it exactly, "
                       "from outside, with `beneath allow %s`.",
                       text, detail, entry);
    return bn_fail(error,
                   "%s %s, which the proxy never dials. For a port on the host's loopback there is "
                   "--host-port.",
                   text, detail);
}

static int connect_or_fail(const GPtrArray *addresses, uint16_t port, unsigned timeout,
                           GError **error)
{
    int fd = connect_to_any(addresses, port, timeout);

    if (fd >= 0)
        return fd;
    bn_fail(error, "%s", g_strerror(-fd));
    return -EHOSTUNREACH;
}

/* The user chose this proxy, so its address is not judged. */
static int dial_through(const BnDialer *dialer, GUri *proxy, const BnEndpoint *endpoint,
                        char **proxy_fields, GError **error)
{
    g_autoptr(GPtrArray) addresses = look_up(g_uri_get_host(proxy), error);
    bn_autofd int fd =
        addresses ? connect_or_fail(addresses, g_uri_get_port(proxy), dialer->timeout, error) : -1;

    if (fd < 0)
        return -EHOSTUNREACH;
    if (proxy_fields && bn_upstream_is_http(proxy)) {
        *proxy_fields = bn_upstream_fields(proxy);
        return g_steal_fd(&fd);
    }

    /* GIO closes its descriptor with the stream. */
    bn_autofd int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    g_autoptr(GSocket) socket = g_socket_new_from_fd(copy, error);
    if (!socket)
        return -EHOSTUNREACH;
    copy = -1;
    g_socket_set_timeout(socket, dialer->timeout);
    return bn_upstream_tunnel(proxy, socket, endpoint, error) ? g_steal_fd(&fd) : -EHOSTUNREACH;
}

/* Behind a proxy this machine may have no DNS, so a name is left to the proxy to look up. */
static int dial_allowed(const BnDialer *dialer, const BnEndpoint *endpoint, const BnHostRule *rule,
                        char **proxy_fields, GError **error)
{
    GUri *proxy = bn_upstream_choose(dialer->upstream, endpoint, proxy_fields != NULL);
    g_autoptr(GPtrArray) addresses = NULL;

    if (!proxy || endpoint->is_address) {
        addresses = look_up(endpoint->host, error);
        if (!addresses)
            return -EHOSTUNREACH;
        if (!judge_addresses(dialer, endpoint, rule, addresses, error))
            return -EACCES;
    }
    if (!proxy)
        return connect_or_fail(addresses, endpoint->port, dialer->timeout, error);

    int fd = dial_through(dialer, proxy, endpoint, proxy_fields, error);
    if (fd < 0)
        g_prefix_error(error, "by the upstream proxy: ");
    return fd;
}

int bn_dial(const BnDialer *dialer, const BnEndpoint *endpoint, char **proxy_fields, GError **error)
{
    const BnHostRule *rule = bn_allow_list_judge(dialer->list, endpoint, error);

    if (!rule)
        return -EACCES;

    int fd = dial_allowed(dialer, endpoint, rule, proxy_fields, error);
    g_autofree char *text = bn_endpoint_text(endpoint);
    if (fd >= 0)
        bn_allow_list_reached(dialer->list, endpoint, rule);
    else if (fd == -EHOSTUNREACH)
        g_prefix_error(error, "%s is allowed, but cannot be reached: ", text);
    return fd;
}

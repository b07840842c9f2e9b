#include "fs/sandbox/net/proxy.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "fs/base/error.h"
#include "fs/log/location.h"
#include "fs/sandbox/net/client.h"
#include "fs/sandbox/net/confine.h"
#include "fs/sandbox/net/control.h"
#include "fs/sandbox/net/peer.h"
#include "fs/sandbox/net/ports.h"

enum {
    /* After the command's end, for what it sent last to be passed on. */
    DRAIN_SECONDS = 5,
    PAUSE_MICROSECONDS = 500,
};

typedef enum {
    SERVES_PROXY,
    SERVES_HOST_PORT,
    SERVES_PUBLISHED_PORT,
    SERVES_CONTROL,
} Service;

typedef struct {
    Service service;
    uint16_t port;
} Listener;

typedef struct {
    BnProxySetup setup;
    BnInside inside;
    BnDialer dialer;
    GArray *listeners; /* Listener */
    GArray *fds;       /* struct pollfd: one for each of those, and then the supervisor's */
    int connections;   /* atomic */
    int outbound;      /* atomic; see bn_peer_tunnel() */
} Proxy;

typedef struct {
    Proxy *proxy;
    Listener listener;
    int fd;
} Connection;

static bool forwards_port(Service service)
{
    return service == SERVES_HOST_PORT || service == SERVES_PUBLISHED_PORT;
}

static void forward_port(const Connection *connection)
{
    Proxy *proxy = connection->proxy;
    bool inward = connection->listener.service == SERVES_PUBLISHED_PORT;
    g_autoptr(BnPeer) caller = bn_peer_new(connection->fd, 0);
    int fd = bn_port_connect(inward ? &proxy->inside : NULL, connection->listener.port,
                             proxy->dialer.timeout);

    if (fd < 0) {
        bn_peer_reset(caller);
        g_atomic_int_add(&proxy->outbound, -1);
        return;
    }
    g_autoptr(BnPeer) called = bn_peer_new(fd, 0);
    bn_peer_tunnel(inward ? called : caller, inward ? caller : called, &proxy->outbound);
}

static void *serve_connection(void *data)
{
    g_autofree Connection *connection = data;
    Proxy *proxy = connection->proxy;

    if (connection->listener.service == SERVES_PROXY) {
        bn_client_serve(connection->fd, &proxy->dialer, &proxy->outbound);
    } else if (connection->listener.service == SERVES_CONTROL) {
        bn_net_control_serve(connection->fd, proxy->dialer.list);
        bn_close(&connection->fd);
    } else {
        forward_port(connection);
    }
    g_atomic_int_add(&proxy->connections, -1);
    return NULL;
}

static bool start_connection(Proxy *proxy, Listener listener, int fd, GError **error)
{
    int limit = (int)proxy->setup.settings->proxy_connections;

    if (listener.service != SERVES_CONTROL && g_atomic_int_get(&proxy->connections) >= limit)
        return bn_fail(error, "%d connections are open, the limit; see --proxy-connections", limit);

    Connection *connection = g_memdup2(&(Connection){proxy, listener, fd}, sizeof *connection);
    int outbound = forwards_port(listener.service);
    g_atomic_int_inc(&proxy->connections);
    g_atomic_int_add(&proxy->outbound, outbound);
    GThread *thread = g_thread_try_new("connection", serve_connection, connection, error);
    if (thread) {
        g_thread_unref(thread);
        return true;
    }
    g_atomic_int_add(&proxy->connections, -1);
    g_atomic_int_add(&proxy->outbound, -outbound);
    g_free(connection);
    return false;
}

/* Returns whether a connection was waiting. */
static bool accept_one(Proxy *proxy, guint index)
{
    Listener listener = g_array_index(proxy->listeners, Listener, index);
    int fd = accept4(g_array_index(proxy->fds, struct pollfd, index).fd, NULL, NULL, SOCK_CLOEXEC);
    g_autoptr(GError) error = NULL;

    if (fd < 0) {
        /* Out of descriptors, it would be readable again at once. */
        if (errno != EAGAIN)
            g_usleep(PAUSE_MICROSECONDS);
        return false;
    }
    if (!start_connection(proxy, listener, fd, &error)) {
        bn_allow_list_refused(proxy->dialer.list, NULL, BN_REASON_PROXY, error->message);
        if (listener.service == SERVES_PROXY)
            bn_client_turn_away(fd, error->message);
        bn_close(&fd);
    }
    return true;
}

static void serve(Proxy *proxy)
{
    struct pollfd supervisor = {.fd = proxy->setup.supervisor, .events = POLLIN};
    guint count = proxy->listeners->len;

    g_array_append_val(proxy->fds, supervisor);
    struct pollfd *fds = &g_array_index(proxy->fds, struct pollfd, 0);
    while (!fds[count].revents)
        if (poll(fds, count + 1, -1) > 0)
            for (guint i = 0; i < count; i++)
                if (fds[i].revents)
                    accept_one(proxy, i);
}

/* A program may write to a port and exit at once. Returns whether all of that was passed on. */
static bool drain(Proxy *proxy)
{
    gint64 deadline = g_get_monotonic_time() + DRAIN_SECONDS * G_USEC_PER_SEC;

    for (guint i = 0; i < proxy->listeners->len; i++)
        if (g_array_index(proxy->listeners, Listener, i).service == SERVES_HOST_PORT)
            while (g_get_monotonic_time() < deadline && accept_one(proxy, i))
                continue;
    while (g_atomic_int_get(&proxy->outbound) > 0 && g_get_monotonic_time() < deadline)
        g_usleep(PAUSE_MICROSECONDS);
    return g_atomic_int_get(&proxy->outbound) == 0;
}

static void add_listeners(Proxy *proxy, Listener listener, const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct pollfd waiting = {.fd = fds[i], .events = POLLIN};

        if (fds[i] >= 0) {
            g_array_append_val(proxy->listeners, listener);
            g_array_append_val(proxy->fds, waiting);
        }
    }
}

static bool listen_inside(Proxy *proxy, Listener listener, GError **error)
{
    int fds[2];
    int result = bn_port_listen(&proxy->inside, listener.port, fds);

    if (result < 0)
        return bn_fail_errno(error, result, "cannot listen on port %u in the sandbox",
                             listener.port);
    add_listeners(proxy, listener, fds, G_N_ELEMENTS(fds));
    return true;
}

/* All that needs no sandbox yet, and so is done while that is built. */
static bool prepare(Proxy *proxy, GError **error)
{
    const BnProxySetup *setup = &proxy->setup;
    const BnSettings *settings = setup->settings;
    BnAudit *audit = bn_workspace_audit(setup->workspace, settings, error);
    int fds[2];

    if (!audit)
        return false;
    proxy->dialer.timeout = settings->proxy_timeout;
    proxy->dialer.list = bn_allow_list_new(setup->port ? settings->hosts : bn_hosts_new(), audit);
    for (guint i = 0; i < settings->published_ports->len; i++) {
        Listener listener = {SERVES_PUBLISHED_PORT, bn_port_at(settings->published_ports, i)};

        if (!bn_port_publish(listener.port, fds, error))
            return false;
        add_listeners(proxy, listener, fds, G_N_ELEMENTS(fds));
    }
    if (setup->port) {
        if (!(proxy->dialer.upstream = bn_upstream_new(error)) ||
            (fds[0] = bn_net_control_listen(setup->workspace, setup->control_name, error)) < 0)
            return false;
        add_listeners(proxy, (Listener){.service = SERVES_CONTROL}, fds, 1);
    }
    return bn_proxy_confine(setup->workspace->path, audit, error);
}

static bool enter(Proxy *proxy, GError **error)
{
    const GPtrArray *ports = proxy->setup.settings->host_ports;

    for (guint i = 0; i < ports->len; i++)
        if (!listen_inside(proxy, (Listener){SERVES_HOST_PORT, bn_port_at(ports, i)}, error))
            return false;
    return !proxy->setup.port ||
           listen_inside(proxy, (Listener){SERVES_PROXY, proxy->setup.port}, error);
}

static void close_others(const BnProxySetup *setup)
{
    int low = MIN(setup->supervisor, setup->init);
    int high = MAX(setup->supervisor, setup->init);

    for (int fd = STDERR_FILENO + 1; fd < high; fd++)
        if (fd != low)
            close(fd);
    closefrom(high + 1);
}

/* Leaves behind what the supervisor had: its terminal, its directory and its descriptors. */
static bool detach(const BnProxySetup *setup, GError **error)
{
    g_autoptr(BnRoot) top = NULL;
    struct rlimit limit;

    setsid();
    prctl(PR_SET_NAME, "beneath-proxy");
    (void)signal(SIGPIPE, SIG_IGN);
    close_others(setup);
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    /* GIO has built in all that is used here, and would load the desktop's modules besides. */
    g_setenv("GIO_MODULE_DIR", "/nonexistent", true);
    g_unsetenv("GIO_EXTRA_MODULES");

    int result = bn_root_new("/", &top);
    if (result == 0)
        result = bn_check(fchdir(bn_root_handle(top).fd));
    return result == 0 || bn_fail_errno(error, result, "the proxy cannot leave the workspace");
}

static void report(const Proxy *proxy, BnProxyReport kind, const char *text)
{
    g_autofree char *packet = g_strdup_printf("%c%.*s", kind, BN_PROXY_MAX_REPORT - 1, text);

    send(proxy->setup.supervisor, packet, strlen(packet), MSG_NOSIGNAL);
}

void bn_proxy_run(BnProxySetup setup)
{
    Proxy proxy = {
        .setup = setup,
        .inside = {.init = setup.init, .make_socket = setup.make_socket},
        .listeners = g_array_new(false, false, sizeof(Listener)),
        .fds = g_array_new(false, false, sizeof(struct pollfd)),
    };
    GError *error = NULL;

    g_mutex_init(&proxy.inside.lock);
    if (!detach(&setup, &error) || !prepare(&proxy, &error) || !enter(&proxy, &error)) {
        report(&proxy, BN_PROXY_FAILED, error->message);
        _exit(EXIT_FAILURE);
    }
    report(&proxy, BN_PROXY_READY, "");
    serve(&proxy);

    const char *loss = drain(&proxy) ? ""
                                     : "beneath: not all that the command sent was passed on: the "
                                       "receiver had stopped reading.\n";
    report(&proxy, BN_PROXY_CLOSING,
           g_strconcat(bn_allow_list_conclude(proxy.dialer.list), loss, NULL));
    _exit(EXIT_SUCCESS);
}

#include "fs/sandbox/network.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "fs/base/error.h"
#include "fs/sandbox/net/control.h"
#include "fs/sandbox/net/ports.h"
#include "fs/sandbox/net/proxy.h"
#include "fs/sandbox/protocol.h"
#include "fs/sandbox/signpost.h"
#include "fs/sandbox/streams.h"

enum {
    /* Just above the ports that the kernel hands out, and no known program's. */
    FIRST_PROXY_PORT = 61080,
    MAX_PORTS = 1024,
};

struct BnNetwork {
    const BnWorkspace *workspace;
    pid_t pid; /* of the proxy; 0 if there is none */
    int proxy;
    int for_init;
    char *control_name;
    bool ready;
};

bool bn_network_is_open(const BnSettings *settings)
{
    return settings->network && !settings->hosts;
}

static bool lists_port(const GPtrArray *ports, uint16_t port)
{
    for (guint i = 0; i < ports->len; i++)
        if (bn_port_at(ports, i) == port)
            return true;
    return false;
}

static bool check_ports(const BnSettings *settings, GError **error)
{
    if (settings->published_ports->len + settings->host_ports->len > MAX_PORTS)
        return bn_fail_usage(error, "at most %d ports can be forwarded", MAX_PORTS);
    for (guint i = 0; i < settings->published_ports->len; i++) {
        uint16_t port = bn_port_at(settings->published_ports, i);
        int fds[2];

        if (lists_port(settings->host_ports, port))
            return bn_fail_usage(error, "port %u cannot be both a --host-port and published", port);
        if (!bn_network_is_open(settings))
            continue;
        /* The sandbox's loopback is the host's, so the command will take the port itself. */
        if (!bn_port_publish(port, fds, error))
            return false;
        bn_close(&fds[0]);
        bn_close(&fds[1]);
    }
    return true;
}

static uint16_t choose_proxy_port(const BnSettings *settings)
{
    uint16_t port = FIRST_PROXY_PORT;

    while (lists_port(settings->host_ports, port) || lists_port(settings->published_ports, port))
        port++;
    return port;
}

/* Returns the far end of a new socket, or -1 with errno set. */
static int make_channel(int *near)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    *near = ends[0];
    return ends[1];
}

static int make_socket(int init, int family)
{
    BnMessage message = {.kind = BN_MESSAGE_MAKE_SOCKET, .value = family};
    struct iovec data = {.iov_base = &message, .iov_len = sizeof message};
    int fd;
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof fd)];
    struct msghdr header = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = space, .msg_controllen = sizeof space};

    if (send(init, &message, sizeof message, MSG_NOSIGNAL) < 0 ||
        recvmsg(init, &header, MSG_CMSG_CLOEXEC) != sizeof message)
        return -EPIPE;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    if (!rights)
        return message.value > 0 ? -message.value : -EMFILE;
    memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    return fd;
}

static bool start_proxy(BnNetwork *network, const BnSettings *settings, uint16_t port,
                        GError **error)
{
    bn_autofd int supervisor = make_channel(&network->proxy);
    bn_autofd int init = make_channel(&network->for_init);

    network->control_name = port ? bn_net_control_name() : NULL;
    pid_t pid = supervisor < 0 || init < 0 ? -1 : fork();
    if (pid < 0)
        return bn_fail_errno(error, bn_errno(), "cannot start the proxy");
    if (pid == 0) {
        bn_stream_let_go(STDIN_FILENO);
        bn_stream_let_go(STDOUT_FILENO);
        bn_proxy_run((BnProxySetup){.workspace = network->workspace,
                                    .settings = settings,
                                    .port = port,
                                    .control_name = network->control_name,
                                    .supervisor = supervisor,
                                    .init = init,
                                    .make_socket = make_socket});
    }
    network->pid = pid;
    return true;
}

BnNetwork *bn_network_start(const BnWorkspace *workspace, const BnSettings *settings, BnMap *map,
                            GStrv *environment, GError **error)
{
    g_autoptr(BnNetwork) network = g_new(BnNetwork, 1);
    uint16_t port = 0;

    *network = (BnNetwork){.workspace = workspace, .proxy = -1, .for_init = -1};
    if (!check_ports(settings, error))
        return NULL;
    if (settings->network && settings->hosts)
        port = choose_proxy_port(settings);
    else if (settings->hosts)
        bn_say("with --no-network or `network = no`, no host is reached, allowed or not");

    bool forwards = !bn_network_is_open(settings) &&
                    settings->host_ports->len + settings->published_ports->len > 0;
    if ((port || forwards) && !start_proxy(network, settings, port, error))
        return NULL;
    if (port)
        bn_signpost_proxy(port, map, environment);
    return g_steal_pointer(&network);
}

int bn_network_init_socket(const BnNetwork *network)
{
    return network->for_init;
}

static BnProxyReport receive(const BnNetwork *network, char **text)
{
    char packet[BN_PROXY_MAX_REPORT];
    ssize_t size = TEMP_FAILURE_RETRY(recv(network->proxy, packet, sizeof packet, 0));

    if (size <= 0)
        return BN_PROXY_GONE;
    *text = g_strndup(packet + 1, (size_t)size - 1);
    return (BnProxyReport)packet[0];
}

bool bn_network_await(BnNetwork *network, GError **error)
{
    g_autofree char *text = NULL;

    if (!network->pid)
        return true;
    bn_close(&network->for_init);
    network->ready = receive(network, &text) == BN_PROXY_READY;
    return network->ready || bn_fail(error, "%s", text ? text : "the proxy died at its start");
}

void bn_network_finish(BnNetwork *network, char **closing)
{
    g_autofree char *text = NULL;

    if (!network->pid)
        return;
    shutdown(network->proxy, SHUT_WR);
    if (!network->ready)
        kill(network->pid, SIGKILL);
    else if (receive(network, &text) == BN_PROXY_GONE)
        text = g_strdup("beneath: the proxy died, so the network was closed from then on.\n");
    waitpid(network->pid, NULL, 0);
    network->pid = 0;
    if (network->control_name)
        bn_net_control_remove(network->workspace, network->control_name);
    if (text && *text) {
        g_autofree char *earlier = *closing;

        *closing = g_strconcat(earlier ? earlier : "", text, NULL);
    }
}

void bn_network_free(BnNetwork *network)
{
    g_autofree char *unwanted = NULL;

    bn_network_finish(network, &unwanted);
    bn_close(&network->proxy);
    bn_close(&network->for_init);
    g_free(network->control_name);
    g_free(network);
}

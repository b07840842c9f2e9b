#include "fs/mounts/sockets.h"

#include <sys/socket.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/host/process.h"
#include "fs/mounts/packet.h"

#define SOCKETS_DIR "sockets"
#define OF_VIEW "view."
#define OF_HOME "home."

enum {
    BRIEF_PATIENCE = 3 * G_TIME_SPAN_SECOND,
};

BnRoot *bn_sockets_open(GError **error)
{
    return bn_host_runtime_part(SOCKETS_DIR, error);
}

static char *prefix_of_workspace(const char *workspace)
{
    return workspace ? g_strdup_printf(OF_VIEW "%.16s.", bn_path_label(workspace).hash)
                     : g_strdup(OF_VIEW);
}

static char *prefix_of_draft(const char *workspace, const char *draft)
{
    g_autofree char *start = prefix_of_workspace(workspace);

    return g_strdup_printf("%s%.12s.", start, bn_path_label(draft ? draft : "").hash);
}

char *bn_sockets_name(const char *workspace, const char *draft, const char *digest)
{
    g_autofree char *start = workspace ? prefix_of_draft(workspace, draft) : g_strdup(OF_HOME);

    return g_strdup_printf("%s%.32s", start, digest);
}

/* Held from finding a socket dead to removing it, and from binding one to listening on it. */
static int lock_names(BnRoot *sockets, gint64 patience, BnHandle *lock)
{
    int result = bn_root_open(sockets, "", BN_OPEN_READ, lock, NULL);

    return result < 0 ? result : bn_await_lock(lock->fd, patience);
}

static int connect_or_clear(BnRoot *sockets, const char *name)
{
    int fd = bn_socket_connect(sockets, name);

    if (fd != -ECONNREFUSED)
        return fd;
    bn_root_remove(sockets, name, false);
    return -ENOENT;
}

int bn_sockets_claim(BnRoot *sockets, const char *name, bool *listens)
{
    g_auto(BnHandle) lock = BN_NO_HANDLE;
    int result = lock_names(sockets, BN_PATIENCE, &lock);

    if (result < 0)
        return result;
    int fd = connect_or_clear(sockets, name);
    *listens = fd == -ENOENT;
    return *listens ? bn_socket_listen(sockets, name) : fd;
}

static int connect_tidily(BnRoot *sockets, const char *name)
{
    g_auto(BnHandle) lock = BN_NO_HANDLE;
    int fd = bn_socket_connect(sockets, name);

    return fd == -ECONNREFUSED && lock_names(sockets, 0, &lock) == 0
               ? connect_or_clear(sockets, name)
               : fd;
}

static void close_element(void *fd)
{
    bn_close(fd);
}

/* All are asked before any is waited for, so that the waits do not add up. */
static GArray *send_to_all(const char *prefix, const char *spared, BnPacketVerb verb)
{
    g_autoptr(BnRoot) sockets = bn_sockets_open(NULL);
    GArray *asked = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GPtrArray) entries = NULL;

    g_array_set_clear_func(asked, close_element);
    if (!sockets || bn_root_list(sockets, "", &entries) < 0)
        return asked;
    for (guint i = 0; i < entries->len; i++) {
        const char *name = ((const BnEntry *)entries->pdata[i])->name;
        if (!g_str_has_prefix(name, prefix) || g_strcmp0(name, spared) == 0)
            continue;
        int fd = connect_tidily(sockets, name);
        if (fd < 0)
            continue;
        bn_packet_send(fd, &(BnPacket){.verb = verb}, NULL);
        g_array_append_val(asked, fd);
    }
    return asked;
}

static GArray *ask_all(const char *prefix, const char *spared, BnPacketVerb verb, gint64 patience)
{
    g_autoptr(GArray) asked = send_to_all(prefix, spared, verb);
    GArray *states = g_array_new(FALSE, FALSE, sizeof(BnDaemonState));
    gint64 deadline = g_get_monotonic_time() + patience;

    for (guint i = 0; i < asked->len; i++) {
        int fd = g_array_index(asked, int, i);
        g_auto(BnPacket) reply = {0};
        struct ucred peer = {0};

        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
        bn_await_readable(fd, deadline);
        int result = bn_packet_receive(fd, &reply, NULL);
        if (result == -ECONNRESET)
            continue;

        BnDaemonState state = {.pid = peer.pid};
        if (result == 0 && reply.verb == BN_PACKET_STATE)
            state = (BnDaemonState){reply.numbers[0], true, reply.numbers[1], reply.numbers[2]};
        if (verb == BN_PACKET_STOP && state.answers && state.runs == 0)
            state.answers = bn_await_readable(fd, MAX(deadline, g_get_monotonic_time()));
        g_array_append_val(states, state);
    }
    return states;
}

GArray *bn_daemons_survey(const char *workspace)
{
    g_autofree char *prefix = prefix_of_workspace(workspace);

    return ask_all(prefix, NULL, BN_PACKET_STATUS, BRIEF_PATIENCE);
}

GArray *bn_daemons_stop(const char *workspace)
{
    g_autofree char *prefix = prefix_of_workspace(workspace);

    return ask_all(prefix, NULL, BN_PACKET_STOP, BN_PATIENCE);
}

void bn_daemons_give_way(const char *workspace, const char *draft, const char *spared)
{
    g_autofree char *prefix = prefix_of_draft(workspace, draft);

    /* Only a draft has a lock that is worth waiting for. */
    g_array_unref(ask_all(prefix, spared, BN_PACKET_STOP, draft ? BN_PATIENCE : BRIEF_PATIENCE));
}

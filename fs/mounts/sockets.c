#include "fs/mounts/sockets.h"

#include <sys/socket.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/host/parking.h"
#include "fs/host/process.h"
#include "fs/mounts/packet.h"

#define SOCKETS_DIR "sockets"
#define OF_VIEW "view."
#define OF_HOME "home."
/* Before the name of a view that is a `mount`, which no run can join and nobody can stop. */
#define OF_MOUNT "mount."

enum {
    BRIEF_PATIENCE = 3 * G_TIME_SPAN_SECOND,
    /* A checkpoint waits for the changes that are under way, which may be copying a large file. */
    LONG_PATIENCE = 60 * G_TIME_SPAN_SECOND,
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

    return result < 0 ? result : bn_await_lock(lock->fd, LOCK_EX, patience);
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
static GArray *send_to_all(const char *prefix, const char *spared, const BnPacket *request)
{
    g_autoptr(BnRoot) sockets = bn_sockets_open(NULL);
    GArray *asked = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GPtrArray) entries = NULL;

    g_array_set_clear_func(asked, close_element);
    if (!sockets || bn_root_list(sockets, "", &entries) < 0)
        return asked;
    for (guint i = 0; i < entries->len; i++) {
        const char *name = ((const BnEntry *)entries->pdata[i])->name;
        bool mounts_too = request->verb == BN_PACKET_CHECKPOINT || request->verb == BN_PACKET_VISIT;
        size_t skipped = mounts_too && g_str_has_prefix(name, OF_MOUNT) ? strlen(OF_MOUNT) : 0;
        if (!g_str_has_prefix(name + skipped, prefix) || g_strcmp0(name, spared) == 0)
            continue;
        int fd = connect_tidily(sockets, name);
        if (fd < 0)
            continue;
        bn_packet_send(fd, request, NULL);
        g_array_append_val(asked, fd);
    }
    return asked;
}

static GArray *ask_all(const char *prefix, const char *spared, BnPacketVerb verb, gint64 patience)
{
    g_autoptr(GArray) asked = send_to_all(prefix, spared, &(BnPacket){.verb = verb});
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

bool bn_mount_socket_listen(const char *workspace, const char *draft, BnMountSocket *out,
                            GError **error)
{
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *name = bn_sockets_name(workspace, draft, unique);
    bool listens = false;

    if (!(out->dir = bn_sockets_open(error)))
        return false;
    out->name = g_strconcat(OF_MOUNT, name, NULL);
    out->listener = bn_sockets_claim(out->dir, out->name, &listens);
    return out->listener >= 0 || bn_fail_errno(error, out->listener, "cannot listen at %s/%s",
                                               bn_root_path(out->dir), out->name);
}

void bn_mount_socket_clear(BnMountSocket *socket)
{
    if (socket->listener >= 0)
        bn_root_remove(socket->dir, socket->name, false);
    bn_close(&socket->listener);
    g_clear_pointer(&socket->dir, bn_root_unref);
    g_clear_pointer(&socket->name, g_free);
}

/* A daemon that has ended meanwhile leaves *reply as it is. */
static bool await_reply(int fd, BnPacket *reply, int *fds, GError **error)
{
    struct ucred peer = {0};

    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    if (!bn_await_readable(fd, g_get_monotonic_time() + LONG_PATIENCE))
        return bn_fail(error, "the daemon of a view (pid %d) " BN_NO_ANSWER, peer.pid);
    if (bn_packet_receive(fd, reply, fds) == 0 && reply->verb == BN_PACKET_REFUSED)
        return bn_fail(error, "the daemon of a view (pid %d) refuses: %s", peer.pid,
                       reply->words[0]);
    return true;
}

bool bn_daemons_checkpoint(const char *workspace, const char *draft, const char *cause,
                           GError **error)
{
    g_autofree char *prefix = prefix_of_draft(workspace, draft);
    BnPacket request = {BN_PACKET_CHECKPOINT, .words = (char *[]){(char *)cause, NULL}};
    g_autoptr(GArray) asked = send_to_all(prefix, NULL, &request);

    for (guint i = 0; i < asked->len; i++) {
        g_auto(BnPacket) reply = {0};

        if (!await_reply(g_array_index(asked, int, i), &reply, NULL, error))
            return false;
    }
    return true;
}

static int open_view(const char *path, const BnParked *parked, BnVisiting *out)
{
    if (parked->fds[0] >= 0 && (out->clone = bn_parked_clone(parked)) < 0)
        return out->clone;
    g_autofree char *whole =
        out->clone < 0 ? g_strdup(path) : g_strdup_printf("/proc/self/fd/%d%s", out->clone, path);
    return bn_root_new(whole, &out->view);
}

bool bn_daemon_visit(const char *workspace, const char *draft, BnVisiting *out, GError **error)
{
    g_autofree char *prefix = prefix_of_draft(workspace, draft);
    g_autoptr(GArray) asked = send_to_all(prefix, NULL, &(BnPacket){.verb = BN_PACKET_VISIT});

    for (guint i = 0; i < asked->len && !out->view; i++) {
        g_auto(BnPacket) reply = {0};
        BnParked parked = BN_NOT_PARKED;

        if (!await_reply(g_array_index(asked, int, i), &reply, parked.fds, error))
            return false;
        int result = reply.verb == BN_PACKET_WELCOME ? open_view(reply.words[0], &parked, out) : 0;
        bn_parked_clear(&parked);
        if (result < 0)
            return bn_fail_errno(error, result, "cannot get at the view of the draft %s", draft);
        if (out->view)
            out->connection = g_steal_fd(&g_array_index(asked, int, i));
    }
    return true;
}

void bn_visiting_clear(BnVisiting *visit)
{
    g_clear_pointer(&visit->view, bn_root_unref);
    bn_close(&visit->clone);
    bn_close(&visit->connection);
}

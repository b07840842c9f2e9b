#include "fs/sandbox/daemon.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "fs/base/error.h"
#include "fs/draft/pinning.h"
#include "fs/draft/seed/list.h"
#include "fs/host/parking.h"
#include "fs/host/process.h"
#include "fs/mounts/mounts.h"
#include "fs/mounts/packet.h"
#include "fs/mounts/sockets.h"
#include "fs/sandbox/home.h"
#include "fs/sandbox/identity.h"

static gint64 deadline(void)
{
    return g_get_monotonic_time() + BN_PATIENCE;
}

static bool fail_silent(BnDaemon *daemon, GError **error)
{
    struct ucred peer = {0};

    getsockopt(daemon->connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    bn_close(&daemon->connection);
    pid_t known = daemon->pid ? daemon->pid : daemon->child;
    return bn_fail(error, "%s (pid %d) " BN_NO_ANSWER, daemon->title, known ? known : peer.pid);
}

static int send_join(const BnDaemon *daemon)
{
    return bn_packet_send(daemon->connection, &(BnPacket){BN_PACKET_JOIN, .words = daemon->words},
                          NULL);
}

/* A home's daemon is nobody's child, as it is the more likely to outlive us. */
static int fork_service(BnDaemon *daemon, BnServiceSocket *socket)
{
    pid_t parent = getpid();
    pid_t pid = fork();

    if (pid < 0)
        return bn_errno();
    if (pid == 0 && daemon->service.home && fork() != 0)
        _exit(0);
    if (pid == 0)
        bn_service_run(&daemon->service, socket, daemon->service.home ? 0 : parent);
    daemon->child = pid;
    return 0;
}

static int start_service(BnDaemon *daemon, BnRoot *sockets, int listener)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return bn_errno();
    bn_autofd int far = ends[1];
    daemon->connection = ends[0];
    daemon->started = true;
    int result = send_join(daemon);
    return result < 0
               ? result
               : fork_service(daemon, &(BnServiceSocket){sockets, daemon->name, listener, far, -1});
}

/* An idle daemon that we cannot join would hold the draft, or memory for nothing. */
static void make_way(const BnDaemon *daemon, bool seeds)
{
    const BnSettings *settings = daemon->service.settings;

    if (!daemon->service.home && !settings->throwaway)
        bn_daemons_give_way(daemon->service.workspace->path, settings->draft,
                            seeds ? NULL : daemon->name);
}

static bool reach(BnDaemon *daemon, GError **error)
{
    const BnSettings *settings = daemon->service.settings;
    bool seeds = !daemon->service.home && bn_seeds_asked(settings);
    g_autoptr(BnRoot) sockets = bn_sockets_open(error);
    bool listens = false;

    if (!sockets)
        return false;
    bn_autofd int fd = seeds ? -ENOENT : bn_socket_connect(sockets, daemon->name);
    if (fd < 0) {
        make_way(daemon, seeds);
        fd = bn_sockets_claim(sockets, daemon->name, &listens);
    }
    if (fd < 0)
        return bn_fail_errno(error, fd, "cannot reach %s at %s/%s", daemon->title,
                             bn_root_path(sockets), daemon->name);
    if (!listens && seeds)
        return bn_fail(error,
                       "the draft %s is in use, so it cannot be seeded. To join the run that has "
                       "it, leave out the seeds and --empty.",
                       settings->draft);

    if (!listens)
        daemon->connection = g_steal_fd(&fd);
    int result = listens ? start_service(daemon, sockets, fd) : send_join(daemon);
    /* One that has just ended is noticed in the wait. */
    return result == 0 || result == -EPIPE || result == -ECONNRESET ||
           bn_fail_errno(error, result, "cannot start or join %s", daemon->title);
}

BnDaemon *bn_daemon_start(const BnService *service, GError **error)
{
    const BnSettings *settings = service->settings;
    g_autoptr(BnDaemon) daemon = g_new(BnDaemon, 1);

    *daemon = (BnDaemon){.service = *service, .connection = -1, .clone = -1};
    if (service->home) {
        daemon->title = "the private home's daemon";
        daemon->name = bn_identity_of_home(service->home);
        daemon->words = bn_home_request(service->workspace, settings, service->map);
    } else {
        bool alone = settings->throwaway || (!settings->draft && bn_seeds_asked(settings));

        daemon->title = "the filesystem's daemon";
        daemon->words = g_strdupv((GStrv)settings->routine->pdata);
        daemon->name = bn_identity_of_view(service->workspace, settings, service->map, alone);
    }
    if (!service->home && !bn_pin_check(service->workspace, settings, settings->draft, error))
        return NULL;
    return reach(daemon, error) ? g_steal_pointer(&daemon) : NULL;
}

/* Seeding takes as long as it takes, and is work that we asked for. */
static bool is_working_for_us(const BnDaemon *daemon)
{
    siginfo_t info = {0};

    return daemon->child && !daemon->service.home && !daemon->mount_point &&
           waitid(P_PID, (id_t)daemon->child, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid == 0;
}

/* As bn_packet_receive(), with -ETIMEDOUT. */
static int receive(BnDaemon *daemon, BnPacket *packet, int *fds)
{
    for (;;) {
        while (!bn_await_readable(daemon->connection, deadline()))
            if (!is_working_for_us(daemon))
                return -ETIMEDOUT;
        int result = bn_packet_receive(daemon->connection, packet, fds);
        if (result < 0 || packet->verb != BN_PACKET_MOUNTING)
            return result;
        g_free(daemon->mount_point);
        daemon->mount_point = g_strdup(packet->words[0]);
        bn_packet_clear(packet);
    }
}

static bool take_welcome(BnDaemon *daemon, const BnPacket *reply, const BnParked *parked,
                         GError **error)
{
    if (reply->verb == BN_PACKET_REFUSED) {
        daemon->seed_refused = reply->numbers[0] == BN_REFUSED_SEED;
        return reply->numbers[0] == BN_REFUSED_USAGE ? bn_fail_usage(error, "%s", reply->words[0])
                                                     : bn_fail(error, "%s", reply->words[0]);
    }
    if (reply->verb != BN_PACKET_WELCOME)
        return bn_fail(error, "%s answered out of turn", daemon->title);
    daemon->welcomed = true;
    daemon->pid = reply->numbers[0];
    g_free(daemon->mount_point);
    daemon->mount_point = g_strdup(reply->words[0]);
    if (parked->fds[0] >= 0 && (daemon->clone = bn_parked_clone(parked)) < 0)
        return bn_fail_errno(error, daemon->clone, "cannot get at the mount of %s", daemon->title);
    return true;
}

bool bn_daemon_await(BnDaemon *daemon, GError **error)
{
    for (gint64 end = deadline(); !daemon->welcomed;) {
        g_auto(BnPacket) reply = {0};
        BnParked parked = BN_NOT_PARKED;
        int result = receive(daemon, &reply, parked.fds);

        if (daemon->service.home && daemon->child && bn_await_child(daemon->child, end, NULL))
            daemon->child = 0;
        if (result == 0) {
            bool taken = take_welcome(daemon, &reply, &parked, error);
            bn_parked_clear(&parked);
            return taken;
        }
        if (result == -ETIMEDOUT)
            return fail_silent(daemon, error);
        if (result != -ECONNRESET || daemon->started || g_get_monotonic_time() > end)
            return bn_fail(error, "%s died before it mounted", daemon->title);
        /* We met one at its end. */
        bn_close(&daemon->connection);
        if (!reach(daemon, error))
            return false;
    }
    return true;
}

bool bn_daemons_introduce(BnDaemon *const *daemons, size_t count, pid_t first, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        bn_close(&daemons[i]->clone);
        bn_packet_send(daemons[i]->connection, &(BnPacket){BN_PACKET_BUILT, {first}, NULL}, NULL);
    }
    for (size_t i = 0; i < count; i++) {
        g_auto(BnPacket) reply = {0};
        int result = receive(daemons[i], &reply, NULL);

        if (result == -ETIMEDOUT)
            return fail_silent(daemons[i], error);
        if (result < 0 || reply.verb != BN_PACKET_DONE)
            return bn_fail(error, "%s ended", daemons[i]->title);
    }
    return true;
}

static void leave(BnDaemon *daemon, BnPacket request, int held)
{
    if (!daemon->leaving && daemon->connection >= 0)
        bn_packet_send(daemon->connection, &request, (int[]){held, -1});
    daemon->leaving = true;
}

void bn_daemons_leave(BnDaemon *view, BnDaemon *home, unsigned seconds)
{
    leave(home, (BnPacket){.verb = seconds ? BN_PACKET_HOLD : BN_PACKET_LEAVE}, -1);
    leave(view, (BnPacket){BN_PACKET_LEAVE, {(int)seconds}, NULL}, seconds ? home->connection : -1);
}

/* Returns the signal that killed it, if we can know. */
static int await_end(BnDaemon *daemon)
{
    g_auto(BnPacket) done = {0};
    int status = 0;

    if (receive(daemon, &done, NULL) == -ECONNRESET && daemon->child)
        bn_await_child(daemon->child, deadline(), &status);
    daemon->child = 0;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

bool bn_daemon_finish(BnDaemon *daemon, BnClosing *closing, GError **error)
{
    g_auto(BnPacket) reply = {0};
    int fds[BN_SOCKET_MAX_FDS] = {-1, -1};
    int result;

    if (daemon->connection < 0)
        return true;
    leave(daemon, (BnPacket){.verb = BN_PACKET_LEAVE}, -1);
    while ((result = receive(daemon, &reply, fds)) == 0) {
        bn_autofd int first = fds[0];

        bn_close(&fds[1]);
        if (reply.verb == BN_PACKET_FAREWELL && closing && first >= 0)
            bn_clues_import(bn_closing_clues(closing), first);
        if (reply.verb == BN_PACKET_FAREWELL)
            break;
        bn_packet_clear(&reply);
    }
    if (result == -ETIMEDOUT) {
        g_autoptr(GError) silence = NULL;
        fail_silent(daemon, &silence);
        bn_say("%s", silence->message);
        return true;
    }
    if (result == 0 && reply.words[0] && closing) {
        bn_write_all(STDERR_FILENO, reply.words[0], strlen(reply.words[0]));
        bn_closing_import(closing, reply.words + 1);
    }

    int killed_by = result < 0 || reply.numbers[0] ? await_end(daemon) : 0;
    bn_close(&daemon->connection);
    if (result == 0 && !killed_by)
        return true;
    if (daemon->mount_point)
        bn_mounts_clear_if_dead(daemon->mount_point);
    return bn_fail(error, "%s died%s%s", daemon->title, killed_by ? ": " : "",
                   killed_by ? g_strsignal(killed_by) : "");
}

void bn_daemon_free(BnDaemon *daemon)
{
    bn_daemon_finish(daemon, NULL, NULL);
    bn_close(&daemon->clone);
    g_strfreev(daemon->words);
    g_free(daemon->mount_point);
    g_free(daemon->name);
    g_free(daemon);
}

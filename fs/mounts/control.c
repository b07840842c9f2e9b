#include "fs/mounts/control.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/parking.h"
#include "fs/host/process.h"
#include "fs/host/removal.h"
#include "fs/host/waiter.h"
#include "fs/mounts/mounts.h"
#include "fs/mounts/packet.h"

enum {
    /* Most commands have ended by then, and are spared the cost. */
    PARK_AFTER = 100 * G_TIME_SPAN_MILLISECOND,
    MOST_SAID = 4096,
    ACCEPT_PAUSE = 10 * G_TIME_SPAN_MILLISECOND,
};

enum {
    WAIT_STOP,
    WAIT_LISTENER,
    WAIT_REMOVAL,
    WAIT_PAUSE,
    WAIT_CLIENTS
};

typedef enum {
    STAGE_NEW,
    STAGE_BUILDING,
    STAGE_RUNNING,
    STAGE_HOLDING,
    STAGE_GONE,
} Stage;

typedef struct {
    const BnControlOps *ops;
    int fd;
    Stage stage;
    bool needs_point; /* it builds its sandbox by way of the mount point */
    void *run;
    off_t said_before; /* how much stderr held when it joined */
    BnClosing *closing;
} Client;

/* But for the roster, it is the thread's own while that runs. */
struct BnControl {
    BnControlSetup setup;
    BnRoster *roster;
    pthread_t thread;
    bool started;
    int stop_fd;

    GPtrArray *clients;
    BnParked parked;
    gint64 park_at; /* monotonic; 0 once it was tried */
    bool attached;
    gint64 stay_until;
    bool may_idle;
    int held;    /* for as long as we live */
    int removal; /* while idle: see bn_removal_check() */
};

/* The client whose sandbox this thread is concluding. */
static _Thread_local Client *concluded;

static void hear(void *member, const BnAuditRecord *record)
{
    Client *client = member;
    g_auto(BnWaiter) waiter = {0};
    BnAuditRecord seen = *record;

    /* The kernel stops at the first name that is missing; the caller knows the rest. */
    if (bn_record_is(record, BN_REASON_NOT_SHOWN)) {
        bn_waiter_read(record->pid, &waiter);
        seen.target = waiter.path;
        seen.command = waiter.command;
    }
    if (client->ops->hear)
        client->ops->hear(client->run, &seen, client->closing);
    else
        bn_closing_add(client->closing, &seen);
}

static void on_record(void *data, const BnAuditRecord *record)
{
    const BnControl *control = data;

    if (concluded)
        hear(concluded, record);
    else
        bn_roster_report(control->roster, record);
}

static void add_client(BnControl *control, int fd)
{
    Client *client = g_new(Client, 1);

    *client = (Client){.ops = control->setup.ops, .fd = fd, .closing = bn_closing_new()};
    g_ptr_array_add(control->clients, client);
}

static bool has_sandbox(const Client *client)
{
    return client->stage == STAGE_BUILDING || client->stage == STAGE_RUNNING;
}

static bool is_holding(const Client *client)
{
    return client->stage == STAGE_HOLDING;
}

static bool needs_point(const Client *client)
{
    return client->stage != STAGE_GONE && client->needs_point;
}

static int count_clients(const BnControl *control, bool (*counts)(const Client *client))
{
    int count = 0;

    for (guint i = 0; i < control->clients->len; i++)
        count += counts(control->clients->pdata[i]);
    return count;
}

static bool is_done(const BnControl *control)
{
    return !control->setup.of_mount &&
           count_clients(control, has_sandbox) + count_clients(control, is_holding) == 0 &&
           (!control->may_idle || g_get_monotonic_time() >= control->stay_until);
}

static void conclude(BnControl *control, Client *client)
{
    bn_roster_remove(control->roster, client);
    concluded = client;
    if (client->ops->conclude && !client->ops->conclude(control->setup.data, client->run))
        control->may_idle = false;
    concluded = NULL;
}

static void drop(BnControl *control, Client *client)
{
    if (has_sandbox(client))
        conclude(control, client);
    client->stage = STAGE_GONE;
}

static void refuse(BnControl *control, Client *client, const char *text)
{
    bn_packet_refuse(client->fd, BN_REFUSED_FAILED, text);
    drop(control, client);
}

static void on_join(BnControl *control, Client *client, char *const *words)
{
    const BnControlSetup *setup = &control->setup;
    g_autoptr(GError) error = NULL;

    if (client->ops->admit && !client->ops->admit(setup->data, words, &client->run, &error)) {
        refuse(control, client, error->message);
        return;
    }
    client->stage = STAGE_BUILDING;
    client->said_before = lseek(STDERR_FILENO, 0, SEEK_CUR);
    client->needs_point = control->parked.fds[0] < 0;
    BnPacket welcome = {
        BN_PACKET_WELCOME, {getpid()}, (char *[]){(char *)setup->mount_point, NULL}};
    if (bn_packet_send(client->fd, &welcome, control->parked.fds) < 0)
        drop(control, client);
}

static void send_farewell(const Client *client, bool ends)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) closing = bn_closing_export(client->closing);
    char said[MOST_SAID + 1] = "";
    G_GNUC_UNUSED ssize_t size = pread(STDERR_FILENO, said, MOST_SAID, client->said_before);

    g_strv_builder_add(words, said);
    g_strv_builder_addv(words, (const char **)closing);
    g_auto(BnPacket) farewell = {BN_PACKET_FAREWELL, {ends}, g_strv_builder_end(words)};
    bn_autofd int clues = bn_clues_export(bn_closing_clues(client->closing));
    bn_packet_send(client->fd, &farewell, (int[]){MAX(clues, -1), -1});
}

static void on_leave(BnControl *control, Client *client, int seconds, int *held)
{
    gint64 until = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;

    control->stay_until = MAX(control->stay_until, until);
    if (*held >= 0) {
        bn_close(&control->held);
        control->held = g_steal_fd(held);
    }
    drop(control, client);
    bool ends = is_done(control);
    if (ends)
        *control->setup.last = client->fd;
    send_farewell(client, ends);
}

static void on_status(BnControl *control, Client *client, bool stops)
{
    int runs = count_clients(control, has_sandbox);

    if (stops && runs == 0)
        control->may_idle = false;
    gint64 left = control->may_idle ? control->stay_until - g_get_monotonic_time() : 0;
    int seconds = (int)((MAX(left, 0) + G_TIME_SPAN_SECOND - 1) / G_TIME_SPAN_SECOND);
    bn_packet_send(client->fd, &(BnPacket){BN_PACKET_STATE, {getpid(), runs, seconds}, NULL}, NULL);
    drop(control, client);
}

static void on_checkpoint(BnControl *control, Client *client, const char *cause)
{
    const BnSettings *settings = bn_view_setup(*control->setup.view)->settings;

    if (settings->draft && !settings->read_only && !control->setup.recorder) {
        refuse(control, client, "it keeps no history, as its --history-size is 0");
        return;
    }
    /* After a failure the history has a gap, which whoever reads it is told of. */
    if (control->setup.recorder)
        bn_recorder_checkpoint(control->setup.recorder, cause);
    bn_view_catch_up(*control->setup.view);
    bn_packet_send(client->fd, &(BnPacket){.verb = BN_PACKET_DONE}, NULL);
    drop(control, client);
}

static void on_visit(BnControl *control, Client *client)
{
    const char *at = bn_view_setup(*control->setup.view)->view_at;

    client->stage = STAGE_HOLDING;
    client->needs_point = control->parked.fds[0] < 0;
    g_autofree char *view =
        bn_path_join(client->needs_point ? control->setup.mount_point : "/", at + 1);
    bn_packet_send(client->fd, &(BnPacket){BN_PACKET_WELCOME, {getpid()}, (char *[]){view, NULL}},
                   control->parked.fds);
}

static void obey(BnControl *control, Client *client, const BnPacket *request, int *fd)
{
    BnPacketVerb verb = request->verb;

    if (verb == BN_PACKET_JOIN && client->stage == STAGE_NEW && !control->setup.of_mount) {
        on_join(control, client, request->words);
    } else if (verb == BN_PACKET_BUILT && client->stage == STAGE_BUILDING) {
        client->stage = STAGE_RUNNING;
        client->needs_point = false;
        bn_roster_add(control->roster, client, request->numbers[0]);
        bn_packet_send(client->fd, &(BnPacket){.verb = BN_PACKET_DONE}, NULL);
    } else if (verb == BN_PACKET_LEAVE && has_sandbox(client)) {
        on_leave(control, client, request->numbers[0], fd);
    } else if (verb == BN_PACKET_HOLD && has_sandbox(client)) {
        drop(control, client);
        client->stage = STAGE_HOLDING;
        client->needs_point = false;
        send_farewell(client, false);
    } else if ((verb == BN_PACKET_STATUS || verb == BN_PACKET_STOP) && client->stage == STAGE_NEW) {
        on_status(control, client, verb == BN_PACKET_STOP);
    } else if (verb == BN_PACKET_CHECKPOINT && client->stage == STAGE_NEW) {
        on_checkpoint(control, client, request->words[0]);
    } else if (verb == BN_PACKET_VISIT && client->stage == STAGE_NEW) {
        on_visit(control, client);
    } else {
        refuse(control, client, "that request is out of turn");
    }
}

static void attend_client(BnControl *control, Client *client)
{
    g_auto(BnPacket) request = {0};
    int fds[BN_SOCKET_MAX_FDS];
    int result = bn_packet_receive(client->fd, &request, fds);

    if (result == 0)
        obey(control, client, &request, &fds[0]);
    else if (result == -EPROTONOSUPPORT)
        refuse(control, client, "this daemon speaks another version: " BN_PROTOCOL);
    else if (result == -EMSGSIZE)
        refuse(control, client, "that request is too large");
    else if (result == -EBADMSG)
        refuse(control, client, "that request is malformed");
    else if (result != -EAGAIN)
        drop(control, client);
    bn_close(&fds[0]);
    bn_close(&fds[1]);
}

/* The socket's path is hidden from sandboxes; this is for a container that was given it. */
static bool is_trusted(int fd)
{
    struct ucred peer;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != geteuid() || peer.pid <= 0)
        return false;
    for (const char *const *kind = (const char *const[]){"mnt", "pid", NULL}; *kind; kind++) {
        ino_t theirs = bn_namespace_of(peer.pid, *kind);
        if (theirs == 0 || theirs != bn_namespace_of(0, *kind))
            return false;
    }
    return true;
}

static void accept_client(BnControl *control)
{
    bn_autofd int fd = accept4(control->setup.listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (fd < 0)
        g_usleep(ACCEPT_PAUSE);
    else if (is_trusted(fd))
        add_client(control, g_steal_fd(&fd));
    else
        bn_packet_refuse(fd, BN_REFUSED_FAILED,
                         "the daemon hears only its own user, outside every sandbox and container");
}

static void client_free(void *data)
{
    Client *client = data;

    bn_closing_free(client->closing);
    g_free(client);
}

static void close_gone(BnControl *control)
{
    for (guint i = control->clients->len; i-- > 0;) {
        Client *client = control->clients->pdata[i];

        if (client->stage == STAGE_GONE) {
            bn_close(&client->fd);
            g_ptr_array_remove_index(control->clients, i);
        }
    }
}

/* A mount that cannot be parked stays at its point, in the user's own runtime directory. */
static void leave_host(BnControl *control)
{
    if (control->park_at && g_get_monotonic_time() >= control->park_at) {
        control->park_at = 0;
        bn_park(control->setup.mount_point, &control->parked);
    }
    if (control->attached && control->parked.fds[0] >= 0 &&
        count_clients(control, needs_point) == 0) {
        control->attached = false;
        bn_mounts_detach(control->setup.mount_point, true, NULL);
    }
}

static void watch_workspace(BnControl *control, bool stirred)
{
    const char *workspace = control->setup.workspace;

    if (!workspace || count_clients(control, has_sandbox) > 0 ||
        (control->removal >= 0 && !stirred))
        return;
    if (bn_removal_check(&control->removal, workspace, &control->setup.workspace_id))
        control->may_idle = false;
}

static int time_to_sleep(const BnControl *control)
{
    gint64 now = g_get_monotonic_time();
    gint64 wake = control->park_at ? control->park_at : G_MAXINT64;

    if (control->stay_until > now || is_done(control))
        wake = MIN(wake, control->stay_until);
    return wake == G_MAXINT64 ? -1 : (int)CLAMP((wake - now) / 1000 + 1, 0, G_MAXINT);
}

/* Returns false when the daemon is to end. */
static bool attend(BnControl *control, int timeout)
{
    guint count = control->clients->len;
    g_autofree struct pollfd *sources = g_new(struct pollfd, WAIT_CLIENTS + count);
    bool idle = count_clients(control, has_sandbox) == 0;
    BnRecorder *recorder = control->setup.recorder;

    sources[WAIT_STOP] = (struct pollfd){control->stop_fd, POLLIN, 0};
    sources[WAIT_LISTENER] = (struct pollfd){control->setup.listener, POLLIN, 0};
    sources[WAIT_REMOVAL] = (struct pollfd){idle ? control->removal : -1, POLLIN, 0};
    sources[WAIT_PAUSE] = (struct pollfd){recorder ? bn_recorder_timer(recorder) : -1, POLLIN, 0};
    for (guint i = 0; i < count; i++)
        sources[WAIT_CLIENTS + i] =
            (struct pollfd){((Client *)control->clients->pdata[i])->fd, POLLIN, 0};
    poll(sources, WAIT_CLIENTS + count, timeout);
    if (sources[WAIT_STOP].revents)
        return false;
    if (sources[WAIT_PAUSE].revents)
        bn_recorder_tick(recorder);

    for (guint i = 0; i < count; i++) {
        if (!sources[WAIT_CLIENTS + i].revents)
            continue;
        attend_client(control, control->clients->pdata[i]);
        /* It may have been told that we end, so no later one may join. */
        if (is_done(control))
            return false;
    }
    watch_workspace(control, sources[WAIT_REMOVAL].revents);
    if (is_done(control))
        return false;
    close_gone(control);
    if (sources[WAIT_LISTENER].revents)
        accept_client(control);
    leave_host(control);
    return true;
}

static void *run(void *data)
{
    BnControl *control = data;

    for (int timeout = -1; attend(control, timeout);)
        timeout = time_to_sleep(control);
    for (guint i = 0; i < control->clients->len; i++) {
        Client *client = control->clients->pdata[i];
        bool was_running = has_sandbox(client);

        drop(control, client);
        if (was_running)
            send_farewell(client, true);
    }
    if (!control->setup.of_mount)
        kill(getpid(), SIGTERM);
    return NULL;
}

BnControl *bn_control_new(const BnControlSetup *setup)
{
    bn_autofd int stop_fd = eventfd(0, EFD_CLOEXEC);
    BnRoster *roster = stop_fd < 0 ? NULL : bn_roster_new(hear);
    if (!roster)
        return NULL;

    BnControl *control = g_new(BnControl, 1);
    *control = (BnControl){
        .setup = *setup,
        .roster = roster,
        .stop_fd = g_steal_fd(&stop_fd),
        .clients = g_ptr_array_new_with_free_func(client_free),
        .parked = BN_NOT_PARKED,
        .park_at = setup->of_mount ? 0 : g_get_monotonic_time() + PARK_AFTER,
        .attached = true,
        .may_idle = true,
        .held = -1,
        .removal = -1,
    };
    if (setup->of_mount)
        return control;
    add_client(control, setup->first);
    bn_audit_listen(setup->audit, on_record, control);
    return control;
}

int bn_control_start(BnControl *control)
{
    bn_autofd int said = memfd_create("stderr", MFD_CLOEXEC);

    if (said < 0 || (!control->setup.of_mount && dup2(said, STDERR_FILENO) < 0))
        return bn_errno();
    int result = -pthread_create(&control->thread, NULL, run, control);
    control->started = result == 0;
    return result;
}

void bn_control_stop(BnControl *control)
{
    bn_roster_close(control->roster);
    eventfd_write(control->stop_fd, 1);
    if (control->started)
        pthread_join(control->thread, NULL);
    control->started = false;
}

void bn_control_free(BnControl *control)
{
    bn_audit_listen(control->setup.audit, NULL, NULL);
    /* The daemon that we held up may end now, and whoever waits for us waits for it too. */
    if (control->held >= 0 && shutdown(control->held, SHUT_WR) == 0)
        bn_await_readable(control->held, g_get_monotonic_time() + G_TIME_SPAN_SECOND);
    bn_close(&control->held);
    bn_close(&control->removal);
    bn_close(&control->stop_fd);
    g_ptr_array_unref(control->clients);
    bn_roster_free(control->roster);
    g_free(control);
}

BnRoster *bn_control_roster(const BnControl *control)
{
    return control->roster;
}

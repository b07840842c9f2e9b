#include "fs/sandbox/daemon.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "fs/base/error.h"
#include "fs/mounts/mounts.h"
#include "fs/mounts/serve.h"
#include "fs/sandbox/grafts.h"
#include "fs/sandbox/streams.h"

/* A report is one packet: one of these, then text. */
typedef enum {
    REPORT_NONE,
    REPORT_MOUNTING, /* the mount point, so that it can be cleared whatever happens next */
    REPORT_MOUNTED,
    REPORT_FAILED,
    REPORT_WRONG_CALL,
    REPORT_SEED_REFUSED,
    REPORT_CLOSING,
} Report;

enum {
    MAX_REPORT = 1 << 15
};

typedef struct {
    const BnWorkspace *workspace;
    const BnSettings *settings;
    int news;
} Task;

static void report(const Task *task, Report kind, const char *text)
{
    g_autofree char *packet = g_strdup_printf("%c%.*s", kind, MAX_REPORT - 1, text);

    send(task->news, packet, strlen(packet), MSG_NOSIGNAL);
}

static Report receive(const BnDaemon *daemon, char **text)
{
    g_autofree char *packet = g_malloc(MAX_REPORT);
    ssize_t size = TEMP_FAILURE_RETRY(recv(daemon->news, packet, MAX_REPORT, 0));

    if (size <= 0)
        return REPORT_NONE;
    g_free(*text);
    *text = g_strndup(packet + 1, (size_t)size - 1);
    return (Report)packet[0];
}

static bool serve_at(const Task *task, BnGrafts *grafts, const char *mount_point, GError **error)
{
    const BnSettings *settings = task->settings;
    const char *workspace = task->workspace->path;
    const BnMountInfo info = {
        .mount_point = (char *)mount_point,
        .workspace = (char *)workspace,
        .view = (char *)workspace,
        .draft = settings->draft,
        .read_only = settings->read_only,
        .cached_opens = settings->opens == BN_OPENS_CACHED,
        .sandbox = true,
    };
    const BnViewSetup setup = {
        .tree = grafts->tree,
        .settings = settings,
        .audit = grafts->audit,
        .mount_point = mount_point,
        .workspace = workspace,
        .view_at = workspace,
        .sandboxed = true,
    };

    bn_autofd int record = bn_mounts_register(&info, error);
    g_autoptr(BnView) view = record < 0 ? NULL : bn_serve_mount(&setup, error);
    if (!view)
        return false;
    report(task, REPORT_MOUNTED, "");
    return bn_serve(view, error);
}

static bool serve(const Task *task, const BnMap *map, bool *seed_refused, GError **error)
{
    g_autoptr(BnGrafts) grafts =
        bn_grafts_new(task->workspace, task->settings, map, seed_refused, error);

    if (!grafts)
        return false;
    /* From here on there is something to clear away, so the signal waits for bn_serve(). */
    bn_serve_hold_signals();
    g_autofree char *mount_point = bn_mounts_make_point(task->workspace, error);
    if (!mount_point)
        return false;
    report(task, REPORT_MOUNTING, mount_point);
    if (!serve_at(task, grafts, mount_point, error)) {
        bn_mounts_remove_point(mount_point);
        return false;
    }
    g_autofree char *closing = bn_grafts_conclude(grafts);
    if (closing)
        report(task, REPORT_CLOSING, closing);
    return true;
}

static _Noreturn void become_daemon(const Task *task, const BnMap *map, pid_t parent)
{
    GError *error = NULL;
    bool seed_refused = false;
    sigset_t none;

    setsid();
    (void)signal(SIGTERM, SIG_DFL);
    (void)signal(SIGPIPE, SIG_IGN);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    bn_stream_let_go(STDIN_FILENO);
    bn_stream_let_go(STDOUT_FILENO);
    bn_serve_reserve_descriptors();
    if (serve(task, map, &seed_refused, &error))
        _exit(EXIT_SUCCESS);
    if (seed_refused)
        report(task, REPORT_SEED_REFUSED, error->message);
    else
        report(task, error->code == BN_ERROR_USAGE ? REPORT_WRONG_CALL : REPORT_FAILED,
               error->message);
    _exit(EXIT_FAILURE);
}

BnDaemon *bn_daemon_start(const BnWorkspace *workspace, const BnSettings *settings,
                          const BnMap *map, GError **error)
{
    pid_t parent = getpid();
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        bn_fail_errno(error, bn_errno(), "cannot make a socket for the daemon");
        return NULL;
    }
    bn_autofd int near = ends[0];
    bn_autofd int far = ends[1];
    pid_t pid = fork();
    if (pid < 0) {
        bn_fail_errno(error, bn_errno(), "cannot start the daemon");
        return NULL;
    }
    if (pid == 0) {
        bn_close(&near);
        become_daemon(&(Task){workspace, settings, far}, map, parent);
    }
    BnDaemon *daemon = g_new(BnDaemon, 1);
    *daemon = (BnDaemon){.pid = pid, .news = g_steal_fd(&near)};
    return daemon;
}

bool bn_daemon_await(BnDaemon *daemon, GError **error)
{
    g_autofree char *text = NULL;
    Report kind = receive(daemon, &text);

    if (kind == REPORT_MOUNTING) {
        daemon->mount_point = g_steal_pointer(&text);
        kind = receive(daemon, &text);
    }
    daemon->seed_refused = kind == REPORT_SEED_REFUSED;
    if (kind == REPORT_MOUNTED)
        return true;
    if (kind == REPORT_WRONG_CALL)
        return bn_fail_usage(error, "%s", text);
    return bn_fail(error, "%s", kind == REPORT_NONE ? "the daemon died before it mounted" : text);
}

bool bn_daemon_detach(BnDaemon *daemon, GError **error)
{
    g_autofree char *mount_point = g_steal_pointer(&daemon->mount_point);

    return !mount_point || bn_mounts_detach(mount_point, true, error);
}

char *bn_daemon_finish(BnDaemon *daemon)
{
    g_autofree char *text = NULL;
    char *closing = NULL;
    int status = 0;

    if (daemon->pid <= 0)
        return NULL;
    /* A copy of the mount in somebody's new namespace would keep it serving. */
    kill(daemon->pid, SIGTERM);
    for (Report kind; (kind = receive(daemon, &text)) != REPORT_NONE;) {
        if (kind == REPORT_MOUNTING)
            daemon->mount_point = g_steal_pointer(&text);
        else if (kind == REPORT_CLOSING)
            closing = g_steal_pointer(&text);
        else if (kind == REPORT_FAILED && !daemon->mount_point)
            bn_say("%s", text);
    }
    waitpid(daemon->pid, &status, 0);
    daemon->pid = 0;
    daemon->killed_by = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (daemon->mount_point && daemon->killed_by) {
        bn_mounts_detach(daemon->mount_point, true, NULL);
        bn_mounts_remove_point(daemon->mount_point);
    }
    g_clear_pointer(&daemon->mount_point, g_free);
    return closing;
}

void bn_daemon_free(BnDaemon *daemon)
{
    g_free(bn_daemon_finish(daemon));
    bn_close(&daemon->news);
    g_free(daemon);
}

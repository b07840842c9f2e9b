#include "fs/sandbox/service.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "fs/base/error.h"
#include "fs/host/host.h"
#include "fs/host/process.h"
#include "fs/mounts/mounts.h"
#include "fs/mounts/packet.h"
#include "fs/mounts/serve.h"
#include "fs/sandbox/grafts.h"
#include "fs/sandbox/home.h"
#include "fs/sandbox/streams.h"

/* What to serve, but for the mount point. */
typedef struct {
    BnMountInfo info;
    BnViewSetup view;
    BnControlSetup control;
    BnView **mounted; /* is set for the calls of `control` */
} Task;

static void leave_directory(void)
{
    bn_autofd int top = bn_host_open("/", O_PATH | O_DIRECTORY, 0);
    G_GNUC_UNUSED int result = fchdir(top);
}

static bool serve_at(Task *task, char *mount_point, GError **error)
{
    task->view.mount_point = task->control.mount_point = task->info.mount_point = mount_point;
    task->control.audit = task->view.audit;
    task->control.view = task->mounted;
    task->view.witness = bn_serve_witness(task->control.recorder);
    task->info.sandbox = task->view.sandboxed = true;

    bn_autofd int record = bn_mounts_register(&task->info, error);
    if (record < 0)
        return false;
    g_autoptr(BnControl) control = bn_control_new(&task->control);
    if (!control)
        return bn_fail_errno(error, bn_errno(), "cannot serve the control socket");
    g_autoptr(BnView) view = *task->mounted = bn_serve_mount(&task->view, error);
    if (!view)
        return false;
    leave_directory();
    return bn_serve(view, control, error);
}

static bool serve(Task *task, BnServiceSocket *socket, GError **error)
{
    /* From here on there is something to clear away, and others may have come to use it. */
    prctl(PR_SET_PDEATHSIG, 0);
    bn_serve_hold_signals();
    g_autofree char *mount_point = bn_mounts_make_passing_point(error);
    if (!mount_point)
        return false;

    BnPacket mounting = {BN_PACKET_MOUNTING, .words = (char *[]){mount_point, NULL}};
    bn_packet_send(socket->first, &mounting, NULL);
    task->control.listener = socket->listener;
    task->control.first = socket->first;
    task->control.last = &socket->last;
    bool served = serve_at(task, mount_point, error);
    bn_mounts_remove_point(mount_point);
    return served;
}

static bool serve_view(const BnService *service, BnServiceSocket *socket, bool *seed_refused,
                       GError **error)
{
    const BnSettings *settings = service->settings;
    const char *workspace = service->workspace->path;
    BnStat root = {0};
    g_autoptr(BnGrafts) grafts =
        bn_grafts_new(service->workspace, settings, service->map, seed_refused, error);

    if (!grafts)
        return false;
    bn_handle_stat(bn_root_handle(service->workspace->root), &root);
    Task task = {
        .info = {.workspace = (char *)workspace,
                 .view = (char *)workspace,
                 .draft = settings->draft,
                 .read_only = settings->read_only,
                 .cached_opens = settings->opens == BN_OPENS_CACHED},
        .view = {.tree = grafts->tree,
                 .settings = settings,
                 .audit = grafts->audit,
                 .workspace = workspace,
                 .view_at = workspace},
        .control = {&bn_grafts_ops, grafts, .workspace = workspace, .workspace_id = root.id,
                    .recorder = grafts->backing.recording.recorder},
        .mounted = &grafts->view,
    };
    return serve(&task, socket, error);
}

static bool serve_home(const BnService *service, BnServiceSocket *socket, GError **error)
{
    g_autoptr(BnHome) home = bn_home_new(service->home, service->settings, error);

    if (!home)
        return false;
    g_unsetenv("BENEATH_STATS");
    Task task = {
        .info = {.workspace = "", .view = "", .read_only = true},
        .view = {.tree = home->tree,
                 .settings = &home->settings,
                 .audit = home->audit,
                 .workspace = bn_root_path(service->home),
                 .view_at = BN_HOME_AT,
                 .private = true},
        .control = {.ops = &bn_home_ops, .data = home},
        .mounted = &home->view,
    };
    return serve(&task, socket, error);
}

void bn_service_run(const BnService *service, BnServiceSocket *socket, pid_t parent)
{
    const BnRoot *root = service->home ? service->home : service->workspace->root;
    const int kept[] = {socket->listener, socket->first, bn_root_handle(socket->dir).fd,
                        bn_root_handle(root).fd};
    GError *error = NULL;
    bool seed_refused = false;
    sigset_t none;

    setsid();
    (void)signal(SIGTERM, SIG_DFL);
    (void)signal(SIGPIPE, SIG_IGN);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (parent && (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent))
        _exit(EXIT_FAILURE);
    bn_close_all_but(kept, G_N_ELEMENTS(kept));
    bn_stream_let_go(STDIN_FILENO);
    bn_stream_let_go(STDOUT_FILENO);
    /* Whoever connects is told who listened last. */
    listen(socket->listener, SOMAXCONN);
    bn_serve_reserve_descriptors();

    bool served = service->home ? serve_home(service, socket, &error)
                                : serve_view(service, socket, &seed_refused, &error);
    /* Only now that the draft is free may the next daemon start. */
    bn_root_remove(socket->dir, socket->name, false);
    if (!served)
        bn_packet_refuse(socket->first, seed_refused ? BN_REFUSED_SEED : (BnRefusal)error->code,
                         error->message);
    /*
     * As the process exits, the kernel drops the mount's inodes and the watches, which takes as
     * long as a `find`. Nobody need wait for that, so long as the workspace's disk can be
     * unmounted.
     */
    close(bn_root_handle(root).fd);
    bn_packet_send(socket->last, &(BnPacket){.verb = BN_PACKET_DONE}, NULL);
    _exit(served ? EXIT_SUCCESS : EXIT_FAILURE);
}

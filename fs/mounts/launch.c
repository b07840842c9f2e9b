#include "fs/mounts/launch.h"

#include <fcntl.h>
#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/gate/setup.h"
#include "fs/host/host.h"
#include "fs/log/location.h"
#include "fs/mounts/mounts.h"
#include "fs/mounts/serve.h"
#include "fs/mounts/sockets.h"

/* The daemon tells its parent one of these, and after a failure the message. */
#define MOUNTED "+"
#define FAILED "-"

enum {
    LONGEST_REPORT = 65536,
};

typedef struct {
    const BnLaunch *launch;
    BnBacking backing;
    char *mount_point;
    char *view_at; /* within the mount */
    char *view;
    BnMountSocket socket;
    int record_fd;
    int report_fd; /* to the parent; -1 in the foreground, and once it has been told */
} Mount;

static void mount_clear(Mount *mount)
{
    /* Whoever waits for the record to be free may then want the draft. */
    bn_mount_socket_clear(&mount->socket);
    bn_backing_clear(&mount->backing);
    bn_close(&mount->record_fd);
    bn_close(&mount->report_fd);
    g_free(mount->mount_point);
    g_free(mount->view_at);
    g_free(mount->view);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mount, mount_clear)

static bool place(Mount *mount, GError **error)
{
    const BnLaunch *launch = mount->launch;
    const char *workspace = launch->workspace->path;

    if (launch->mount_point) {
        mount->mount_point = g_strdup(launch->mount_point);
        mount->view_at = bn_path_join("/", launch->settings->guard ? bn_path_name(workspace) : "");
    } else {
        g_autoptr(GPtrArray) live = bn_mounts_list(error);
        if (live)
            mount->mount_point =
                bn_mounts_make_point(launch->workspace, launch->settings->draft, error);
        mount->view_at = g_strdup(workspace);
    }
    if (mount->mount_point)
        mount->view = bn_path_join(mount->mount_point, mount->view_at + 1);
    return mount->view != NULL;
}

/* Leaves the caller's terminal, pipes and directory, so that it holds none of them busy. */
static void report_mounted(Mount *mount)
{
    bn_autofd int null_fd = bn_host_open("/dev/null", O_RDWR, 0);
    bn_autofd int top_fd = bn_host_open("/", O_PATH | O_DIRECTORY, 0);

    for (int fd = STDIN_FILENO; null_fd >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(null_fd, fd);
    G_GNUC_UNUSED int result = fchdir(top_fd);
    bn_write_all(mount->report_fd, MOUNTED, strlen(MOUNTED));
    bn_close(&mount->report_fd);
}

static BnControl *listen_for_history(Mount *mount, BnAudit *audit, BnView *const *view,
                                     GError **error)
{
    static const BnControlOps none = {0};
    const BnLaunch *launch = mount->launch;

    if (!bn_mount_socket_listen(launch->workspace->path, launch->settings->draft, &mount->socket,
                                error))
        return NULL;
    BnControl *control = bn_control_new(
        &(BnControlSetup){&none, .listener = mount->socket.listener,
                          .mount_point = mount->mount_point, .audit = audit, .view = view,
                          .recorder = mount->backing.recording.recorder, .of_mount = true});
    if (!control)
        bn_fail_errno(error, bn_errno(), "cannot serve the control socket");
    return control;
}

static bool serve(Mount *mount, GError **error)
{
    const BnWorkspace *workspace = mount->launch->workspace;
    const BnSettings *settings = mount->launch->settings;
    BnRecorder *recorder = mount->backing.recording.recorder;
    g_autoptr(BnAudit) audit = bn_workspace_audit(workspace, settings, error);
    if (!audit)
        return false;

    BnMountInfo info = {
        .mount_point = mount->mount_point,
        .workspace = (char *)workspace->path,
        .view = mount->view,
        .draft = settings->draft,
        .read_only = settings->read_only,
        .cached_opens = settings->opens == BN_OPENS_CACHED,
    };
    mount->record_fd = bn_mounts_register(&info, error);
    if (mount->record_fd < 0)
        return false;

    bn_serve_reserve_descriptors();
    g_autoptr(BnGate) gate =
        bn_workspace_gate(workspace, (BnGateSetup){.store = bn_backing_served(&mount->backing),
                                                   .settings = settings,
                                                   .audit = audit,
                                                   .view_path = mount->view});
    g_autoptr(BnTree) tree = bn_tree_new();
    bn_tree_add_graft(tree, mount->view_at, gate, BN_GRAFT_WHOLE);
    BnViewSetup setup = {tree,
                         settings,
                         audit,
                         mount->mount_point,
                         workspace->path,
                         mount->view_at,
                         .witness = bn_serve_witness(recorder)};
    g_autoptr(BnView) view = NULL;
    g_autoptr(BnControl) control = NULL;
    bn_serve_hold_signals();
    if (((recorder || settings->draft) &&
         !(control = listen_for_history(mount, audit, &view, error))) ||
        !(view = bn_serve_mount(&setup, error)))
        return false;

    if (mount->report_fd >= 0)
        report_mounted(mount);
    else
        mount->launch->announce(mount->view);
    if (recorder)
        bn_recorder_begin_run(recorder);
    bool served = bn_serve(view, control, error);
    if (recorder)
        bn_serve_end_run(recorder);
    return served;
}

static bool serve_and_tidy(Mount *mount, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool served = serve(mount, &failure);

    if (served)
        return true;
    bn_mounts_remove_point(mount->mount_point);
    if (mount->report_fd >= 0) {
        g_autofree char *report = g_strconcat(FAILED, failure->message, NULL);
        bn_write_all(mount->report_fd, report, strlen(report));
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool await_daemon(const Mount *mount, int report_fd, GError **error)
{
    g_autoptr(GBytes) bytes = NULL;
    int result = bn_read_all(report_fd, LONGEST_REPORT, &bytes);
    const char *report = result == 0 ? g_bytes_get_data(bytes, NULL) : "";
    struct stat st;

    if (g_str_has_prefix(report, FAILED))
        return bn_fail(error, "%s", report + strlen(FAILED));
    result = g_str_equal(report, MOUNTED) ? bn_host_stat(mount->view, true, &st) : -ESRCH;
    if (result < 0) {
        bn_mounts_detach(mount->mount_point, true, NULL);
        return bn_fail_errno(error, result, "the daemon for %s did not start", mount->view);
    }
    mount->launch->announce(mount->view);
    return true;
}

bool bn_launch(const BnLaunch *launch, BnBacking backing, GError **error)
{
    g_auto(Mount) mount = {.launch = launch,
                           .backing = backing,
                           .socket.listener = -1,
                           .record_fd = -1,
                           .report_fd = -1};
    int ends[2];

    if (!place(&mount, error))
        return false;
    if (launch->settings->foreground)
        return serve_and_tidy(&mount, error);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return bn_fail_errno(error, bn_errno(), "cannot start the daemon");

    bn_autofd int from_daemon = ends[0];
    mount.report_fd = ends[1];
    pid_t daemon = fork();
    if (daemon < 0)
        return bn_fail_errno(error, bn_errno(), "cannot start the daemon");
    if (daemon == 0) {
        bn_close(&from_daemon);
        setsid();
        return serve_and_tidy(&mount, error);
    }
    bn_close(&mount.report_fd);
    return await_daemon(&mount, from_daemon, error);
}

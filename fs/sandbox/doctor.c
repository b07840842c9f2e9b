#include "fs/sandbox/doctor.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/gate/caller.h"
#include "fs/host/host.h"
#include "fs/host/limits.h"
#include "fs/host/spawn.h"
#include "fs/mounts/mounts.h"
#include "fs/policy/load.h"
#include "fs/sandbox/bubblewrap.h"
#include "fs/sandbox/daemon.h"
#include "fs/sandbox/remedy.h"
#include "fs/sandbox/sandbox.h"

enum {
    MAX_OUTPUT = 1 << 16,
    FEW_WATCHES = 65536,
    LANDLOCK_WITH_SCOPES = 6,
};

typedef struct {
    BnWorkspace *workspace; /* an empty one */
    BnSettings *settings;
} Bench;

/* Returns what it found, or NULL and an error. */
typedef char *(*Try)(const Bench *bench, GError **error);

/* Reads to the end what the child writes to the pipe, and returns whether it then succeeded. */
static bool collect(pid_t pid, int pipe_ends[2], char **output)
{
    g_autoptr(GBytes) bytes = NULL;
    int status = -1;

    bn_close(&pipe_ends[1]);
    bn_read_all(pipe_ends[0], MAX_OUTPUT, &bytes);
    bn_close(&pipe_ends[0]);
    if (pid > 0)
        waitpid(pid, &status, 0);
    const char *text = bytes ? g_bytes_get_data(bytes, NULL) : NULL;
    *output = g_strstrip(g_strdup(text ? text : ""));
    return status == 0;
}

/* argv[0] is filled in. Returns the output. */
static char *run_bubblewrap(const char **argv, GError **error)
{
    g_autoptr(BnMap) empty = bn_map_new();
    g_autofree char *program = bn_bubblewrap_find(empty, error);
    g_autofree char *output = NULL;
    int ends[2];

    if (!program)
        return NULL;
    if (pipe2(ends, O_CLOEXEC) < 0) {
        bn_fail_errno(error, bn_errno(), "cannot make a pipe");
        return NULL;
    }
    argv[0] = program;
    pid_t pid = bn_spawn((char *const *)argv, (int[]){-1, ends[1], ends[1]}, 3);
    if (collect(pid, ends, &output))
        return g_steal_pointer(&output);
    bn_fail_bubblewrap(error, program, output);
    return NULL;
}

static bool write_through(const Bench *bench, const char *mount_point, GError **error)
{
    g_autofree char *path = g_strconcat(mount_point, bench->workspace->path, "/mounted", NULL);
    bn_autofd int fd = bn_host_open(path, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    BnStat stat;
    int result = fd < 0 ? fd : bn_root_stat(bench->workspace->root, "mounted", &stat);

    return result == 0 || bn_fail_errno(error, result, "a mount was made, but does not work");
}

static char *try_fuse(const Bench *bench, GError **error)
{
    g_autoptr(BnMap) map = bn_map_new();

    if (!bn_mounts_possible(error))
        return NULL;
    bn_map_add(map, BN_PLACE_WORKSPACE, bench->workspace->path);
    g_autoptr(BnDaemon) daemon =
        bn_daemon_start(&(BnService){bench->workspace, bench->settings, map, NULL}, error);
    if (!daemon || !bn_daemon_await(daemon, error) ||
        !write_through(bench, daemon->mount_point, error) || !bn_daemon_finish(daemon, NULL, error))
        return NULL;
    return g_strdup("mounted, wrote a file and unmounted");
}

static char *try_bubblewrap(G_GNUC_UNUSED const Bench *bench, GError **error)
{
    return run_bubblewrap((const char *[]){NULL, "--version", NULL}, error);
}

static char *try_namespaces(G_GNUC_UNUSED const Bench *bench, GError **error)
{
    const char *user = geteuid() == 0 ? "--unshare-ipc" : "--unshare-user";
    const char *argv[] = {NULL,     user,    "--unshare-pid", "--bind", "/", "/",
                          "--proc", "/proc", "/bin/sh",       "-c",     ":", NULL};
    g_autofree char *output = run_bubblewrap(argv, error);

    if (!output)
        return NULL;
    return g_strdup(geteuid() == 0 ? "root needs none, and made the others" : "made one");
}

static char *try_openat2(G_GNUC_UNUSED const Bench *bench, GError **error)
{
    if (bn_root_has_openat2())
        return g_strdup("paths are resolved in one call");
    bn_fail(error, "not to be had, so paths are walked a name at a time: as safe, but slower. It "
                   "needs Linux 5.6, and no seccomp filter that blocks it.");
    return NULL;
}

static char *try_intent(G_GNUC_UNUSED const Bench *bench, GError **error)
{
    const char *remedy = NULL;

    if (bn_caller_readable(&remedy))
        return g_strdup("reading a link can be told from following it");
    bn_fail(error, "%s", remedy);
    return NULL;
}

static int hear_a_change(BnRoot *root)
{
    bn_autofd int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    char event[sizeof(struct inotify_event) + NAME_MAX + 1];
    int result = fd < 0 ? bn_errno() : bn_handle_watch(bn_root_handle(root), fd, IN_CREATE);

    if (result >= 0)
        result = bn_root_make_dirs(root, "watched", S_IRWXU);
    return result < 0 ? result : bn_check(read(fd, event, sizeof event));
}

static char *try_inotify(const Bench *bench, GError **error)
{
    gint64 watches = bn_sysctl("fs/inotify/max_user_watches");
    int result = hear_a_change(bench->workspace->root);

    if (result < 0)
        bn_fail(error,
                "%s, so views are slower and show the host's changes late. Raise the limits: sudo "
                "sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288",
                g_strerror(-result));
    else if (watches >= 0 && watches < FEW_WATCHES)
        bn_fail(error,
                "only %" G_GINT64_FORMAT " directories can be watched; beyond that a view is "
                "slower. Raise the limit: sudo sysctl fs.inotify.max_user_watches=524288",
                watches);
    else
        return g_strdup("heard a change");
    return NULL;
}

static char *try_landlock(G_GNUC_UNUSED const Bench *bench, GError **error)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

    if (version >= LANDLOCK_WITH_SCOPES)
        return g_strdup_printf("version %ld, which keeps `run` from abstract sockets", version);
    bn_fail(error,
            "%s, so under `run` the host's abstract sockets, such as X11's, can be reached. Use "
            "--no-network, or Linux 6.12 or later with landlock among its security modules.",
            version < 0 ? "missing" : "too old");
    return NULL;
}

static _Noreturn void become_sandbox(const Bench *bench, int output)
{
    char *command[] = {"/bin/sh", "-c", ": >inside && ! (: >../outside) 2>/dev/null", NULL};
    GError *error = NULL;
    BnRunResult outcome;

    setsid();
    bn_stream_let_go(STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    if (bn_sandbox_run(bench->workspace->path, bench->settings, command, &outcome, &error))
        _exit(outcome.status == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    bn_write_all(output, error->message, strlen(error->message));
    _exit(EXIT_FAILURE);
}

static char *try_sandbox(const Bench *bench, GError **error)
{
    g_autofree char *output = NULL;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0) {
        bn_fail_errno(error, bn_errno(), "cannot make a pipe");
        return NULL;
    }
    pid_t pid = fork();
    if (pid == 0)
        become_sandbox(bench, ends[1]);
    if (collect(pid, ends, &output))
        return g_strdup("a command wrote in its workspace, and could not beside it");
    bn_fail(error, "%s", *output ? g_strdelimit(output, "\n", ' ') : "the trial command failed");
    return NULL;
}

static void probe_free(void *data)
{
    BnProbe *probe = data;

    g_free(probe->finding);
    g_free(probe);
}

static GPtrArray *try_all(const Bench *bench)
{
    static const struct {
        const char *name;
        Try attempt;
        BnHealth without;
    } trials[] = {
        {"fuse", try_fuse, BN_HEALTH_BROKEN},
        {"bubblewrap", try_bubblewrap, BN_HEALTH_BROKEN},
        {"user-namespaces", try_namespaces, BN_HEALTH_BROKEN},
        {"openat2", try_openat2, BN_HEALTH_LIMITED},
        {"caller-intent", try_intent, BN_HEALTH_LIMITED},
        {"inotify", try_inotify, BN_HEALTH_LIMITED},
        {"landlock", try_landlock, BN_HEALTH_LIMITED},
        {"sandbox", try_sandbox, BN_HEALTH_BROKEN},
    };
    GPtrArray *probes = g_ptr_array_new_with_free_func(probe_free);

    for (size_t i = 0; i < G_N_ELEMENTS(trials); i++) {
        g_autoptr(GError) error = NULL;
        char *finding = trials[i].attempt(bench, &error);
        const char *shortage =
            !finding && trials[i].without == BN_HEALTH_BROKEN ? bn_limits_task_shortage() : NULL;
        BnProbe *probe = g_new(BnProbe, 1);

        *probe = (BnProbe){trials[i].name, finding ? BN_HEALTH_OK : trials[i].without,
                           finding ? finding : g_strdup(shortage ? shortage : error->message)};
        g_ptr_array_add(probes, probe);
    }
    return probes;
}

static GPtrArray *examine_in(const char *dir, GError **error)
{
    g_autofree char *path = bn_path_join(dir, "workspace");

    /* The trial's log and private home are not worth keeping. */
    g_setenv("XDG_STATE_HOME", dir, true);
    g_autoptr(BnSettings) settings =
        bn_settings_load(&(BnSources){.auto_opens = BN_OPENS_CACHED}, error);
    g_autoptr(BnWorkspace) workspace = settings ? bn_workspace_open(path, error) : NULL;
    return workspace ? try_all(&(Bench){workspace, settings}) : NULL;
}

GPtrArray *bn_doctor_examine(GError **error)
{
    g_autoptr(BnRoot) state = bn_host_state_root(error);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *name = g_strconcat("doctor-", unique, NULL);
    g_autofree char *workspace = bn_path_join(name, "workspace");

    if (!state)
        return NULL;
    (void)signal(SIGCHLD, SIG_DFL);
    g_autofree char *dir = bn_path_join(bn_root_path(state), name);
    int result = bn_root_make_dirs(state, workspace, S_IRWXU);
    GPtrArray *probes = result == 0 ? examine_in(dir, error) : NULL;
    if (result < 0)
        bn_fail_errno(error, result, "cannot make %s", dir);
    bn_root_remove_tree(state, name);
    return probes;
}

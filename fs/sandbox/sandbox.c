#include "fs/sandbox/sandbox.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "fs/base/error.h"
#include "fs/sandbox/bubblewrap.h"
#include "fs/sandbox/daemon.h"
#include "fs/sandbox/environment.h"
#include "fs/sandbox/network.h"
#include "fs/sandbox/plan.h"
#include "fs/sandbox/supervisor.h"

static bool supervise(BnBubblewrap *bubblewrap, BnDaemon *daemon, BnTerminal *terminal,
                      BnRunResult *outcome, GError **error)
{
    BnSupervisor supervisor = {
        .control = bn_bubblewrap_control(bubblewrap),
        .daemon = daemon->news,
        .terminal = terminal,
        .outcome = outcome,
    };

    if (!bn_supervisor_start(&supervisor, error))
        return false;
    outcome->started = true;
    bn_stream_let_go(STDIN_FILENO);
    bn_stream_let_go(STDOUT_FILENO);
    return bn_daemon_detach(daemon, error) && bn_supervisor_wait(&supervisor, error);
}

/* When this returns, the sandbox's processes are gone and the terminal is as it was. */
static bool run_on(BnDaemon *daemon, BnNetwork *network, BnBubblewrapSetup *setup,
                   BnRunResult *outcome, GError **error)
{
    g_autoptr(BnTerminal) terminal = bn_terminal_open(setup->streams);
    int master = -1;

    setup->terminal = terminal != NULL;
    g_autoptr(BnBubblewrap) bubblewrap = bn_bubblewrap_start(setup, error);
    if (!bubblewrap || !bn_daemon_await(daemon, error) ||
        !bn_bubblewrap_build(bubblewrap, daemon->mount_point, &master, error))
        return false;
    if (terminal)
        bn_terminal_attach(terminal, master);
    return bn_network_await(network, error) &&
           supervise(bubblewrap, daemon, terminal, outcome, error);
}

bool bn_sandbox_run(const char *named, const BnSettings *settings, char *const *command,
                    BnRunResult *outcome, GError **error)
{
    g_auto(BnStreams) streams = {0};

    *outcome = (BnRunResult){0};
    (void)signal(SIGCHLD, SIG_DFL);
    if (!bn_streams_inspect(&streams, error))
        return false;
    g_autoptr(BnWorkspace) workspace = bn_workspace_open(named, error);
    g_autoptr(BnMap) map = workspace ? bn_sandbox_plan(workspace, settings, error) : NULL;
    g_autoptr(BnDaemon) daemon = map ? bn_daemon_start(workspace, settings, map, error) : NULL;
    if (!daemon)
        return false;

    g_auto(GStrv) environment = bn_sandbox_environment(workspace, settings, map);
    g_autoptr(BnNetwork) network = bn_network_start(workspace, settings, map, &environment, error);
    if (!network)
        return false;
    BnBubblewrapSetup setup = {
        .workspace = workspace->path,
        .map = map,
        .streams = &streams,
        .command = command,
        .environment = environment,
        .network = bn_network_is_open(settings),
        .proxy = bn_network_init_socket(network),
    };
    bool ran = run_on(daemon, network, &setup, outcome, error);
    outcome->seed_refused = daemon->seed_refused;
    outcome->closing = bn_daemon_finish(daemon);
    bn_network_finish(network, &outcome->closing);
    /* The command may have ended first, and only because its files were gone. */
    if (ran && daemon->killed_by)
        return bn_fail(error, "the filesystem's daemon died: %s", g_strsignal(daemon->killed_by));
    return ran;
}

int bn_run_result_mirror(const BnRunResult *outcome)
{
    if (!WIFSIGNALED(outcome->status))
        return WEXITSTATUS(outcome->status);
    /* Our core would tell nothing about the command. */
    prctl(PR_SET_DUMPABLE, 0);
    bn_raise_with_default_action(WTERMSIG(outcome->status), outcome->typed);
    return 128 + WTERMSIG(outcome->status);
}

void bn_run_result_clear(BnRunResult *outcome)
{
    g_clear_pointer(&outcome->closing, g_free);
}

#include "fs/sandbox/sandbox.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "fs/base/error.h"
#include "fs/repo/outside.h"
#include "fs/sandbox/advice.h"
#include "fs/sandbox/bubblewrap.h"
#include "fs/sandbox/carry.h"
#include "fs/sandbox/copies.h"
#include "fs/sandbox/daemon.h"
#include "fs/sandbox/environment.h"
#include "fs/sandbox/home.h"
#include "fs/sandbox/network.h"
#include "fs/sandbox/plan.h"
#include "fs/sandbox/supervisor.h"

static bool supervise(BnBubblewrap *bubblewrap, BnDaemon *const *daemons, BnTerminal *terminal,
                      BnRunResult *outcome, GError **error)
{
    BnSupervisor supervisor = {
        .control = bn_bubblewrap_control(bubblewrap),
        .daemons = {daemons[BN_OF_VIEW]->connection, daemons[BN_OF_HOME]->connection},
        .terminal = terminal,
        .outcome = outcome,
    };

    if (!bn_daemons_introduce(daemons, BN_DAEMONS, bn_bubblewrap_first(bubblewrap), error) ||
        !bn_supervisor_start(&supervisor, error))
        return false;
    outcome->started = true;
    bn_stream_let_go(STDIN_FILENO);
    bn_stream_let_go(STDOUT_FILENO);
    return bn_supervisor_wait(&supervisor, error);
}

static bool await_daemons(BnDaemon *const *daemons, GError **error)
{
    return bn_daemon_await(daemons[BN_OF_VIEW], error) &&
           bn_daemon_await(daemons[BN_OF_HOME], error);
}

/* When this returns, the sandbox's processes are gone and the terminal is as it was. */
static bool run_on(BnNetwork *network, BnBubblewrapSetup *setup, GHashTable **copies,
                   BnRunResult *outcome, GError **error)
{
    BnDaemon *const *daemons = setup->daemons;

    /* bubblewrap loads while new daemons mount, but an older one must first hand its mount over. */
    if (!(daemons[BN_OF_VIEW]->started && daemons[BN_OF_HOME]->started) &&
        !await_daemons(daemons, error))
        return false;

    g_autoptr(BnTerminal) terminal = bn_terminal_open(setup->streams);
    int master = -1;

    setup->terminal = terminal != NULL;
    g_autoptr(BnBubblewrap) bubblewrap = bn_bubblewrap_start(setup, error);
    if (!bubblewrap || !await_daemons(daemons, error) ||
        !bn_bubblewrap_build(bubblewrap, &master, error))
        return false;
    *copies = bn_copies_open(setup->map, bn_bubblewrap_first(bubblewrap));
    if (terminal)
        bn_terminal_attach(terminal, master);
    return bn_network_await(network, error) &&
           supervise(bubblewrap, daemons, terminal, outcome, error);
}

/* Fails if a daemon died: the command may have ended first, only because its files were gone. */
static bool leave(BnDaemon *view, BnDaemon *home, unsigned seconds, BnClosing *closing,
                  GError **error)
{
    bn_daemons_leave(view, home, seconds);
    bool lived = bn_daemon_finish(view, closing, error);
    return bn_daemon_finish(home, closing, lived ? error : NULL) && lived;
}

/* Sets *directory to where the command is to start. */
static BnWorkspace *open_workspace(const char *named, const BnSettings *settings, char **directory,
                                   GError **error)
{
    g_autoptr(BnWorkspace) here = bn_workspace_open(named, error);
    g_autofree char *top = here && settings->top ? bn_outside_checkout_top(here->path) : NULL;

    *directory = here ? g_strdup(here->path) : NULL;
    return top && !g_str_equal(top, here->path) ? bn_workspace_open(top, error)
                                                : g_steal_pointer(&here);
}

bool bn_sandbox_run(const char *named, const BnSettings *settings, char *const *command,
                    BnRunResult *outcome, GError **error)
{
    g_auto(BnStreams) streams = {0};

    *outcome = (BnRunResult){0};
    (void)signal(SIGCHLD, SIG_DFL);
    if (!bn_streams_inspect(&streams, error))
        return false;
    g_autofree char *directory = NULL;
    g_autoptr(BnWorkspace) workspace = open_workspace(named, settings, &directory, error);
    g_autoptr(BnMap) map = workspace ? bn_sandbox_plan(workspace, settings, error) : NULL;
    g_autoptr(BnRoot) private = map ? bn_home_open(workspace, settings, error) : NULL;
    if (!private)
        return false;

    const BnAdviser adviser = {workspace, settings, map, private};
    bn_advise_at_start(&adviser, command[0]);
    g_auto(BnHandle) home_in_use = bn_carry_into(private, workspace, settings);
    g_autoptr(BnDaemon) view = bn_daemon_start(&(BnService){workspace, settings, map, NULL}, error);
    g_autoptr(BnDaemon) home =
        view ? bn_daemon_start(&(BnService){workspace, settings, map, private}, error) : NULL;
    if (!home)
        return false;

    g_auto(GStrv) environment = bn_sandbox_environment(workspace, directory, settings, map);
    g_autoptr(BnNetwork) network = bn_network_start(workspace, settings, map, &environment, error);
    if (!network)
        return false;
    BnBubblewrapSetup setup = {
        .directory = directory,
        .map = map,
        .daemons = {[BN_OF_VIEW] = view, [BN_OF_HOME] = home},
        .tmp_size = settings->tmp_size,
        .streams = &streams,
        .command = command,
        .environment = environment,
        .network = bn_network_is_open(settings),
        .proxy = bn_network_init_socket(network),
    };
    g_autoptr(GHashTable) copies = NULL;
    bool ran = run_on(network, &setup, &copies, outcome, error);
    if (copies)
        bn_copies_tell_losses(copies, map);
    unsigned seconds = ran && !settings->throwaway ? settings->keep_warm : 0;
    g_autoptr(BnClosing) closing = bn_closing_new();
    bool lived = leave(view, home, seconds, closing, ran ? error : NULL);
    outcome->seed_refused = view->seed_refused;
    outcome->closing = bn_closing_message(closing);
    bn_network_finish(network, &outcome->closing);
    outcome->advice = bn_advise_at_end(&adviser, bn_closing_clues(closing), outcome->status != 0);
    outcome->workspace = g_strdup(workspace->path);
    return ran && lived;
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
    g_clear_pointer(&outcome->advice, g_free);
    g_clear_pointer(&outcome->workspace, g_free);
}

#include "fs/host/process.h"
#include "fs/mounts/sockets.h"
#include "tools/cli/cli.h"
#include "tools/cli/current.h"

static gboolean all;

static const GOptionEntry options[] = {
    {"all", 0, 0, G_OPTION_ARG_NONE, &all, "End those of every workspace", NULL},
    G_OPTION_ENTRY_NULL,
};

static int stop_idle(const BnCall *call)
{
    g_autoptr(GError) error = NULL;
    int status = 0;

    if (all && call->workspace) {
        bn_fail_usage(&error, "--all means every workspace, so it cannot go with -C");
        return bn_cli_report(error);
    }
    g_autoptr(BnWorkspace) workspace =
        all ? NULL : bn_cli_current_workspace(call->workspace, &error);
    if (error)
        return bn_cli_report(error);

    g_autoptr(GArray) daemons = bn_daemons_stop(workspace ? workspace->path : NULL);
    for (guint i = 0; i < daemons->len; i++) {
        const BnDaemonState *daemon = &g_array_index(daemons, BnDaemonState, i);

        if (!daemon->answers) {
            bn_say("the daemon with pid %d " BN_NO_ANSWER, daemon->pid);
            status = BN_ERROR_FAILED;
        } else if (daemon->runs > 0) {
            bn_say("the daemon with pid %d is in use by a run, and goes on", daemon->pid);
        }
    }
    return status;
}

const BnVerb bn_verb_stop = {
    .name = "stop",
    .arguments = "",
    .summary = "End the idle daemons that --keep-warm left",
    .example = "beneath stop\n"
               "beneath stop --all",
    .takes = BN_TAKES_WORKSPACE,
    .options = options,
    .run = stop_idle,
};

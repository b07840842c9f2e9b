/* undo and sync, which take the same options. */
#include "tools/cli/outcome.h"

static struct {
    gboolean dry_run;
    gboolean verbose;
} given;

static const GOptionEntry options[] = {
    {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &given.dry_run, "Say what would happen, and do nothing",
     NULL},
    {"verbose", 'v', 0, G_OPTION_ARG_NONE, &given.verbose, "List every path", NULL},
    G_OPTION_ENTRY_NULL,
};

static int run(const BnCall *call, bool undo)
{
    const BnOutcomeCall what = {
        .undo = undo, .sync = !undo, .dry_run = given.dry_run, .verbose = given.verbose};
    g_autoptr(GError) error = NULL;
    g_autoptr(BnWorkspace) workspace = bn_workspace_open(call->workspace, &error);

    return workspace ? bn_outcome_run(call, workspace, &what) : bn_cli_report(error);
}

static int run_undo(const BnCall *call)
{
    return run(call, true);
}

static int run_sync(const BnCall *call)
{
    return run(call, false);
}

const BnVerb bn_verb_undo = {
    .name = "undo",
    .arguments = "DRAFT",
    .summary = "Take a draft's last apply back out of the workspace",
    .example = "beneath undo fix",
    .takes = BN_TAKES_CONFIG | BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .options = options,
    .min_args = 1,
    .max_args = 1,
    .run = run_undo,
};

const BnVerb bn_verb_sync = {
    .name = "sync",
    .arguments = "DRAFT",
    .summary = "Move a pinned draft onto the workspace as it is now",
    .example = "beneath sync fix",
    .takes = BN_TAKES_RULES | BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .options = options,
    .min_args = 1,
    .max_args = 1,
    .run = run_sync,
};

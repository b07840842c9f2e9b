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

static int run(const BnCall *call)
{
    const BnOutcomeCall what = {.sync = true, .dry_run = given.dry_run, .verbose = given.verbose};
    g_autoptr(GError) error = NULL;
    g_autoptr(BnWorkspace) workspace = bn_workspace_open(call->workspace, &error);

    return workspace ? bn_outcome_run(call, workspace, &what) : bn_cli_report(error);
}

const BnVerb bn_verb_sync = {
    .name = "sync",
    .arguments = "DRAFT",
    .summary = "Move a pinned draft onto the workspace as it is now",
    .example = "beneath sync fix",
    .takes = BN_TAKES_RULES | BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .options = options,
    .min_args = 1,
    .max_args = 1,
    .run = run,
};

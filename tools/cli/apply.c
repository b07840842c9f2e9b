#include "fs/draft/spelling.h"
#include "tools/cli/branch.h"

static struct {
    gboolean dry_run;
    gboolean force;
    gboolean merge;
    char *branch;
    gboolean verbose;
    char **allow;
} given;

static const GOptionEntry options[] = {
    {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &given.dry_run, "Say what would happen, and do nothing",
     NULL},
    {"force", 0, 0, G_OPTION_ARG_NONE, &given.force,
     "Take the draft's side in a conflict, but never of a ref", NULL},
    {"merge", 0, 0, G_OPTION_ARG_NONE, &given.merge,
     "Merge text that both sides changed, as a pinned draft does", NULL},
    {"as-branch", 0, 0, G_OPTION_ARG_FILENAME, &given.branch,
     "Make a git branch of the draft, and change nothing else", "NAME"},
    {"allow", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.allow,
     "Let through held changes that match", "PATTERN"},
    {"verbose", 'v', 0, G_OPTION_ARG_NONE, &given.verbose, "List every path", NULL},
    G_OPTION_ENTRY_NULL,
};

static int run(const BnCall *call)
{
    g_autoptr(BnRules) allow = bn_rules_new();
    g_autoptr(GError) error = NULL;

    for (char **pattern = given.allow; pattern && *pattern; pattern++) {
        if (!bn_rules_add(allow, *pattern, "--allow", &error)) {
            error->code = BN_ERROR_USAGE;
            return bn_cli_report(error);
        }
    }
    g_autoptr(BnWorkspace) workspace = bn_workspace_open(call->workspace, &error);
    g_auto(GStrv) paths = workspace ? bn_paths_in_view(workspace, call->argv + 1, &error) : NULL;
    for (size_t i = 0; paths && paths[i] && !error; i++)
        if (bn_path_in_repository(paths[i]))
            bn_fail_usage(
                &error,
                "%s is part of a repository, which is applied only as a whole. Name no paths.",
                call->argv[i + 1]);
    if (!paths || error)
        return bn_cli_report(error);

    const BnOutcomeCall what = {
        .dry_run = given.dry_run,
        .verbose = given.verbose,
        .choice.paths = *paths ? (const char *const *)paths : NULL,
        .choice.allow = allow,
        .choice.force = given.force,
        .choice.merge = given.merge,
    };
    if (given.branch && (*paths || given.force || given.merge)) {
        bn_fail_usage(&error,
                      "--as-branch takes the whole draft as it is, so it goes with no paths, "
                      "--force or --merge");
        return bn_cli_report(error);
    }
    if (given.branch)
        return bn_branch_run(call, workspace, &what, given.branch);
    return bn_outcome_run(call, workspace, &what);
}

const BnVerb bn_verb_apply = {
    .name = "apply",
    .arguments = "DRAFT [PATH...]",
    .summary = "Give a draft's changes to the workspace",
    .example = "beneath apply fix\n"
               "beneath apply --allow .vscode/settings.json fix\n"
               "beneath apply --as-branch fix fix\n"
               "beneath apply --dry-run fix src",
    .takes = BN_TAKES_RULES | BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .options = options,
    .min_args = 1,
    .max_args = -1,
    .run = run,
};

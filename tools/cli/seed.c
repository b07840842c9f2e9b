#include "fs/draft/seed/seed.h"
#include "fs/base/text.h"
#include "fs/draft/seed/list.h"
#include "fs/mounts/sockets.h"
#include "tools/cli/cli.h"

static bool seed(const BnCall *call, GError **error)
{
    const char *name = call->argv[0];
    const char *original = bn_seeds_fork_of(call->settings);

    if (!bn_draft_name_check(name, error))
        return false;
    if (!bn_seeds_asked(call->settings) && !call->settings->pin)
        return bn_fail_usage(error, "say what to seed, with --seed, --seed-config or --seed-from");

    g_autoptr(BnWorkspace) workspace = bn_workspace_open(call->workspace, error);
    if (!workspace)
        return false;

    BnSeedOutcome outcome;
    bn_daemons_give_way(workspace->path, name, NULL);
    g_autoptr(BnDraft) draft =
        bn_draft_open_seeded(workspace, name, call->settings, &outcome, error);
    if (!draft)
        return false;

    g_autofree char *size = g_format_size_full(outcome.bytes, G_FORMAT_SIZE_IEC_UNITS);
    if (original)
        bn_say("forked draft %s as %s", original, name);
    else if (bn_draft_is_new(draft) && bn_draft_is_pinned(draft))
        bn_say("pinned draft %s", name);
    if (outcome.files > 0 || (!original && bn_seeds_asked(call->settings)))
        bn_say("seeded draft %s with %" G_GUINT64_FORMAT " file%s (%s)", name, outcome.files,
               bn_plural(outcome.files), size);
    return true;
}

static int run(const BnCall *call)
{
    g_autoptr(GError) error = NULL;

    return seed(call, &error) ? 0 : bn_cli_report(error);
}

const BnVerb bn_verb_seed = {
    .name = "seed",
    .arguments = "DRAFT",
    .summary = "Copy files into a draft as its baseline, or fork a draft",
    .example = "beneath seed fix --seed ~/fixtures=tests/data\n"
               "beneath seed fix --pin\n"
               "beneath seed second-try --seed-from fix",
    .takes = BN_TAKES_RULES | BN_TAKES_SEEDS | BN_TAKES_WORKSPACE,
    .min_args = 1,
    .max_args = 1,
    .run = run,
};

#include "fs/base/error.h"
#include "fs/draft/apply/settle.h"
#include "fs/draft/catalog.h"
#include "fs/mounts/sockets.h"
#include "tools/cli/cli.h"

static struct {
    gboolean force;
} given;

static const GOptionEntry options[] = {
    {"force", 0, 0, G_OPTION_ARG_NONE, &given.force, "Drop it even if it is applied in part", NULL},
    G_OPTION_ENTRY_NULL,
};

/*
 * An apply or undo that was killed has left temporary files in the workspace, known to the draft
 * alone. If it got further, the draft may hold the only copy of a file that was on its way.
 */
static bool release_workspace(const BnWorkspace *workspace, const char *name, GError **error)
{
    g_autoptr(BnDraft) draft =
        workspace->root ? bn_draft_open(workspace, name, BN_DRAFT_WRITE, 0, NULL) : NULL;
    g_autoptr(BnReceipt) unfinished = NULL;
    g_autoptr(BnReceipt) last = NULL;

    if (!draft)
        return true;
    bn_draft_stand_on_host(draft, true);
    bn_draft_recover(draft, NULL);
    bn_receipt_open(draft, BN_RECEIPT_OPEN, false, &unfinished, NULL);
    bn_receipt_open(draft, BN_RECEIPT_DONE, false, &last, NULL);
    if (given.force || !(unfinished || (last && last->undoing)))
        return true;
    return bn_fail(error,
                   "an apply or undo of the draft %s stopped part of the way, so it may hold the "
                   "only copy of some files. Run apply or undo first, or give --force.",
                   name);
}

static int run(const BnCall *call)
{
    g_autoptr(GError) error = NULL;

    for (int i = 0; i < call->argc; i++) {
        if (!bn_draft_name_check(call->argv[i], &error))
            return bn_cli_report(error);
    }

    g_autoptr(BnWorkspace) workspace = bn_catalog_find(call->workspace, &error);
    if (!workspace)
        return bn_cli_report(error);

    /* A mistyped name may have been split in two, of which one is another draft's. */
    for (int i = 0; i < call->argc; i++) {
        bn_daemons_give_way(workspace->path, call->argv[i], NULL);
        if (bn_draft_check_idle(workspace, call->argv[i], &error) &&
            release_workspace(workspace, call->argv[i], &error))
            continue;
        if (call->argc > 1)
            bn_add_advice(&error, "No draft was dropped.");
        return bn_cli_report(error);
    }

    int status = 0;
    for (int i = 0; i < call->argc; i++) {
        if (!bn_draft_discard(workspace, call->argv[i], &error))
            status = bn_cli_report(error);
        g_clear_error(&error);
    }
    return status;
}

const BnVerb bn_verb_discard = {
    .name = "discard",
    .arguments = "DRAFT...",
    .summary = "Drop a draft, with all its changes",
    .example = "beneath discard fix",
    .takes = BN_TAKES_WORKSPACE,
    .options = options,
    .min_args = 1,
    .max_args = -1,
    .run = run,
};

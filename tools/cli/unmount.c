#include "fs/mounts/mounts.h"
#include "tools/cli/cli.h"

static gboolean lazy;

static const GOptionEntry options[] = {
    {"lazy", 0, 0, G_OPTION_ARG_NONE, &lazy,
     "Detach a busy view now; its daemon ends with its last user", NULL},
    G_OPTION_ENTRY_NULL,
};

static int unmount_view(const BnCall *call)
{
    g_autoptr(GError) error = NULL;

    return bn_mounts_end(call->argv[0], lazy, &error) ? 0 : bn_cli_report(error);
}

const BnVerb bn_verb_unmount = {
    .name = "unmount",
    .arguments = "VIEW",
    .summary = "End a mount, or clear a dead one",
    .example = "beneath unmount \"$view\"",
    .options = options,
    .min_args = 1,
    .max_args = 1,
    .run = unmount_view,
};

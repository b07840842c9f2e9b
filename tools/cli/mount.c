#include <stdio.h>

#include "fs/draft/seed/prepare.h"
#include "fs/gate/caller.h"
#include "fs/host/limits.h"
#include "fs/mounts/launch.h"
#include "fs/mounts/mounts.h"
#include "fs/mounts/sockets.h"
#include "tools/cli/cli.h"

static void print_view(const char *view)
{
    (void)printf("%s\n", view);
    (void)fflush(stdout);
}

static void say_what_is_not_covered(const BnSettings *settings, const char *mount_point)
{
    const char *remedy = NULL;

    if (mount_point && !settings->guard)
        bn_say("`..` above %s is not covered at a plain mount point; --guard, naming no mount "
               "point, or `beneath run` covers it.",
               mount_point);
    if (!bn_caller_readable(&remedy))
        bn_say("callers' intent cannot be read: %s. Until then even reading an outward link is "
               "refused, which stops git and jj where one is tracked%s.",
               remedy, settings->follow->len > 0 ? ", and --follow has no effect" : "");
}

static int mount_workspace(const BnCall *call)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *mount_point = NULL;
    bool seed_refused = false;

    g_autoptr(BnWorkspace) workspace = bn_workspace_open(call->argv[0], &error);
    if (!workspace || !bn_mounts_possible(&error))
        return bn_cli_report(error);
    if (call->argc > 1 && !(mount_point = bn_mounts_check_point(workspace, call->argv[1], &error)))
        return bn_cli_report(error);
    if (call->settings->draft)
        bn_daemons_give_way(workspace->path, call->settings->draft, NULL);
    BnBacking backing = bn_draft_prepare(workspace, call->settings, &seed_refused, &error);
    if (!backing.store)
        return bn_cli_report(error);

    say_what_is_not_covered(call->settings, mount_point);
    BnLaunch launch = {workspace, call->settings, mount_point, print_view};
    BnLimitHits before = bn_limits_hits();
    if (bn_launch(&launch, backing, &error))
        return 0;
    int status = bn_cli_report(error);
    bn_limits_explain_failure(before);
    return status;
}

const BnVerb bn_verb_mount = {
    .name = "mount",
    .arguments = "WORKSPACE [MOUNTPOINT]",
    .summary = "Mount a contained view of a workspace, and print its path",
    .example =
        "view=$(beneath mount ~/project)\ngit -C \"$view\" status\nbeneath unmount \"$view\"",
    .takes = BN_TAKES_RULES | BN_TAKES_DRAFT | BN_TAKES_SEEDS | BN_TAKES_MOUNT,
    .min_args = 1,
    .max_args = 2,
    .run = mount_workspace,
};

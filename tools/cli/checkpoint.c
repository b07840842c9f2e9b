#include <stdio.h>

#include "fs/mounts/sockets.h"
#include "tools/cli/story.h"

static struct {
    char *message;
} given;

static const GOptionEntry options[] = {
    {"message", 'm', 0, G_OPTION_ARG_STRING, &given.message, "Say what it is, for `history`",
     "TEXT"},
    G_OPTION_ENTRY_NULL,
};

/* A fork, or a draft that was written without a history, has changes that need a number. */
static bool adopt(BnStory *story, GError **error)
{
    BnStat stat;

    return !story->name || bn_root_stat(story->dir, BN_LOG_FILE, &stat) == 0 ||
           (bn_story_look(story, BN_DRAFT_READ, error) &&
            bn_history_adopt(bn_draft_dir(story->draft), story->present, error));
}

static int run(const BnCall *call)
{
    g_autoptr(GError) error = NULL;
    g_auto(BnStory) story = {0};
    uint64_t number = 0;

    if (!bn_story_open(call, false, &story, &error) ||
        !bn_daemons_checkpoint(story.workspace->path, story.name, "request", &error) ||
        !adopt(&story, &error))
        return bn_cli_report(error);
    bn_log_tidy(story.dir, BN_NO_LIMITS);
    if (!bn_history_label(story.dir, given.message, &number, &error))
        return bn_cli_report(error);
    if (number == 0 && !story.name)
        bn_say("nothing has been recorded in this workspace yet; `run` and `mount` do that with "
               "--record");
    (void)printf(call->json ? "{\"checkpoint\":%ju}\n" : "%ju\n", (uintmax_t)number);
    return 0;
}

const BnVerb bn_verb_checkpoint = {
    .name = "checkpoint",
    .arguments = "[DRAFT]",
    .summary = "Mark this moment, to rewind to, and print its number",
    .example = "beneath checkpoint fix -m 'the tests pass'",
    .takes = BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .options = options,
    .max_args = 1,
    .run = run,
};

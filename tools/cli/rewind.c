#include <stdio.h>
#include <sys/file.h>

#include "fs/base/json.h"
#include "fs/base/path.h"
#include "fs/base/text.h"
#include "fs/draft/history/release.h"
#include "fs/draft/history/restore.h"
#include "fs/draft/history/summary.h"
#include "fs/draft/spelling.h"
#include "fs/mounts/sockets.h"
#include "fs/repo/outside.h"
#include "tools/cli/diff-print.h"
#include "tools/cli/story.h"

#define MOST_LINES 40
#define TURN "turn"

static struct {
    char *to;
    gboolean dry_run;
    gboolean partial;
    gboolean verbose;
} given;

static const GOptionEntry options[] = {
    {"to", 0, 0, G_OPTION_ARG_STRING, &given.to, "The checkpoint to go to; 0 is the start", "N"},
    {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &given.dry_run, "Say what would happen, and do nothing",
     NULL},
    {"partial", 0, 0, G_OPTION_ARG_NONE, &given.partial,
     "Bring back what can be, and leave the rest", NULL},
    {"verbose", 'v', 0, G_OPTION_ARG_NONE, &given.verbose, "List every path", NULL},
    G_OPTION_ENTRY_NULL,
};

typedef struct {
    BnStory story;
    GStrv paths;
    BnHandle turn;
    BnVisiting visit; /* to the daemon that has the draft, if one has */
    BnRewindPlan *plan;
    uint64_t left; /* the checkpoint that we come from */
    uint64_t made;
    bool done;
} Rewind;

static void rewind_clear(Rewind *rewind)
{
    g_clear_pointer(&rewind->plan, bn_rewind_plan_free);
    bn_visiting_clear(&rewind->visit);
    bn_story_clear(&rewind->story);
    bn_handle_close(&rewind->turn);
    g_strfreev(rewind->paths);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rewind, rewind_clear)

static bool take_turn(Rewind *rewind, GError **error)
{
    BnRoot *dir = rewind->story.dir;
    int result = bn_root_make(dir, TURN, &(BnMake){.mode = S_IFREG | S_IRUSR}, NULL, NULL);

    if (result == 0 || result == -EEXIST)
        result = bn_root_open(dir, TURN, BN_OPEN_READ, &rewind->turn, NULL);
    if (result == 0)
        result = bn_check(flock(rewind->turn.fd, LOCK_EX));
    return result == 0 || bn_history_fail(error, result, dir);
}

static bool checkpoint(const Rewind *rewind, const char *cause, GError **error)
{
    return bn_daemons_checkpoint(rewind->story.workspace->path, rewind->story.name, cause, error);
}

/* A draft that is in use is changed through its mount, where its programs see that at once. */
static bool look(Rewind *rewind, GError **error)
{
    BnStory *story = &rewind->story;

    if (!checkpoint(rewind, "request", error))
        return false;
    if (given.dry_run || !story->name)
        return bn_story_look(story, BN_DRAFT_READ, error);
    bn_daemons_give_way(story->workspace->path, story->name, NULL);
    if (!bn_daemon_visit(story->workspace->path, story->name, &rewind->visit, error))
        return false;
    if (rewind->visit.view)
        return bn_story_look(story, BN_DRAFT_READ, error);
    return bn_story_look(story, BN_DRAFT_WRITE | BN_DRAFT_SERVE, error) &&
           bn_history_adopt(bn_draft_dir(story->draft), story->present, error);
}

/* What it replaces is kept whatever the limits, so that it can always be taken back. */
static bool restore_here(const Rewind *rewind, GError **error)
{
    const BnStory *story = &rewind->story;
    g_auto(BnRecording) recording = bn_recording_begin(story->present, story->dir, BN_NO_LIMITS, 0);

    if (story->draft)
        bn_rewind_log_notes(rewind->plan, recording.recorder);
    bool done = bn_rewind_restore(rewind->plan, recording.store,
                                  given.partial ? NULL : recording.recorder, error) &&
                (!story->draft || bn_rewind_restore_notes(rewind->plan, story->present, error));
    if (done && story->draft)
        bn_rewind_release(rewind->plan, story->present, recording.recorder);
    bn_recorder_checkpoint(recording.recorder, "rewind");
    return done;
}

static bool restore_in_view(const Rewind *rewind, GError **error)
{
    g_autoptr(BnStore) view = bn_direct_store_new(rewind->visit.view);

    return bn_rewind_restore(rewind->plan, view, NULL, error);
}

/* A view's daemon keeps what a rewind replaces only within its own limits. */
static void warn_if_final(const Rewind *rewind)
{
    g_autoptr(BnTimeline) timeline = bn_timeline_read(rewind->story.dir, rewind->story.name, NULL);
    g_autofree unsigned *missing = timeline ? bn_timeline_count_missing(timeline) : NULL;
    guint at = timeline ? timeline->checkpoints->len : 0;

    while (at > 0 && ((BnCheckpoint *)timeline->checkpoints->pdata[at - 1])->number > rewind->left)
        at--;
    if (!timeline || timeline->gap > rewind->left || missing[at])
        bn_say(
            "not all that this rewind replaced could be kept, so checkpoint %ju is no longer whole",
            (uintmax_t)rewind->left);
}

static bool carry_out(Rewind *rewind, GError **error)
{
    g_autofree char *paths = g_strjoinv(" ", rewind->story.paths);
    g_autofree char *message =
        g_strdup_printf("rewind to %s%s%s", given.to, *paths ? " of " : "", paths);
    g_autoptr(GError) failure = NULL;

    rewind->done = (rewind->visit.view ? restore_in_view : restore_here)(rewind, error);
    /* Whatever was done, it is a checkpoint, and the other views hear of it. */
    if (!checkpoint(rewind, "rewind", &failure) ||
        !bn_history_label(rewind->story.dir, NULL, &rewind->made, &failure) ||
        (rewind->done && rewind->made > rewind->left &&
         !bn_history_label(rewind->story.dir, message, &rewind->made, &failure)))
        bn_say("%s", failure->message);
    if (rewind->done && (rewind->visit.view || given.partial))
        warn_if_final(rewind);
    return rewind->done;
}

static void print_steps(const BnRewindPlan *plan, bool stuck)
{
    unsigned count = 0;

    for (guint i = 0; i < plan->steps->len; i++) {
        const BnRewindStep *step = plan->steps->pdata[i];
        uint64_t now = step->entry->now.mode;
        uint64_t wanted = step->wanted.state.mode;
        bool in_passing = stuck ? g_strcmp0(step->reason, "with") == 0
                                : bn_path_in_repository(step->path) && step->role != BN_GIT_REF;

        if (!step->reason == stuck || (in_passing && !given.verbose) ||
            (++count > MOST_LINES && !given.verbose))
            continue;
        g_autofree char *label =
            bn_diff_label(*step->path ? step->path : ".", S_ISDIR(wanted ? wanted : now));
        g_autofree char *detail = bn_text_escape(stuck ? step->detail : "");
        if (stuck)
            (void)printf("  %s: %s\n", label, detail);
        else
            (void)printf("%c %s%s\n", bn_status_letter(now, wanted), label,
                         step->wanted.merged ? " (merged with the host's change)" : "");
    }
    if (count > MOST_LINES && !given.verbose)
        (void)printf("%sand %u more; --verbose lists them\n", stuck ? "  " : "",
                     count - MOST_LINES);
}

static void add_steps(JsonBuilder *json, const char *key, const BnRewindPlan *plan, bool stuck)
{
    json_builder_begin_array(json_builder_set_member_name(json, key));
    for (guint i = 0; i < plan->steps->len; i++) {
        const BnRewindStep *step = plan->steps->pdata[i];
        uint64_t now = step->entry->now.mode;
        uint64_t wanted = step->wanted.state.mode;

        if (!step->reason == stuck)
            continue;
        json_builder_begin_object(json);
        bn_json_text(json, "path", step->path);
        if (stuck) {
            bn_json_text(json, "reason", step->reason);
            bn_json_text(json, "detail", step->detail);
        } else {
            bn_json_text(json, "status", (char[]){bn_status_letter(now, wanted), '\0'});
            bn_json_bool(json, "directory", S_ISDIR(wanted ? wanted : now));
            bn_json_bool(json, "merged", step->wanted.merged != NULL);
        }
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
}

static void print_json(const Rewind *rewind)
{
    g_autoptr(JsonBuilder) json = json_builder_new();
    const BnRewindPlan *plan = rewind->plan;

    json_builder_begin_object(json);
    bn_json_text(json, "draft", rewind->story.name);
    bn_json_text(json, "workspace", rewind->story.workspace->path);
    bn_json_int(json, "from", (gint64)rewind->left);
    bn_json_int(json, "to", (gint64)plan->checkpoint);
    bn_json_int(json, "checkpoint", (gint64)rewind->made);
    bn_json_bool(json, "done", rewind->done);
    bn_json_bool(json, "whole", !plan->stuck && !plan->gap);
    add_steps(json, "changes", plan, false);
    add_steps(json, "left", plan, true);
    json_builder_end_object(json);
    bn_json_print(json);
}

static void print_text(const Rewind *rewind, bool goes_ahead)
{
    const BnRewindPlan *plan = rewind->plan;
    unsigned count = plan->steps->len - plan->stuck;

    if (goes_ahead)
        print_steps(plan, false);
    if (plan->stuck)
        (void)puts("Cannot be brought back:");
    print_steps(plan, true);
    (void)fflush(stdout);
    if (goes_ahead && count == 0)
        bn_say("nothing to rewind");
    else if (goes_ahead && given.dry_run)
        bn_say("would rewind %u path%s", count, bn_plural(count));
    else if (goes_ahead)
        bn_say("rewound %u path%s to checkpoint %s%s; --to %ju takes that back", count,
               bn_plural(count), given.to, plan->stuck || plan->gap ? ", but not the rest" : "",
               (uintmax_t)rewind->left);
}

static void warn_of_what_is_missing(const Rewind *rewind)
{
    const char *workspace = rewind->story.workspace->path;
    g_autofree char *git_dir = bn_outside_git_dir(workspace);

    if (rewind->plan->gap)
        bn_say("some changes since checkpoint %s could not be recorded, and would stay", given.to);
    if (!rewind->plan->paths &&
        (rewind->story.draft ? bn_draft_layers(rewind->story.draft)->len > 1
                             : git_dir && !bn_path_below(workspace, git_dir)))
        bn_say("the repository lies outside the workspace, so it is not rewound");
}

static bool rewind_to(const BnCall *call, Rewind *rewind, GError **error)
{
    BnStory *story = &rewind->story;
    BnRewindSetup setup = {.settings = call->settings};

    if (!given.to)
        return bn_fail_usage(error, "say where to, with --to N; `beneath history` has the numbers");
    if (!bn_checkpoint_parse("--to", given.to, &setup.checkpoint, error) ||
        !bn_story_open(call, true, story, error) ||
        !(rewind->paths = bn_paths_in_view(story->workspace, story->paths, error)) ||
        !take_turn(rewind, error) || !look(rewind, error) ||
        !(setup.timeline = bn_story_read(story, error)))
        return false;
    rewind->left = rewind->made = setup.timeline->latest;
    setup.workspace = story->workspace;
    setup.present = story->present;
    setup.in_use = rewind->visit.view != NULL;
    setup.paths = *rewind->paths ? (const char *const *)rewind->paths : NULL;
    if (!(rewind->plan = bn_rewind_plan(&setup, error)))
        return false;
    if (!story->name && setup.timeline->events->len == 0 && !rewind->left && !rewind->plan->gap)
        return bn_fail(error, "nothing has been recorded in this workspace; `run` and `mount` do "
                              "that with --record");

    bool goes_ahead = given.partial || !(rewind->plan->stuck || rewind->plan->gap);
    warn_of_what_is_missing(rewind);
    if (goes_ahead && !given.dry_run && !carry_out(rewind, error))
        return false;
    if (call->json)
        print_json(rewind);
    else
        print_text(rewind, goes_ahead);
    return goes_ahead || bn_fail(error, "the rewind would not be whole, so nothing was changed. "
                                        "Name paths, or give --partial to bring back the rest.");
}

static int run(const BnCall *call)
{
    g_auto(Rewind) rewind = {.turn = BN_NO_HANDLE, .visit = BN_NOT_VISITING};
    g_autoptr(GError) error = NULL;

    return rewind_to(call, &rewind, &error) ? 0 : bn_cli_report(error);
}

const BnVerb bn_verb_rewind = {
    .name = "rewind",
    .arguments = "[DRAFT] [PATH...]",
    .summary = "Take a draft, or the recorded runs, back to a checkpoint",
    .example = "beneath rewind --to 3\n"
               "beneath rewind fix --to 0 src/parser.c",
    .takes = BN_TAKES_RULES | BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .options = options,
    .max_args = -1,
    .run = run,
};

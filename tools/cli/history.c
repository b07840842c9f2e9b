#include <stdio.h>

#include "fs/base/json.h"
#include "fs/base/path.h"
#include "fs/base/text.h"
#include "fs/base/times.h"
#include "fs/draft/history/summary.h"
#include "fs/mounts/sockets.h"
#include "tools/cli/diff-print.h"
#include "tools/cli/story.h"

#define MOST_LINES 10
#define INDENT "      "

static struct {
    gboolean verbose;
    gboolean clear;
    gboolean dry_run;
} given;

static const GOptionEntry options[] = {
    {"verbose", 'v', 0, G_OPTION_ARG_NONE, &given.verbose, "List every path", NULL},
    {"clear", 0, 0, G_OPTION_ARG_NONE, &given.clear, "Delete the history, and all that it keeps",
     NULL},
    {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &given.dry_run, "With --clear: only say what would go",
     NULL},
    G_OPTION_ENTRY_NULL,
};

/* What keeps a checkpoint from being brought back whole. */
typedef struct {
    bool reachable;
    bool gap;
    unsigned missing;
} Reach;

static Reach reach_of(const BnTimeline *timeline, uint64_t number, unsigned missing)
{
    if (number == 0 && timeline->of_draft)
        return (Reach){.reachable = true};
    return (Reach){bn_timeline_check(timeline, number, NULL), number < timeline->gap, missing};
}

static void print_reach(Reach reach)
{
    if (!reach.reachable)
        (void)puts(INDENT "! can no longer be reached");
    else if (reach.gap)
        (void)puts(INDENT "! not whole: some later changes could not be recorded");
    else if (reach.missing)
        (void)printf(INDENT "! not whole: the content of %u file%s is not kept\n", reach.missing,
                     bn_plural(reach.missing));
}

/* The directory under which the line, and those that follow it there, are counted; or NULL. */
static char *fold_of(const BnSummaryLine *line)
{
    for (const char *end = line->path; *end;) {
        end = strchrnul(end + 1, '/');
        g_autofree char *above = g_strndup(line->path, (size_t)(end - line->path));
        if (bn_path_in_repository(above) && (*end || line->is_dir))
            return g_steal_pointer(&above);
    }
    return line->is_dir && strchr("AD", line->status) ? g_strdup(line->path) : NULL;
}

static void print_line(const BnSummaryLine *line, const char *fold, unsigned files)
{
    bool is_own = !fold || g_str_equal(fold, line->path);
    g_autofree char *label = bn_diff_label(fold          ? fold
                                           : *line->path ? line->path
                                                         : ".",
                                           fold || line->is_dir);
    g_autofree char *from = line->from && !fold ? bn_diff_label(line->from, true) : NULL;

    (void)printf(INDENT "%c %s%s%s", is_own ? line->status : 'M', from ? from : "",
                 from ? " -> " : "", label);
    if (files)
        (void)printf(" (%u file%s)", files, bn_plural(files));
    (void)putchar('\n');
}

static void print_changes(const BnCheckpoint *checkpoint)
{
    g_autoptr(GArray) lines = bn_checkpoint_summary(checkpoint);
    guint i = 0;

    for (unsigned shown = 0; i < lines->len && (given.verbose || shown < MOST_LINES); shown++) {
        const BnSummaryLine *line = &g_array_index(lines, BnSummaryLine, i++);
        g_autofree char *fold = given.verbose ? NULL : fold_of(line);
        unsigned files = fold && !line->is_dir;

        for (; fold && i < lines->len &&
               bn_path_below(fold, g_array_index(lines, BnSummaryLine, i).path);
             i++)
            files += !g_array_index(lines, BnSummaryLine, i).is_dir;
        print_line(line, fold, files);
    }
    if (i < lines->len)
        (void)printf(INDENT "and %u more; --verbose lists them\n", lines->len - i);
}

static const char *remark_on(const char *cause)
{
    static const char *const remarks[][2] = {
        {"pause", ""},
        {"request", ""},
        {"rewind", ""},
        {"start", "  (another run starts)"},
        {"end", "  (the run ends)"},
        {BN_CAUSE_INTERRUPTED, "  (interrupted)"},
        {BN_CAUSE_UNRECORDED, "  (changes that are not in the history)"},
        {"expired", "  (earlier history has passed its limit of size or age)"},
        {"cleared", "  (earlier history was cleared)"},
        {"begun", "  (the draft's history begins)"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(remarks); i++)
        if (g_str_equal(cause, remarks[i][0]))
            return remarks[i][1];
    return "  (an apply, undo or sync)";
}

static void print_heading(const BnCheckpoint *checkpoint)
{
    g_autoptr(GString) text = g_string_new(NULL);
    time_t seconds = (time_t)(checkpoint->time / BN_NS_PER_SECOND);
    char when[32] = "";
    struct tm parts;

    if (localtime_r(&seconds, &parts))
        (void)strftime(when, sizeof when, "%F %T", &parts);
    for (guint i = 0; i < checkpoint->commands->len; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "  ",
                               (const char *)checkpoint->commands->pdata[i]);
    if (checkpoint->message)
        g_string_append_printf(text, "  \"%s\"", checkpoint->message);
    g_autofree char *safe = bn_text_escape(text->str);
    (void)printf("%4ju  %s%s%s\n", (uintmax_t)checkpoint->number, when, safe,
                 remark_on(checkpoint->cause));
}

static void print_story(const BnTimeline *timeline, const unsigned *missing)
{
    g_autofree char *message =
        bn_text_escape(timeline->start.message ? timeline->start.message : "");

    (void)printf(*message ? "   0  the start  \"%s\"\n" : "   0  the start%s\n", message);
    print_reach(reach_of(timeline, 0, missing[0]));
    for (guint i = 0; i < timeline->checkpoints->len; i++) {
        const BnCheckpoint *checkpoint = timeline->checkpoints->pdata[i];

        print_heading(checkpoint);
        print_changes(checkpoint);
        print_reach(reach_of(timeline, checkpoint->number, missing[i + 1]));
    }
}

static void add_checkpoint(JsonBuilder *json, const BnCheckpoint *checkpoint, Reach reach)
{
    g_autoptr(GArray) lines = bn_checkpoint_summary(checkpoint);

    json_builder_begin_object(json);
    bn_json_int(json, "number", (gint64)checkpoint->number);
    bn_json_int(json, "time", (gint64)(checkpoint->time / BN_NS_PER_SECOND));
    bn_json_text(json, "cause", checkpoint->cause);
    bn_json_text(json, "message", checkpoint->message);
    bn_json_bool(json, "reachable", reach.reachable);
    bn_json_bool(json, "whole", reach.reachable && !reach.gap && !reach.missing);
    json_builder_begin_array(json_builder_set_member_name(json, "commands"));
    for (guint i = 0; i < checkpoint->commands->len; i++) {
        g_autofree char *command = bn_text_escape(checkpoint->commands->pdata[i]);
        json_builder_add_string_value(json, command);
    }
    json_builder_end_array(json);
    json_builder_begin_array(json_builder_set_member_name(json, "changes"));
    for (guint i = 0; i < lines->len; i++) {
        const BnSummaryLine *line = &g_array_index(lines, BnSummaryLine, i);

        json_builder_begin_object(json);
        bn_json_text(json, "path", line->path);
        bn_json_text(json, "status", (char[]){line->status, '\0'});
        bn_json_bool(json, "directory", line->is_dir);
        if (line->from)
            bn_json_text(json, "renamed_from", line->from);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
    json_builder_end_object(json);
}

static void print_json(const BnStory *story, const BnTimeline *timeline, const unsigned *missing,
                       uint64_t size)
{
    g_autoptr(JsonBuilder) json = json_builder_new();
    g_autoptr(GPtrArray) none = g_ptr_array_new();

    json_builder_begin_object(json);
    bn_json_text(json, "draft", story->name);
    bn_json_text(json, "workspace", story->workspace->path);
    bn_json_int(json, "size", (gint64)size);
    json_builder_begin_array(json_builder_set_member_name(json, "checkpoints"));
    add_checkpoint(
        json,
        &(BnCheckpoint){
            .cause = "start", .message = timeline->start.message, .commands = none, .events = none},
        reach_of(timeline, 0, missing[0]));
    for (guint i = 0; i < timeline->checkpoints->len; i++) {
        const BnCheckpoint *checkpoint = timeline->checkpoints->pdata[i];
        add_checkpoint(json, checkpoint, reach_of(timeline, checkpoint->number, missing[i + 1]));
    }
    json_builder_end_array(json);
    json_builder_end_object(json);
    bn_json_print(json);
}

static bool clear(const BnStory *story, uint64_t size, GError **error)
{
    g_autofree char *amount = g_format_size_full(size, G_FORMAT_SIZE_IEC_UNITS);

    if (given.dry_run) {
        bn_say("would delete %s of history", amount);
        return true;
    }
    bn_daemons_give_way(story->workspace->path, story->name, NULL);
    int result = bn_log_clear(story->dir);
    if (result == -EBUSY)
        return bn_fail(error, "a run or a mount is recording into this history. End it first.");
    if (result < 0)
        return bn_history_fail(error, result, story->dir);
    bn_say("deleted %s of history", amount);
    return true;
}

static uint64_t size_of(const BnStory *story)
{
    return bn_segments_trim(story->dir, BN_NO_LIMITS);
}

static bool tell(const BnCall *call, GError **error)
{
    g_auto(BnStory) story = {0};

    if (given.clear ? call->json : given.dry_run)
        return bn_fail_usage(error, "--clear goes with --dry-run, and without --json");
    if (!bn_story_open(call, false, &story, error))
        return false;
    if (given.clear)
        return clear(&story, size_of(&story), error);

    g_autoptr(BnTimeline) timeline = bn_story_read(&story, error);
    if (!timeline)
        return false;
    g_autofree unsigned *missing = bn_timeline_count_missing(timeline);
    if (call->json)
        print_json(&story, timeline, missing, size_of(&story));
    else if (timeline->latest || timeline->gap || story.name)
        print_story(timeline, missing);
    else
        bn_say("nothing has been recorded in this workspace yet; `run` and `mount` do that with "
               "--record");
    return true;
}

static int run(const BnCall *call)
{
    g_autoptr(GError) error = NULL;

    return tell(call, &error) ? 0 : bn_cli_report(error);
}

const BnVerb bn_verb_history = {
    .name = "history",
    .arguments = "[DRAFT]",
    .summary = "List the checkpoints of a draft, or of the recorded runs",
    .example = "beneath history\n"
               "beneath history fix --verbose",
    .takes = BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .options = options,
    .max_args = 1,
    .run = run,
};

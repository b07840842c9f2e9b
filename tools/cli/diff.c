#include "fs/base/text.h"
#include "fs/draft/history/span.h"
#include "tools/cli/diff-print.h"
#include "tools/cli/pager.h"
#include "tools/cli/story.h"

static struct {
    gboolean stat;
    gboolean name_status;
    gboolean all;
    gboolean text;
    gboolean exit_code;
    char *color;
    char *from;
    char *to;
} given;

static const GOptionEntry options[] = {
    {"stat", 0, 0, G_OPTION_ARG_NONE, &given.stat, "Count the changed lines of each file", NULL},
    {"name-status", 0, 0, G_OPTION_ARG_NONE, &given.name_status,
     "List each path, and what happened to it", NULL},
    {"all", 0, 0, G_OPTION_ARG_NONE, &given.all, "Show ignored files in full, and every commit",
     NULL},
    {"text", 0, 0, G_OPTION_ARG_NONE, &given.text, "Take no file for binary", NULL},
    {"color", 0, 0, G_OPTION_ARG_STRING, &given.color, "When to colour the output",
     "auto|always|never"},
    {"exit-code", 0, 0, G_OPTION_ARG_NONE, &given.exit_code, "Exit with 1 if anything has changed",
     NULL},
    {"from", 0, 0, G_OPTION_ARG_STRING, &given.from, "Show what has changed since this checkpoint",
     "N"},
    {"to", 0, 0, G_OPTION_ARG_STRING, &given.to, "And up to this one", "N"},
    G_OPTION_ENTRY_NULL,
};

static bool check_call(const BnCall *call, bool *colour, GError **error)
{
    if (given.stat + given.name_status + call->json > 1)
        return bn_fail_usage(error, "choose one of --stat, --name-status and --json");

    if (!given.color || g_str_equal(given.color, "auto"))
        *colour = bn_text_wants_colour(STDOUT_FILENO);
    else if (g_str_equal(given.color, "always") || g_str_equal(given.color, "never"))
        *colour = g_str_equal(given.color, "always");
    else
        return bn_fail_usage(error, "--color takes auto, always or never, not \"%s\"", given.color);
    if (!given.from && (given.to || call->argc == 0))
        return bn_fail_usage(
            error, given.to ? "--to goes with --from"
                            : "diff needs a DRAFT, or --from N; see `beneath diff --help`");
    return given.from || bn_draft_name_check(call->argv[0], error);
}

static bool compare_all(const BnReview *review, const BnPatchWriter *writer, GArray *comparisons,
                        GError **error)
{
    if (review->shown->len == 0)
        return true;
    if (!bn_patches_begin(error))
        return false;

    bool done = true;
    g_array_set_size(comparisons, review->shown->len);
    for (guint i = 0; done && i < review->shown->len; i++)
        done = bn_review_compare(review, review->shown->pdata[i], writer,
                                 &g_array_index(comparisons, BnComparison, i), error);
    bn_patches_end();
    return done;
}

static bool check_complete(const GArray *comparisons, GError **error)
{
    for (guint i = 0; i < comparisons->len; i++) {
        if (g_array_index(comparisons, BnComparison, i).unread)
            return bn_fail(error, "the patch is incomplete, since not every file could be read");
    }
    return true;
}

static bool print(const BnCall *call, const BnReviewSetup *setup, const BnReview *review,
                  bool colour, GError **error)
{
    g_autoptr(GArray) comparisons = g_array_new(FALSE, TRUE, sizeof(BnComparison));
    BnDiffReport report = {
        .review = review, .comparisons = comparisons, .colour = colour, .all = given.all};
    bool as_patch = !given.stat && !given.name_status && !call->json;
    bool for_people = colour || isatty(STDOUT_FILENO);
    BnPatchWriter writer = {.data = &report, .binary = !for_people, .as_text = given.text};

    g_array_set_clear_func(comparisons, (GDestroyNotify)bn_comparison_clear);
    if (!call->json)
        bn_pager_start();
    if (as_patch)
        writer.line = for_people ? bn_diff_print_safe_line : bn_diff_print_raw_line;
    if (!given.name_status && !compare_all(review, &writer, comparisons, error))
        return false;

    if (call->json) {
        bn_diff_print_json(&report, setup->draft ? bn_draft_name(setup->draft) : NULL,
                           setup->workspace->path);
        return true;
    }
    if (given.stat)
        bn_diff_print_stat(&report);
    if (given.name_status)
        bn_diff_print_names(&report);

    /* Programs read the patch and the names, so there the summary stays out of stdout. */
    fflush(stdout);
    bn_diff_print_summary(&report, given.stat ? stdout : stderr);
    return !as_patch || check_complete(comparisons, error);
}

/* `setup` lacks what the options say. */
static int show(const BnCall *call, BnReviewSetup setup, char **paths, bool colour)
{
    g_autoptr(GError) error = NULL;

    setup.paths = (const char *const *)paths;
    setup.path_count = g_strv_length(paths);
    setup.show_ignored = given.all;
    g_autoptr(BnReview) review = bn_review_new(&setup, &error);
    if (!review || !print(call, &setup, review, colour, &error))
        return bn_cli_report(error);
    return given.exit_code && review->shown->len + review->sums->len > 0 ? BN_ERROR_FAILED : 0;
}

static int show_span(const BnCall *call, bool colour)
{
    g_autoptr(GError) error = NULL;
    g_auto(BnStory) story = {0};
    g_autoptr(BnTimeline) timeline = NULL;
    uint64_t from = 0;
    uint64_t to = BN_NOW;

    if (!bn_checkpoint_parse("--from", given.from, &from, &error) ||
        (given.to && !bn_checkpoint_parse("--to", given.to, &to, &error)) ||
        (to < from && !bn_fail_usage(&error, "--to may not lie before --from")) ||
        !bn_story_open(call, true, &story, &error) ||
        !bn_story_look(&story, BN_DRAFT_READ, &error) ||
        !(timeline = bn_story_read(&story, &error)))
        return bn_cli_report(error);
    if (timeline->gap > from)
        bn_say("some changes since checkpoint %s could not be recorded, and may not show",
               given.from);

    BnReviewSetup setup = {story.workspace, call->settings, .draft = story.draft};
    g_autoptr(BnSpan) span = bn_span_new(&setup, timeline, story.present, from, to, &error);
    if (!span)
        return bn_cli_report(error);
    setup.sides = &span->sides;
    return show(call, setup, story.paths, colour);
}

static int run(const BnCall *call)
{
    g_autoptr(GError) error = NULL;
    bool colour = false;

    if (!check_call(call, &colour, &error))
        return bn_cli_report(error);
    if (given.from)
        return show_span(call, colour);

    g_autoptr(BnWorkspace) workspace = bn_workspace_open(call->workspace, &error);
    g_autoptr(BnDraft) draft =
        workspace ? bn_draft_open(workspace, call->argv[0], BN_DRAFT_READ, 0, &error) : NULL;
    if (!draft)
        return bn_cli_report(error);
    return show(call, (BnReviewSetup){workspace, call->settings, .draft = draft}, call->argv + 1,
                colour);
}

const BnVerb bn_verb_diff = {
    .name = "diff",
    .arguments = "[DRAFT] [PATH...]",
    .summary = "Show what a draft has changed, or what changed between checkpoints",
    .example = "beneath diff --stat fix\n"
               "beneath diff fix src > fix.patch\n"
               "beneath diff --from 3 --to 4",
    .takes = BN_TAKES_RULES | BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .options = options,
    .max_args = -1,
    .run = run,
};

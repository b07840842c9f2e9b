#include "tools/cli/outcome.h"

#include <stdio.h>

#include "fs/base/json.h"
#include "fs/base/path.h"
#include "fs/base/text.h"
#include "fs/mounts/sockets.h"

/* Past this many, additions and modifications are only counted. Deletions are always shown. */
#define LISTED 50
/* Of one file. */
#define CLASHING_LINES 40

typedef struct {
    bool terminal;
    bool shown;
    gint64 next;
} Meter;

static void show_progress(const char *phase, unsigned done, unsigned total, void *data)
{
    Meter *meter = data;
    gint64 now = g_get_monotonic_time();

    if (now < meter->next)
        return;
    meter->next = now + (meter->terminal ? G_USEC_PER_SEC / 10 : 5 * G_USEC_PER_SEC);
    meter->shown = true;
    if (meter->terminal)
        fprintf(stderr, "\r%s: %u of %u\033[K", phase, done, total);
    else
        bn_say("%s: %u of %u", phase, done, total);
}

static bool is_dir(const BnItem *item)
{
    return S_ISDIR(item->new_mode ? item->new_mode : item->old.st.st_mode);
}

static void print_item(const BnItem *item)
{
    g_autofree char *path = bn_item_shown_path(item);
    g_autofree char *name = bn_text_escape(path);
    const char *words = item->merged && !item->detail ? "merged" : item->detail;
    g_autofree char *detail = words ? bn_text_escape(words) : NULL;
    g_auto(GStrv) lines = g_strsplit(item->clashes ? item->clashes : "", "\n", CLASHING_LINES + 1);

    printf("  %c %s%s%s%s\n", bn_item_status(item), name, is_dir(item) ? "/" : "",
           detail ? ": " : "", detail ? detail : "");
    for (size_t i = 0; lines[i] && (lines[i + 1] || *lines[i]); i++) {
        g_autofree char *line = bn_text_escape(lines[i + 1] ? g_strchomp(lines[i]) : "...");
        printf("      %s\n", line);
    }
}

static bool is_internal(const BnItem *item)
{
    return *item->layer->name || item->git_dir || bn_path_in_repository(item->path);
}

/* Whether the item goes with a directory that is in `gone`, which it then joins. */
static bool goes_with_parent(GHashTable *gone, const BnItem *item)
{
    g_autofree char *path = bn_item_shown_path(item);
    g_autofree char *parent = bn_path_parent(path);

    if (!item->new_mode && S_ISDIR(item->old.st.st_mode))
        g_hash_table_add(gone, g_steal_pointer(&path));
    return g_hash_table_contains(gone, parent);
}

static void print_done(const BnPlan *plan, bool verbose)
{
    g_autoptr(GHashTable) gone = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned listed = 0;
    unsigned more = 0;
    unsigned internal = 0;

    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];
        if (item->fate != BN_FATE_APPLY)
            continue;
        bool covered = goes_with_parent(gone, item);
        if (!verbose && is_internal(item) && (item->role != BN_GIT_REF || is_dir(item)))
            internal++;
        else if (verbose || listed++ < LISTED || (!item->new_mode && !covered))
            print_item(item);
        else
            more++;
    }
    if (more > 0)
        printf("  and %u more; --verbose lists them\n", more);
    if (internal > 0)
        printf("  and %u in repositories\n", internal);
}

static void print_fate(const BnPlan *plan, BnFate fate, bool verbose)
{
    g_autoptr(GHashTable) gone = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned listed = 0;
    unsigned more = 0;

    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];
        if (item->fate != fate)
            continue;
        bool covered = goes_with_parent(gone, item);
        if (verbose || listed++ < LISTED || !covered)
            print_item(item);
        else
            more++;
    }
    if (more > 0)
        printf("  and %u more in those directories\n", more);
}

static void print_text(const BnPlan *plan, const BnOutcomeCall *what)
{
    unsigned done = bn_plan_count(plan, BN_FATE_APPLY);
    unsigned held = bn_plan_count(plan, BN_FATE_HELD);
    unsigned left = bn_plan_count(plan, BN_FATE_LEFT);
    const char *verb = what->undo ? (what->dry_run ? "Would undo" : "Undid")
                                  : (what->dry_run ? "Would apply" : "Applied");

    if (bn_plan_count(plan, BN_FATE_CONFLICT) > 0) {
        printf("Conflicts:\n");
        print_fate(plan, BN_FATE_CONFLICT, what->verbose);
        return;
    }
    if (done > 0)
        printf("%s %u change%s:\n", verb, done, bn_plural(done));
    else
        printf("Nothing to %s.\n", what->undo ? "undo" : "apply");
    print_done(plan, what->verbose);
    if (held > 0) {
        printf("Held in the draft; --allow PATTERN lets %s through:\n", held == 1 ? "it" : "them");
        print_fate(plan, BN_FATE_HELD, what->verbose);
    }
    if (left > 0)
        printf("Left in the draft: %u other change%s.\n", left, bn_plural(left));
}

static void print_synced(const BnPlan *plan, const BnOutcomeCall *what)
{
    printf("%s the draft onto the workspace as it is now.\n",
           what->dry_run ? "Would move" : "Moved");
    for (guint i = 0; i < plan->items->len; i++) {
        if (((const BnItem *)plan->items->pdata[i])->merged)
            print_item(plan->items->pdata[i]);
    }
    if (bn_plan_count(plan, BN_FATE_CONFLICT) > 0) {
        printf("Conflicts:\n");
        print_fate(plan, BN_FATE_CONFLICT, what->verbose);
    }
}

static void add_items(JsonBuilder *json, const char *key, const BnPlan *plan, BnFate fate)
{
    json_builder_set_member_name(json, key);
    json_builder_begin_array(json);
    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];
        if (item->fate != fate)
            continue;
        g_autofree char *path = bn_item_shown_path(item);
        json_builder_begin_object(json);
        bn_json_text(json, "path", path);
        bn_json_text(json, "status", (char[]){bn_item_status(item), '\0'});
        bn_json_bool(json, "directory", is_dir(item));
        if (fate == BN_FATE_HELD || fate == BN_FATE_CONFLICT) {
            bn_json_text(json, "reason", item->reason);
            bn_json_text(json, "detail", item->detail);
        }
        if (fate == BN_FATE_CONFLICT)
            bn_json_bool(json, "forceable", item->forceable);
        if (item->clashes)
            bn_json_text(json, "lines", item->clashes);
        if (item->merged)
            bn_json_bool(json, "merged", true);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
}

static void print_json(const BnPlan *plan, const BnApplySetup *setup, bool sync)
{
    g_autoptr(JsonBuilder) json = json_builder_new();

    json_builder_begin_object(json);
    bn_json_text(json, "draft", bn_draft_name(setup->draft));
    bn_json_text(json, "workspace", setup->workspace->path);
    bn_json_bool(json, "done",
                 !setup->dry_run && (sync || bn_plan_count(plan, BN_FATE_CONFLICT) == 0));
    add_items(json, "changes", plan, BN_FATE_APPLY);
    add_items(json, "held", plan, BN_FATE_HELD);
    add_items(json, "left", plan, BN_FATE_LEFT);
    add_items(json, "conflicts", plan, BN_FATE_CONFLICT);
    json_builder_end_object(json);
    bn_json_print(json);
}

static bool has_conflict(const BnPlan *plan, const char *reason)
{
    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];
        if (item->fate == BN_FATE_CONFLICT && g_str_equal(item->reason, reason))
            return true;
    }
    return false;
}

static bool has_reftable_conflict(const BnPlan *plan)
{
    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];
        if (item->fate == BN_FATE_CONFLICT && item->role == BN_GIT_REFTABLE)
            return true;
    }
    return false;
}

static const char *way_out(const BnPlan *plan, const BnApplySetup *setup, bool undo)
{
    bool pinned = bn_draft_is_pinned(setup->draft);
    bool forceable = true;

    if (has_conflict(plan, "history"))
        return undo ? "Fetch the missing objects, and run undo again."
                    : "Fetch the missing objects, or delete that ref in the draft; or apply only "
                      "files, by naming paths.";
    if (has_conflict(plan, "needed"))
        return "Apply or discard that draft first.";
    if (undo)
        return "Put those paths back as the apply left them, and run undo again.";
    if (has_conflict(plan, "ref") || has_reftable_conflict(plan))
        return "--force never overrides a ref. --as-branch NAME gives you the draft's commits as "
               "a new branch; or apply only files, by naming paths.";
    if (has_conflict(plan, "markers"))
        return "Edit those lines in the draft, and take the markers out.";
    if (has_conflict(plan, "unreadable"))
        return "Make it readable, or name the paths to apply.";
    if (has_conflict(plan, "moved"))
        return pinned ? "`beneath sync` gives the draft a copy of its own."
                      : "Put it back, or give --force to go on without its content.";
    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];
        forceable &= item->fate != BN_FATE_CONFLICT || item->forceable;
    }
    if (!forceable)
        return "Move the host's out of the way, or name the paths to apply.";
    if (pinned)
        return "`beneath sync` marks clashing lines in the draft, to be settled there; --as-branch "
               "NAME leaves them to git; --force takes the draft's side, which undo can take back.";
    return setup->choice.merge
               ? "--force takes the draft's side, which undo can take back; or name the paths to "
                 "apply."
               : "--merge merges text that both have changed; --force takes the draft's side, "
                 "which undo can take back; or name the paths to apply.";
}

/* A rebase would merge marked lines a second time. */
static void tell_of_head(const BnPlan *plan)
{
    bn_say("the draft has the host's files, but its HEAD does not build on the host's commit.");
    if (plan->old_head && !g_str_equal(plan->old_head, plan->host_head) &&
        !has_conflict(plan, "markers"))
        bn_say("to keep its commits, run in the draft: git add -A && git rebase --autostash --onto "
               "%.12s %.12s",
               plan->host_head, plan->old_head);
    bn_say("to have them as uncommitted changes, run in the draft: git reset %.12s",
           plan->host_head);
}

/* Of a sync, which has moved the draft all the same. */
static void tell_what_is_left(const BnPlan *plan, unsigned conflicts, bool dry_run)
{
    bool marked = false;
    bool unmarked = false;

    bn_say("%u conflict%s %s left in the draft, and apply refuses until %s settled.", conflicts,
           bn_plural(conflicts),
           dry_run          ? "would be"
           : conflicts == 1 ? "is"
                            : "are",
           conflicts == 1 ? "it is" : "they are");
    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];

        if (item->fate != BN_FATE_CONFLICT)
            continue;
        marked |= item->clashes != NULL;
        unmarked |= !item->clashes && !item->git_dir;
    }
    if (marked)
        bn_say("edit the marked lines in the draft, and take the markers out.");
    if (unmarked)
        bn_say("where no lines are marked the draft keeps its side, which `apply --force` takes.");
}

int bn_outcome_run(const BnCall *call, const BnWorkspace *workspace, const BnOutcomeCall *what)
{
    g_autoptr(GError) error = NULL;

    if (!bn_draft_name_check(call->argv[0], &error))
        return bn_cli_report(error);
    bn_daemons_give_way(workspace->path, call->argv[0], NULL);
    /* A dry run tidies up after a run that was killed, unless the draft is mounted. */
    bool may_read = what->dry_run && !what->undo;
    g_autoptr(BnDraft) draft =
        bn_draft_open(workspace, call->argv[0], BN_DRAFT_WRITE, 0, may_read ? NULL : &error);
    if (!draft && may_read)
        draft = bn_draft_open(workspace, call->argv[0], BN_DRAFT_READ, 0, &error);
    if (!draft)
        return bn_cli_report(error);

    Meter meter = {.terminal = isatty(STDERR_FILENO),
                   .next = g_get_monotonic_time() + G_USEC_PER_SEC};
    const BnApplySetup setup = {
        .workspace = workspace,
        .settings = call->settings,
        .draft = draft,
        .choice = what->choice,
        .dry_run = what->dry_run,
        .progress = &(BnProgress){.report = show_progress, .data = &meter},
    };
    g_autoptr(BnPlan) plan = (what->undo   ? bn_draft_undo
                              : what->sync ? bn_draft_sync
                                           : bn_draft_apply)(&setup, &error);
    if (meter.shown && meter.terminal)
        fputs("\r\033[K", stderr);
    if (!plan)
        return bn_cli_report(error);

    if (call->json)
        print_json(plan, &setup, what->sync);
    else if (what->sync)
        print_synced(plan, what);
    else
        print_text(plan, what);
    unsigned conflicts = bn_plan_count(plan, BN_FATE_CONFLICT);
    fflush(stdout);
    if (plan->host_head)
        tell_of_head(plan);
    if (conflicts == 0)
        return 0;
    if (what->sync)
        tell_what_is_left(plan, conflicts, what->dry_run);
    else
        bn_say("%u conflict%s; nothing was changed. %s", conflicts, bn_plural(conflicts),
               way_out(plan, &setup, what->undo));
    return BN_ERROR_FAILED;
}

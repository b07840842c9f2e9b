/* The commits, refs, stashes and jj changes of a review, for people and as JSON. */
#include <string.h>

#include "fs/base/json.h"
#include "fs/base/text.h"
#include "fs/repo/history/heads.h"
#include "tools/cli/diff-print.h"

/* Past this many of a kind, the rest are only counted, unless all are asked for. */
#define LISTED 50

G_GNUC_PRINTF(2, 3)
static void print_row(FILE *out, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *safe = bn_text_escape(raw);
    fprintf(out, "  %s\n", safe);
}

static char *value_words(const char *value)
{
    const char *target = bn_git_symbolic_target(value);

    if (!target)
        return g_strndup(value, 12);
    return g_strdup(g_str_has_prefix(target, "refs/heads/") ? target + strlen("refs/heads/")
                                                            : target);
}

static void print_ref(FILE *out, const BnReviewRef *ref)
{
    const BnRefChange *change = ref->change;
    g_autofree char *old = value_words(change->old);
    g_autofree char *new = value_words(change->new);

    if (!*old || !*new)
        print_row(out, "%s: %s at %s%s", change->name, ref->status, old, new);
    else if (ref->dropped > 0)
        print_row(out, "%s: rewritten from %s to %s, which drops %u commit%s", change->name, old,
                  new, ref->dropped, bn_plural(ref->dropped));
    else
        print_row(out, "%s: %s from %s to %s", change->name, ref->status, old, new);
}

static void print_commit(FILE *out, const char *kind, const char *id, const char *status,
                         const BnCommit *commit)
{
    print_row(out, "%s %.12s%s%s: %s (%s)", kind, id, *status ? " " : "", status,
              *commit->subject ? commit->subject : "no description", commit->author);
}

static void print_history(const BnReviewHistory *history, guint most, FILE *out)
{
    g_autofree char *label = bn_diff_label(history->path, true);
    unsigned created = 0;

    fprintf(out, "History of %s:\n", label);
    for (guint i = 0; i < history->refs->len; i++) {
        const BnReviewRef *ref = &g_array_index(history->refs, BnReviewRef, i);

        if (*ref->change->old || created++ < most)
            print_ref(out, ref);
    }
    if (created > most)
        print_row(out, "and %u more new refs; --all lists them", created - most);
    for (guint i = 0; i < MIN(history->commits->len, most); i++) {
        const BnCommit *commit = history->commits->pdata[i];

        print_commit(out, "commit", commit->id, "", commit);
    }
    if (history->commits->len > most)
        print_row(out, "and %u more commits; --all lists them", history->commits->len - most);
    for (guint i = 0; i < history->stashes->len; i++) {
        const BnReviewCommit *stash = &g_array_index(history->stashes, BnReviewCommit, i);

        print_commit(out, "stash", stash->commit->id, stash->status, stash->commit);
    }
    for (guint i = 0; i < history->changes->len; i++) {
        const BnReviewCommit *change = &g_array_index(history->changes, BnReviewCommit, i);
        const BnCommit *commit = change->commit;

        print_commit(out, "change", commit->change ? commit->change : commit->id, change->status,
                     commit);
    }
}

void bn_diff_print_histories(const BnDiffReport *report, FILE *out)
{
    const GPtrArray *histories = report->review->histories;

    for (guint i = 0; i < histories->len; i++)
        print_history(histories->pdata[i], report->all ? G_MAXUINT : LISTED, out);
}

static void add_commit(JsonBuilder *json, const BnCommit *commit, const char *status)
{
    json_builder_begin_object(json);
    bn_json_text(json, "id", commit->id);
    bn_json_text(json, "subject", commit->subject);
    bn_json_text(json, "author", commit->author);
    bn_json_text(json, "change_id", commit->change);
    if (status)
        bn_json_text(json, "status", status);
    json_builder_end_object(json);
}

static void add_commits(JsonBuilder *json, const char *key, const GArray *list)
{
    json_builder_set_member_name(json, key);
    json_builder_begin_array(json);
    for (guint i = 0; i < list->len; i++) {
        const BnReviewCommit *each = &g_array_index(list, BnReviewCommit, i);

        add_commit(json, each->commit, each->status);
    }
    json_builder_end_array(json);
}

static void add_ref(JsonBuilder *json, const BnReviewRef *ref)
{
    const BnRefChange *change = ref->change;
    const BnItem *item = change->item;

    json_builder_begin_object(json);
    bn_json_text(json, "name", change->name);
    bn_json_text(json, "status", ref->status);
    bn_json_text(json, "old", *change->old ? change->old : NULL);
    bn_json_text(json, "new", *change->new ? change->new : NULL);
    bn_json_int(json, "dropped", ref->dropped);
    bn_json_text(json, "held", item->fate == BN_FATE_HELD ? item->detail : NULL);
    bn_json_text(json, "conflict", item->fate == BN_FATE_CONFLICT ? item->detail : NULL);
    json_builder_end_object(json);
}

static void add_history(JsonBuilder *json, const BnReviewHistory *history)
{
    json_builder_begin_object(json);
    bn_json_text(json, "path", history->path);
    json_builder_set_member_name(json, "refs");
    json_builder_begin_array(json);
    for (guint i = 0; i < history->refs->len; i++)
        add_ref(json, &g_array_index(history->refs, BnReviewRef, i));
    json_builder_end_array(json);
    json_builder_set_member_name(json, "commits");
    json_builder_begin_array(json);
    for (guint i = 0; i < history->commits->len; i++)
        add_commit(json, history->commits->pdata[i], NULL);
    json_builder_end_array(json);
    add_commits(json, "stashes", history->stashes);
    add_commits(json, "changes", history->changes);
    json_builder_end_object(json);
}

void bn_diff_add_histories(JsonBuilder *json, const BnReview *review)
{
    json_builder_set_member_name(json, "history");
    json_builder_begin_array(json);
    for (guint i = 0; i < review->histories->len; i++)
        add_history(json, review->histories->pdata[i]);
    json_builder_end_array(json);
}

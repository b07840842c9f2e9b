#include "tools/cli/diff-print.h"

#include "fs/base/text.h"

enum {
    MOST_PLAIN_SUMS = 10,
};

/* A heading that is printed before its first line, if there is one. */
typedef struct {
    FILE *out;
    const char *heading;
} Section;

static void print_row(Section *section, const char *path, bool is_dir, const char *words)
{
    g_autofree char *label = bn_diff_label(path, is_dir);
    g_autofree char *safe = bn_text_escape(words);

    if (section->heading)
        fprintf(section->out, "%s:\n", g_steal_pointer(&section->heading));
    fprintf(section->out, "  %s: %s\n", label, safe);
}

static void append_count(GString *words, unsigned count, const char *what)
{
    if (count > 0)
        g_string_append_printf(words, ", %u %s", count, what);
}

static void print_sum(Section *section, const BnReviewSum *sum)
{
    g_autoptr(GString) words = g_string_new(sum->repository ? "repository" : "ignored");

    append_count(words, sum->added, "added");
    append_count(words, sum->modified, "modified");
    append_count(words, sum->deleted, "deleted");
    print_row(section, sum->path, sum->is_dir, words->str);

    for (guint i = 0; i < sum->named->len; i++) {
        const BnReviewItem *item = sum->named->pdata[i];
        g_autofree char *label = bn_diff_label(item->path, item->is_dir);

        if (sum->is_dir && (item->status == 'D' || item->status == 'T'))
            fprintf(section->out, "    %c %s\n", item->status, label);
    }
}

/* Only ignored things that are altogether new may go unnamed. */
static void print_sums(const GPtrArray *sums, FILE *out)
{
    Section section = {out, "Summed up (name a path to see it)"};
    unsigned plain = 0, files_left_out = 0;

    for (guint i = 0; i < sums->len; i++) {
        const BnReviewSum *sum = sums->pdata[i];
        bool is_plain = !sum->repository && sum->modified + sum->deleted == 0;

        if (is_plain && ++plain > MOST_PLAIN_SUMS)
            files_left_out += sum->added;
        else
            print_sum(&section, sum);
    }
    if (plain > MOST_PLAIN_SUMS)
        fprintf(out, "  and %u more added in %u ignored places; --all shows them\n", files_left_out,
                plain - MOST_PLAIN_SUMS);
}

static void print_omissions(const BnDiffReport *report, FILE *out)
{
    Section section = {out, "Not in the patch"};

    for (guint i = 0; i < report->comparisons->len; i++) {
        const BnComparison *comparison = &g_array_index(report->comparisons, BnComparison, i);
        const BnReviewItem *item = report->review->shown->pdata[i];

        if (comparison->beyond)
            print_row(&section, item->path, item->is_dir, comparison->beyond);
        if (comparison->unread) {
            g_autofree char *words = g_strdup_printf("content not read (%s)", comparison->unread);
            print_row(&section, item->path, false, words);
        }
    }
}

static void print_verdicts(const BnReview *review, FILE *out)
{
    Section unknown = {out, "In a repository's own directory"};
    Section held = {out, "Held back by apply, unless --allow names them"};
    Section conflicts = {out, "Conflicts, which stop apply"};
    g_autoptr(GPtrArray) items = g_ptr_array_new();

    g_ptr_array_extend(items, review->shown, NULL, NULL);
    for (guint i = 0; i < review->sums->len; i++)
        g_ptr_array_extend(items, ((BnReviewSum *)review->sums->pdata[i])->named, NULL, NULL);

    for (guint i = 0; i < items->len; i++) {
        const BnReviewItem *item = items->pdata[i];

        if (item->unknown)
            print_row(&unknown, item->path, item->is_dir, "not known to be inert");
    }
    for (guint i = 0; i < items->len; i++) {
        const BnReviewItem *item = items->pdata[i];

        if (item->held)
            print_row(&held, item->path, item->is_dir, item->held);
    }
    for (guint i = 0; i < items->len; i++) {
        const BnReviewItem *item = items->pdata[i];

        if (item->conflict)
            print_row(&conflicts, item->path, item->is_dir, item->conflict);
    }
}

void bn_diff_print_summary(const BnDiffReport *report, FILE *out)
{
    bn_diff_print_histories(report, out);
    print_sums(report->review->sums, out);
    print_omissions(report, out);
    print_verdicts(report->review, out);
}

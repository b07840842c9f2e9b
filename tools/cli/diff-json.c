#include "tools/cli/diff-print.h"

#include "fs/base/json.h"

static const char *status_word(char status)
{
    switch (status) {
    case 'A':
        return "added";
    case 'D':
        return "deleted";
    case 'T':
        return "type-changed";
    default:
        return "modified";
    }
}

static const char *type_word(mode_t mode)
{
    if (S_ISREG(mode))
        return "file";
    if (S_ISDIR(mode))
        return "directory";
    return S_ISLNK(mode) ? "link" : "special";
}

static void add_side(JsonBuilder *json, const char *key, const struct stat *side)
{
    g_autofree char *mode = g_strdup_printf("%04o", side->st_mode & ALLPERMS);

    json_builder_set_member_name(json, key);
    if (!side->st_mode) {
        json_builder_add_null_value(json);
        return;
    }
    json_builder_begin_object(json);
    bn_json_text(json, "type", type_word(side->st_mode));
    bn_json_text(json, "mode", mode);
    bn_json_int(json, "size", S_ISDIR(side->st_mode) ? 0 : side->st_size);
    json_builder_end_object(json);
}

static void add_item(JsonBuilder *json, const BnReviewItem *item, const BnComparison *comparison)
{
    json_builder_begin_object(json);
    bn_json_text(json, "path", item->path);
    bn_json_text(json, "status", status_word(item->status));
    add_side(json, "old", &item->change->old.st);
    add_side(json, "new", &item->change->new.st);
    bn_json_text(json, "renamed_from", bn_review_renamed_from(item));
    bn_json_bool(json, "seeded", item->change->seeded);
    if (item->unknown)
        bn_json_bool(json, "unknown_name", true);
    bn_json_text(json, "held", item->held);
    bn_json_text(json, "conflict", item->conflict);
    if (comparison) {
        bn_json_int(json, "insertions", (gint64)comparison->counts.added);
        bn_json_int(json, "deletions", (gint64)comparison->counts.removed);
        bn_json_bool(json, "binary", comparison->counts.binary);
        bn_json_text(json, "unread", comparison->unread);
    }
    json_builder_end_object(json);
}

static void add_sum(JsonBuilder *json, const BnReviewSum *sum)
{
    json_builder_begin_object(json);
    bn_json_text(json, "path", sum->path);
    bn_json_text(json, "kind", sum->repository ? "repository" : "ignored");
    bn_json_int(json, "added", sum->added);
    bn_json_int(json, "modified", sum->modified);
    bn_json_int(json, "deleted", sum->deleted);
    json_builder_set_member_name(json, "named");
    json_builder_begin_array(json);
    for (guint i = 0; i < sum->named->len; i++)
        add_item(json, sum->named->pdata[i], NULL);
    json_builder_end_array(json);
    json_builder_end_object(json);
}

void bn_diff_print_json(const BnDiffReport *report, const char *draft, const char *workspace)
{
    const BnReview *review = report->review;
    g_autoptr(JsonBuilder) json = json_builder_new();

    json_builder_begin_object(json);
    bn_json_text(json, "draft", draft);
    bn_json_text(json, "workspace", workspace);

    json_builder_set_member_name(json, "changes");
    json_builder_begin_array(json);
    for (guint i = 0; i < review->shown->len; i++) {
        const BnReviewItem *item = review->shown->pdata[i];

        if (!(item->is_dir && item->implied))
            add_item(json, item, &g_array_index(report->comparisons, BnComparison, i));
    }
    json_builder_end_array(json);

    json_builder_set_member_name(json, "summed");
    json_builder_begin_array(json);
    for (guint i = 0; i < review->sums->len; i++)
        add_sum(json, review->sums->pdata[i]);
    json_builder_end_array(json);
    bn_diff_add_histories(json, review);
    json_builder_end_object(json);
    bn_json_print(json);
}

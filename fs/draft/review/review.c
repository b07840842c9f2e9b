#include "fs/draft/review/review.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/review/untracked.h"
#include "fs/draft/spelling.h"
#include "fs/repo/ignore.h"

/* An item, while it is being placed. */
typedef struct {
    BnReviewItem item;
    BnChange stand_in; /* for an item of the plan that has no change */
    bool selected;
    size_t named; /* the length of the longest PATH argument that covers it */
    size_t fold;  /* the length of the path that it is summed up under; 0 if it is shown */
    bool repository;
} Entry;

typedef struct {
    const BnReviewSetup *setup;
    BnReview *review;
    GHashTable *by_path; /* Entry */
} Builder;

static void entry_free(void *data)
{
    Entry *entry = data;

    g_free(entry->item.path);
    g_free(entry);
}

static void sum_free(void *data)
{
    BnReviewSum *sum = data;

    g_free(sum->path);
    g_ptr_array_unref(sum->named);
    g_free(sum);
}

void bn_review_free(BnReview *review)
{
    g_ptr_array_unref(review->shown);
    g_ptr_array_unref(review->sums);
    g_ptr_array_unref(review->items);
    g_ptr_array_unref(review->histories);
    g_clear_pointer(&review->plan, bn_plan_free);
    g_free(review);
}

/* A ref that packed-refs decides changes by its value, whatever becomes of a file of its name. */
static const BnChange *change_of(const BnItem *planned)
{
    return planned->role == BN_GIT_REF && planned->content ? NULL : planned->change;
}

static bool is_worth_telling(const BnItem *planned)
{
    if (!change_of(planned))
        return planned->fate == BN_FATE_HELD || planned->fate == BN_FATE_CONFLICT ||
               (planned->fate == BN_FATE_APPLY && planned->host_ref);
    return planned->fate != BN_FATE_NEEDLESS || planned->role == BN_GIT_OUTSIDE;
}

/* `shown` is the change to show, or NULL for none but what `planned` says. */
static void add_entry(Builder *builder, const BnItem *planned, const BnChange *shown)
{
    Entry *entry = g_new0(Entry, 1);

    entry->stand_in =
        (BnChange){.path = planned->path, .old = planned->old, .new.st.st_mode = planned->new_mode};

    const BnChange *change = shown ? shown : &entry->stand_in;
    mode_t old = S_IFMT & change->old.st.st_mode;
    mode_t new = S_IFMT & change->new.st.st_mode;
    char kept = old == new ? 'M' : 'T';

    entry->item = (BnReviewItem){
        .path = bn_item_shown_path(planned),
        .change = change,
        .status = old && new ? kept : (char)(new ? 'A' : 'D'),
        .is_dir = (!old || S_ISDIR(old)) && (!new || S_ISDIR(new)) && (old || new),
        .unknown = planned->unknown,
        .held = planned->fate == BN_FATE_HELD ? planned->detail : NULL,
        .conflict = planned->fate == BN_FATE_CONFLICT ? planned->detail : NULL,
    };
    entry->selected = builder->setup->path_count == 0;
    entry->repository = *planned->layer->name;
    entry->fold = entry->repository ? strlen(bn_root_path(planned->layer->host)) : 0;
    if (change == &entry->stand_in) {
        entry->item.status = bn_item_status(planned);
        entry->item.unshown = !planned->git_dir;
    }
    g_ptr_array_add(builder->review->items, entry);
    g_hash_table_insert(builder->by_path, entry->item.path, entry);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp((*(Entry *const *)a)->item.path, (*(Entry *const *)b)->item.path);
}

/*
 * The files of a pinned draft are shown against its snapshot. The plan, which is against the host,
 * gives their fates, and the paths of the host's that stand in their way.
 */
static bool add_pinned_files(Builder *builder, GError **error)
{
    const BnLayer *layer = bn_draft_layers(builder->setup->draft)->pdata[0];
    g_autoptr(GHashTable) planned = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) roles = bn_git_roles_new();
    BnPlan *plan = builder->review->plan;

    bn_draft_stand_on_host(builder->setup->draft, false);
    GPtrArray *changes = bn_changes_list(layer->store, error);
    if (!changes)
        return false;
    g_ptr_array_add(plan->changes, changes);
    for (guint i = 0; i < plan->items->len; i++) {
        BnItem *item = plan->items->pdata[i];
        if (item->layer == layer && !item->git_dir)
            g_hash_table_insert(planned, item->path, item);
    }
    for (guint i = 0; i < changes->len; i++) {
        const BnChange *change = changes->pdata[i];
        const BnItem *item = g_hash_table_lookup(planned, change->path);
        const BnItem plain = {layer, change->path, .fate = BN_FATE_NEEDLESS};

        if (!g_hash_table_contains(builder->by_path, change->path) &&
            bn_git_role_among(roles, layer->snapshot, change->path, NULL) == BN_GIT_OUTSIDE)
            add_entry(builder, item ? item : &plain, change);
    }
    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];

        if (item->layer == layer && !g_hash_table_contains(builder->by_path, item->path) &&
            (item->fate == BN_FATE_HELD || item->fate == BN_FATE_CONFLICT))
            add_entry(builder, item, NULL);
    }
    g_ptr_array_sort(builder->review->items, compare_entries);
    return true;
}

static Entry *parent_of(const Builder *builder, const Entry *entry)
{
    g_autofree char *path = bn_path_parent(entry->item.path);

    return *entry->item.path ? g_hash_table_lookup(builder->by_path, path) : NULL;
}

static bool select_path(Builder *builder, const char *typed, GError **error)
{
    const BnWorkspace *workspace = builder->setup->workspace;
    BnStore *store = builder->review->store;
    g_autofree char *path = bn_path_in_view(workspace, typed);
    bool found = false;
    BnStat stat;

    if (!path)
        return bn_fail_usage(error, "%s is not a path beneath %s, free of \"..\"", typed,
                             workspace->path);
    for (guint i = 0; i < builder->review->items->len; i++) {
        Entry *entry = builder->review->items->pdata[i];

        if (!entry->repository && bn_path_below(path, entry->item.path)) {
            entry->selected = found = true;
            entry->named = MAX(entry->named, strlen(path));
        }
    }
    if (found || store->ops->stat(store, path, &stat) == 0)
        return true;
    if (builder->setup->sides)
        return bn_fail(error, "neither checkpoint has %s; paths start at %s", typed,
                       workspace->path);
    return bn_fail(error, "neither the workspace nor draft %s has %s; paths start at %s",
                   bn_draft_name(builder->setup->draft), typed, workspace->path);
}

/* The length of `path` up to its first ".git" or ".jj", or 0. */
static size_t repository_length(const char *path)
{
    if (!bn_path_in_repository(path))
        return 0;

    for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/')) {
        g_autofree char *above = g_strndup(path, (size_t)(end - path));

        if (bn_path_in_repository(above))
            return strlen(above);
    }
    return strlen(path);
}

static void fold_entries(Builder *builder)
{
    BnStore *store = builder->review->store;
    g_autoptr(BnIgnores) before = bn_ignores_new(builder->review->before);
    g_autoptr(BnIgnores) after = bn_ignores_new(store);
    g_autoptr(GHashTable) ignored = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *entries = builder->review->items;

    for (guint i = 0; i < entries->len; i++) {
        Entry *entry = entries->pdata[i];
        const BnReviewItem *item = &entry->item;

        if (!entry->selected || entry->repository)
            continue;
        entry->fold = repository_length(item->path);
        entry->repository = entry->fold > 0;
        if (!entry->repository && !builder->setup->show_ignored)
            entry->fold = bn_ignores_match(before, item->path, item->is_dir);
        if (entry->fold <= entry->named && item->change != &entry->stand_in)
            entry->fold = 0;
        if (entry->fold && !entry->repository && bn_ignores_match(after, item->path, item->is_dir))
            g_hash_table_add(ignored, item->path);
    }

    bn_keep_untracked(builder->setup->workspace->path, builder->setup->draft,
                      builder->review->before, store, ignored);
    for (guint i = 0; i < entries->len; i++) {
        Entry *entry = entries->pdata[i];

        if (!entry->repository && !g_hash_table_contains(ignored, entry->item.path))
            entry->fold = 0;
    }
}

/* A file keeps its identity through a rename, so nothing is guessed from content. */
static void find_renames(const GPtrArray *shown)
{
    g_autoptr(GHashTable) deleted = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (guint i = 0; i < shown->len; i++) {
        BnReviewItem *item = shown->pdata[i];
        const BnStat *old = &item->change->old;

        if (item->status == 'D' && bn_patch_mode(old->st.st_mode))
            g_hash_table_insert(deleted, (void *)&old->id.ino, item);
    }
    for (guint i = 0; i < shown->len; i++) {
        BnReviewItem *item = shown->pdata[i];
        const BnStat *new = &item->change->new;
        BnReviewItem *from =
            item->status == 'A' ? g_hash_table_lookup(deleted, &new->id.ino) : NULL;

        if (from && !from->partner && bn_id_equal(&from->change->old.id, &new->id) &&
            (S_IFMT & from->change->old.st.st_mode) == (S_IFMT & new->st.st_mode)) {
            item->partner = from;
            from->partner = item;
        }
    }
}

static void add_to_sum(Builder *builder, GHashTable *sums, Entry *entry)
{
    BnReviewItem *item = &entry->item;
    g_autofree char *path = g_strndup(item->path, entry->fold);
    BnReviewSum *sum = g_hash_table_lookup(sums, path);

    if (!sum) {
        sum = g_new0(BnReviewSum, 1);
        sum->path = g_steal_pointer(&path);
        sum->repository = entry->repository;
        sum->named = g_ptr_array_new();
        g_hash_table_insert(sums, sum->path, sum);
        g_ptr_array_add(builder->review->sums, sum);
    }
    sum->is_dir = sum->is_dir || item->is_dir || item->path[entry->fold];
    if (!(item->is_dir && item->implied)) {
        sum->added += item->status == 'A';
        sum->deleted += item->status == 'D';
        sum->modified += item->status == 'M' || item->status == 'T';
    }

    const Entry *parent = parent_of(builder, entry);
    bool goes_with_parent = parent && parent->fold && parent->item.status != 'M';
    bool goes = item->status == 'D' || item->status == 'T';
    if ((goes && !goes_with_parent) || item->held || item->conflict || item->unknown)
        g_ptr_array_add(sum->named, item);
}

static void place_entries(Builder *builder)
{
    g_autoptr(GHashTable) sums = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *entries = builder->review->items;

    for (guint i = 0; i < entries->len; i++) {
        Entry *parent = parent_of(builder, entries->pdata[i]);

        if (parent && parent->item.status != 'M')
            parent->item.implied = true;
    }
    for (guint i = 0; i < entries->len; i++) {
        Entry *entry = entries->pdata[i];

        if (entry->selected && entry->fold)
            add_to_sum(builder, sums, entry);
        else if (entry->selected)
            g_ptr_array_add(builder->review->shown, &entry->item);
    }
}

BnReview *bn_review_new(const BnReviewSetup *setup, GError **error)
{
    const BnReviewSides *sides = setup->sides;
    BnPlan *plan = sides
                       ? sides->plan
                       : bn_plan_new(setup->workspace, setup->settings, setup->draft, NULL, error);
    if (!plan)
        return NULL;

    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(BnReview) review = g_new(BnReview, 1);
    Builder builder = {setup, review, by_path};
    bool pinned = !sides && bn_draft_has_snapshot(setup->draft);

    *review = (BnReview){
        .shown = g_ptr_array_new(),
        .sums = g_ptr_array_new_with_free_func(sum_free),
        .histories =
            setup->path_count == 0 && !sides ? bn_review_histories(plan) : g_ptr_array_new(),
        .store = sides ? sides->after : bn_draft_store(setup->draft),
        .items = g_ptr_array_new_with_free_func(entry_free),
        .plan = sides ? NULL : plan,
    };
    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];

        if (is_worth_telling(item) && (!pinned || item->git_dir || *item->layer->name))
            add_entry(&builder, item, change_of(item));
    }
    if (pinned && !add_pinned_files(&builder, error))
        return NULL;
    review->before = sides ? sides->before : bn_overlay_baseline(review->store);
    for (size_t i = 0; i < setup->path_count; i++) {
        if (!select_path(&builder, setup->paths[i], error))
            return NULL;
    }
    fold_entries(&builder);
    place_entries(&builder);
    find_renames(review->shown);
    return g_steal_pointer(&review);
}

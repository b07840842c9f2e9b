#include "fs/draft/review/history.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/repo/history/heads.h"
#include "fs/repo/history/jj.h"

#define STASH "refs/stash"
#define REFLOG_LIMIT ((size_t)64 << 20)
/* jj has a ref here for every commit that it ever made, to keep git from pruning them. */
#define JJ_KEEP "refs/jj/keep/"

static void history_free(void *data)
{
    BnReviewHistory *review = data;

    g_free(review->path);
    g_ptr_array_unref(review->commits);
    g_array_unref(review->refs);
    g_array_unref(review->stashes);
    g_array_unref(review->changes);
    bn_history_free(review->history);
    bn_store_free(review->host);
    g_clear_pointer(&review->repos, g_ptr_array_unref);
    g_free(review);
}

static BnReviewHistory *history_new(const BnLayer *layer, const char *path, const char *git_dir)
{
    BnReviewHistory *review = g_new0(BnReviewHistory, 1);

    review->path = bn_path_join(*layer->name ? bn_root_path(layer->host) : "", path);
    review->commits = g_ptr_array_new();
    review->refs = g_array_new(FALSE, FALSE, sizeof(BnReviewRef));
    review->stashes = g_array_new(FALSE, FALSE, sizeof(BnReviewCommit));
    review->changes = g_array_new(FALSE, FALSE, sizeof(BnReviewCommit));
    review->host = bn_direct_store_new(layer->host);
    review->history = bn_layer_history(layer, review->host, git_dir, NULL);
    return review;
}

static void keep_if_any(GPtrArray *all, BnReviewHistory *review)
{
    if (review->commits->len + review->refs->len + review->stashes->len + review->changes->len > 0)
        g_ptr_array_add(all, review);
    else
        history_free(review);
}

static void add_commit(GArray *list, const BnCommit *commit, const char *status)
{
    if (commit)
        g_array_append_vals(list, &(BnReviewCommit){commit, status}, 1);
}

static BnReviewRef judge_ref(BnHistory *history, const BnRefChange *change)
{
    g_autoptr(GPtrArray) old = g_ptr_array_new();
    g_autoptr(GPtrArray) new = g_ptr_array_new();

    if (!*change->old || !*change->new)
        return (BnReviewRef){change, *change->new ? "created" : "deleted", 0};
    if (bn_git_symbolic_target(change->old) || bn_git_symbolic_target(change->new))
        return (BnReviewRef){change, "switched", 0};
    g_ptr_array_add(old, change->old);
    g_ptr_array_add(new, change->new);

    g_autoptr(GPtrArray) dropped = bn_history_between(history, old, new);
    return (BnReviewRef){change, dropped->len > 0 ? "rewritten" : "moved", dropped->len};
}

/* The ids of the stashes, newest first. A reftable's log is not read, so there it is the top one.
 */
static GPtrArray *read_stashes(BnStore *store, const char *git_dir, const char *top)
{
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = bn_path_join(git_dir, "logs/" STASH);
    g_autoptr(GBytes) log = NULL;

    if (bn_store_read(store, path, REFLOG_LIMIT, &log) == 0 && g_bytes_get_size(log) > 0) {
        g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(log, NULL), "\n", -1);

        for (guint i = g_strv_length(lines); i-- > 0;) {
            const char *id = strchr(lines[i], ' ');
            if (id)
                g_ptr_array_add(ids, g_strndup(id + 1, strcspn(id + 1, " ")));
        }
    }
    if (top && *top && !g_ptr_array_find_with_equal_func(ids, top, g_str_equal, NULL))
        g_ptr_array_insert(ids, 0, g_strdup(top));
    return ids;
}

/* Returns the ids of the new stashes. */
static GPtrArray *add_stashes(BnReviewHistory *review, const BnRepoChange *repo,
                              const BnRefChange *top)
{
    g_autoptr(GPtrArray) old = read_stashes(repo->host, repo->git_dir, top ? top->old : NULL);
    GPtrArray *new = read_stashes(repo->layer->store, repo->git_dir, top ? top->new : NULL);
    guint at;

    for (guint i = 0; i < old->len; i++) {
        if (g_ptr_array_find_with_equal_func(new, old->pdata[i], g_str_equal, &at))
            g_ptr_array_remove_index(new, at);
        else if (!top || top->item->role == BN_GIT_REF || !*top->new)
            add_commit(review->stashes, bn_history_commit(review->history, old->pdata[i]),
                       "deleted");
    }
    for (guint i = 0; i < new->len; i++)
        add_commit(review->stashes, bn_history_commit(review->history, new->pdata[i]), "created");
    return new;
}

static BnReviewHistory *review_git(const BnRepoChange *repo)
{
    BnReviewHistory *review = history_new(repo->layer, repo->git_dir, repo->git_dir);
    g_autoptr(GPtrArray) known = bn_repo_host_tips(repo);
    g_autoptr(GPtrArray) tips = g_ptr_array_new();
    const BnRefChange *stash = NULL;

    for (guint i = 0; i < repo->refs->len; i++) {
        const BnRefChange *change = repo->refs->pdata[i];

        if (g_str_equal(change->name, STASH)) {
            stash = change;
        } else if (!g_str_has_prefix(change->name, JJ_KEEP)) {
            BnReviewRef ref = judge_ref(review->history, change);
            g_array_append_val(review->refs, ref);
            g_ptr_array_add(tips, change->new);
            g_ptr_array_add(known, g_strdup(change->old));
        }
    }
    /* A stash also brings the commit that it was made on. */
    g_autoptr(GPtrArray) stashes = add_stashes(review, repo, stash);
    for (guint i = 0; i < stashes->len; i++) {
        const BnCommit *commit = bn_history_commit(review->history, stashes->pdata[i]);

        if (commit && commit->parents->len > 0)
            g_ptr_array_add(tips, commit->parents->pdata[0]);
    }
    g_ptr_array_extend_and_steal(review->commits, bn_history_between(review->history, tips, known));
    return review;
}

/* The commits that jj shows, by the operations that were or are heads on each side. */
typedef struct {
    GPtrArray *base; /* when the draft began */
    GPtrArray *draft;
    GPtrArray *known; /* `base`, and the host's now */
} Heads;

static void read_heads(const BnLayer *layer, BnStore *host, const char *repo, const Heads *heads)
{
    g_autofree char *dir = bn_path_join(repo, BN_JJ_OPERATION_HEADS);
    g_autoptr(GPtrArray) entries = NULL;
    g_auto(BnOrigin) origin = {0};

    bn_overlay_origin(layer->store, dir, &origin);
    for (guint i = 0; origin.names && i < origin.names->len; i++) {
        const char *operation = origin.names->pdata[i];
        g_autofree char *path = bn_path_join(dir, operation);

        bn_jj_add_heads(layer->store, repo, operation,
                        bn_type_at(layer->store, path) ? heads->draft : heads->base);
    }
    for (guint i = 0; i < heads->base->len; i++)
        g_ptr_array_add(heads->known, g_strdup(heads->base->pdata[i]));
    if (host->ops->list(host, dir, &entries) < 0)
        return;
    for (guint i = 0; i < entries->len; i++)
        bn_jj_add_heads(host, repo, ((BnEntry *)entries->pdata[i])->name, heads->known);
}

static GHashTable *change_ids(const GPtrArray *commits)
{
    GHashTable *ids = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < commits->len; i++) {
        const BnCommit *commit = commits->pdata[i];

        if (commit->change)
            g_hash_table_add(ids, commit->change);
    }
    return ids;
}

static bool is_among(GHashTable *ids, const BnCommit *commit)
{
    return commit->change && g_hash_table_contains(ids, commit->change);
}

static BnReviewHistory *review_jj(const BnLayer *layer, const char *repo)
{
    g_autoptr(BnStore) host = bn_direct_store_new(layer->host);
    g_autofree char *git_dir = bn_jj_git_dir(host, repo);
    BnReviewHistory *review = history_new(layer, repo, git_dir ? git_dir : repo);
    g_autoptr(GPtrArray) base = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) draft = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);

    read_heads(layer, host, repo, &(Heads){base, draft, known});

    g_autoptr(GPtrArray) came = bn_history_between(review->history, draft, known);
    g_autoptr(GPtrArray) went = bn_history_between(review->history, base, draft);
    g_autoptr(GHashTable) came_ids = change_ids(came);
    g_autoptr(GHashTable) went_ids = change_ids(went);
    for (guint i = 0; i < came->len; i++)
        add_commit(review->changes, came->pdata[i],
                   is_among(went_ids, came->pdata[i]) ? "rewritten" : "created");
    for (guint i = 0; i < went->len; i++) {
        if (!is_among(came_ids, went->pdata[i]))
            add_commit(review->changes, went->pdata[i], "abandoned");
    }
    return review;
}

static bool is_new_operation(const BnItem *item)
{
    return item->role == BN_JJ_HEAD && item->new_mode && item->fate != BN_FATE_NEEDLESS &&
           bn_path_below(BN_JJ_OPERATION_HEADS, bn_path_below(item->git_dir, item->path));
}

GPtrArray *bn_review_histories(const BnPlan *plan)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) repos = bn_plan_repositories(plan);
    GPtrArray *all = g_ptr_array_new_with_free_func(history_free);

    for (guint i = 0; i < repos->len; i++) {
        BnReviewHistory *review = review_git(repos->pdata[i]);

        review->repos = g_ptr_array_ref(repos);
        keep_if_any(all, review);
    }
    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];

        if (is_new_operation(item) &&
            g_hash_table_add(seen, bn_layer_key(item->layer, item->git_dir)))
            keep_if_any(all, review_jj(item->layer, item->git_dir));
    }
    return all;
}

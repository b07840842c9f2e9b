#include "fs/draft/apply/repos.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/draft/note.h"
#include "fs/repo/history/heads.h"
#include "fs/repo/index.h"

static void ref_change_free(void *data)
{
    BnRefChange *ref = data;

    g_free(ref->name);
    g_free(ref->old);
    g_free(ref->new);
    g_free(ref);
}

static void repo_free(void *data)
{
    BnRepoChange *repo = data;

    bn_store_free(repo->host);
    g_free(repo->git_dir);
    g_ptr_array_unref(repo->refs);
    g_hash_table_unref(repo->indexes);
    g_free(repo);
}

static BnRepoChange *repo_of(GPtrArray *repos, const BnLayer *layer, const char *git_dir)
{
    g_autoptr(BnStore) host = bn_direct_store_new(layer->host);
    g_autofree char *common =
        bn_git_common_dir(bn_type_at(host, git_dir) ? host : layer->store, git_dir);
    g_autofree char *head = bn_path_join(common, "HEAD");

    for (guint i = repos->len; i-- > 0;) {
        BnRepoChange *repo = repos->pdata[i];

        if (repo->layer == layer && g_str_equal(repo->git_dir, common))
            return repo;
    }
    BnRepoChange *repo = g_new0(BnRepoChange, 1);
    repo->layer = layer;
    repo->is_new = !bn_type_at(host, head);
    repo->host = g_steal_pointer(&host);
    repo->git_dir = g_steal_pointer(&common);
    repo->refs = g_ptr_array_new_with_free_func(ref_change_free);
    repo->indexes = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_add(repos, repo);
    return repo;
}

static void add_ref(BnRepoChange *repo, BnItem *item, const char *name, const char *old,
                    const char *new)
{
    BnRefChange ref = {g_strdup(name), g_strdup(old ? old : ""), g_strdup(new ? new : ""), item};

    g_ptr_array_add(repo->refs, g_memdup2(&ref, sizeof ref));
}

/* For an item that stands for all the refs in `git_dir`. */
static void add_differences(BnRepoChange *repo, BnItem *item, const char *git_dir)
{
    g_autoptr(GHashTable) old = bn_git_read_refs(repo->host, git_dir);
    g_autoptr(GHashTable) new = bn_git_read_refs(repo->layer->store, git_dir);
    const char *worktree = bn_path_below(repo->git_dir, git_dir);
    GHashTableIter each;
    void *name;
    void *value;

    if (!old || !new) {
        add_ref(repo, item, "refs", NULL, "its list of refs");
        return;
    }
    if (!item->old.st.st_mode)
        g_hash_table_remove(old, "HEAD");
    g_hash_table_iter_init(&each, new);
    while (g_hash_table_iter_next(&each, &name, &value)) {
        g_autofree char *whole = bn_path_join(worktree, name);

        if (g_strcmp0(g_hash_table_lookup(old, name), value) != 0 &&
            (!*worktree || g_str_equal(name, "HEAD")))
            add_ref(repo, item, whole, g_hash_table_lookup(old, name), value);
    }
    g_hash_table_iter_init(&each, old);
    while (!*worktree && g_hash_table_iter_next(&each, &name, &value)) {
        if (!g_hash_table_contains(new, name))
            add_ref(repo, item, name, value, NULL);
    }
}

/* The directory of the new repository or worktree whose HEAD the item brings, or NULL. */
static char *new_checkout(const BnItem *item)
{
    const char *name = NULL;

    if (!item->change || item->old.st.st_mode || !S_ISREG(item->new_mode) ||
        !g_str_equal(bn_path_name(item->path), "HEAD") ||
        bn_git_role(item->layer->store, item->path, &name) != BN_GIT_REF ||
        !g_str_equal(name, "HEAD"))
        return NULL;
    return bn_path_parent(item->path);
}

static void add_item(GPtrArray *repos, BnItem *item)
{
    g_autofree char *checkout = NULL;
    BnRepoChange *repo;

    if (item->role == BN_GIT_INDEX)
        g_hash_table_insert(repo_of(repos, item->layer, item->git_dir)->indexes, item->git_dir,
                            item);
    if (item->fate == BN_FATE_NEEDLESS || item->fate == BN_FATE_LEFT)
        return;
    if (item->role == BN_GIT_REF && item->new_ref) {
        repo = repo_of(repos, item->layer, item->git_dir);
        add_ref(repo, item, bn_path_below(repo->git_dir, item->path),
                item->base_ref ? item->base_ref : item->host_ref, item->new_ref);
    } else if (item->role == BN_GIT_REFTABLE && item->change) {
        add_differences(repo_of(repos, item->layer, item->git_dir), item, item->git_dir);
    } else if (item->role == BN_GIT_REFLOG && g_str_has_suffix(item->path, "logs/refs/stash")) {
        repo_of(repos, item->layer, item->git_dir);
    } else if ((checkout = new_checkout(item))) {
        add_differences(repo_of(repos, item->layer, checkout), item, checkout);
    }
}

static int compare_refs(const void *a, const void *b)
{
    return strcmp((*(BnRefChange *const *)a)->name, (*(BnRefChange *const *)b)->name);
}

GPtrArray *bn_plan_repositories(const BnPlan *plan)
{
    GPtrArray *repos = g_ptr_array_new_with_free_func(repo_free);

    for (guint i = 0; i < plan->items->len; i++)
        add_item(repos, plan->items->pdata[i]);
    for (guint i = 0; i < repos->len; i++)
        g_ptr_array_sort(((BnRepoChange *)repos->pdata[i])->refs, compare_refs);
    return repos;
}

GPtrArray *bn_repo_host_tips(const BnRepoChange *repo)
{
    g_autoptr(GHashTable) refs = bn_git_read_refs(repo->host, repo->git_dir);
    GPtrArray *tips = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;
    void *value;

    if (!refs)
        return tips;
    g_hash_table_iter_init(&each, refs);
    while (g_hash_table_iter_next(&each, NULL, &value))
        g_ptr_array_add(tips, g_strdup(value));
    return tips;
}

BnHistory *bn_layer_history(const BnLayer *layer, BnStore *host, const char *git_dir,
                            GHashTable *only)
{
    BnObjects *objects = bn_objects_new(host, git_dir);
    g_autofree char *shallow = bn_path_join(git_dir, "shallow");

    bn_objects_add_draft(objects, layer->store, git_dir, only);
    /* An apply brings along what the host has pruned and its refs need. An undo brings nothing. */
    if (layer->snapshot && (!only || g_hash_table_size(only) > 0))
        bn_objects_add_draft(objects, layer->snapshot, git_dir, NULL);

    BnHistory *history = bn_history_new(objects);
    bn_history_add_shallow(history, host, git_dir);
    if (!only || g_hash_table_contains(only, shallow))
        bn_history_add_shallow(history, layer->store, git_dir);
    return history;
}

static bool writes_id(const BnRefChange *ref)
{
    return ref->item->fate == BN_FATE_APPLY && *ref->new && !bn_git_symbolic_target(ref->new);
}

static void check_history(const BnRepoChange *repo, BnHistory *history)
{
    g_autoptr(GPtrArray) tips = g_ptr_array_new();

    for (guint i = 0; i < repo->refs->len; i++) {
        if (writes_id(repo->refs->pdata[i]))
            g_ptr_array_add(tips, ((BnRefChange *)repo->refs->pdata[i])->new);
    }
    if (tips->len == 0)
        return;

    /* One walk for all; only if that fails, one for each. */
    g_autoptr(GPtrArray) known = bn_repo_host_tips(repo);
    g_autofree char *any = bn_history_find_gap(history, tips, known);
    for (guint i = 0; any && i < repo->refs->len; i++) {
        const BnRefChange *ref = repo->refs->pdata[i];

        g_ptr_array_set_size(tips, 1);
        tips->pdata[0] = ref->new;
        g_autofree char *gap = writes_id(ref) ? bn_history_find_gap(history, tips, known) : NULL;
        if (gap)
            bn_item_set_fate(
                ref->item, BN_FATE_CONFLICT, "history",
                g_strdup_printf("%s needs %.64s, which is missing or damaged", ref->name, gap));
    }
}

/* The tree that HEAD comes to; "" for none. */
static const char *tree_of(BnHistory *history, GHashTable *refs)
{
    const BnCommit *commit = bn_history_commit(history, bn_git_resolve(refs, "HEAD"));

    return commit ? commit->tree : "";
}

/* Changes the host's `refs` of a checkout as the plan would. Returns an item that moves HEAD. */
static BnItem *foresee(const BnRepoChange *repo, const char *checkout, GHashTable *refs)
{
    const char *worktree = bn_path_below(repo->git_dir, checkout);
    BnItem *mover = NULL;

    for (guint i = 0; i < repo->refs->len; i++) {
        const BnRefChange *ref = repo->refs->pdata[i];
        const char *name =
            g_str_has_prefix(ref->name, "refs/") ? ref->name : bn_path_below(worktree, ref->name);

        if (!name || ref->item->fate != BN_FATE_APPLY)
            continue;
        g_autofree char *before = g_strdup(bn_git_resolve(refs, "HEAD"));
        g_hash_table_insert(refs, g_strdup(name), g_strdup(ref->new));
        if (!g_str_equal(before, bn_git_resolve(refs, "HEAD")))
            mover = ref->item;
    }
    return mover;
}

static bool differs_from_host(const BnRepoChange *repo, const BnItem *index)
{
    g_autofree char *theirs = NULL;
    g_autofree char *ours = NULL;

    return S_ISREG(index->old.st.st_mode) && S_ISREG(index->new_mode) &&
           bn_note_in_role(repo->host, index->path, &index->old, BN_GIT_INDEX, &theirs) == 0 &&
           bn_note_in_role(repo->layer->store, index->path, &index->change->new, BN_GIT_INDEX,
                           &ours) == 0 &&
           !bn_notes_equal(theirs, ours);
}

/* The host's index holds nothing of its own if it is just its HEAD, which the draft has built on.
 */
static bool is_overtaken(const BnRepoChange *repo, BnHistory *history, const BnItem *index)
{
    g_autoptr(GHashTable) ours = bn_git_read_refs(repo->layer->store, index->git_dir);
    g_autoptr(GHashTable) theirs = bn_git_read_refs(repo->host, index->git_dir);
    g_autoptr(GBytes) bytes = NULL;

    if (!ours || !theirs || bn_store_read(repo->host, index->path, G_MAXINT, &bytes) < 0)
        return false;

    g_autofree char *tree = bn_git_index_tree(bytes);
    const char *head = bn_git_resolve(theirs, "HEAD");
    return g_strcmp0(tree, tree_of(history, theirs)) == 0 &&
           bn_history_reaches(history, bn_git_resolve(ours, "HEAD"), head);
}

static void refuse_index(BnItem *index, const char *detail)
{
    index->forceable = true;
    bn_item_set_fate(index, BN_FATE_CONFLICT, "changed", g_strdup(detail));
}

/* With the index of one side and the HEAD of the other, the next commit would revert work. */
static void check_index(const BnRepoChange *repo, BnHistory *history, BnItem *index, bool force)
{
    g_autoptr(GHashTable) ours = bn_git_read_refs(repo->layer->store, index->git_dir);
    g_autoptr(GHashTable) theirs = bn_git_read_refs(repo->host, index->git_dir);

    if (!ours || !theirs)
        return;

    const char *drafts = tree_of(history, ours);
    const char *hosts = tree_of(history, theirs);
    BnItem *mover = foresee(repo, index->git_dir, theirs);
    const char *after = tree_of(history, theirs);
    bool is_drafts = g_str_equal(after, drafts);
    bool is_hosts = g_str_equal(after, hosts);

    if (!is_drafts && !is_hosts && mover) {
        bn_item_set_fate(mover, BN_FATE_CONFLICT, "ref",
                         g_strdup("the host has checked out a branch that the draft has moved"));
    } else if (!is_drafts && index->fate == BN_FATE_APPLY) {
        if (force)
            index->fate = BN_FATE_NEEDLESS;
        else
            refuse_index(index, "the host has moved on from the commit that it goes with");
    } else if (!is_hosts && index->fate == BN_FATE_NEEDLESS && differs_from_host(repo, index)) {
        if (force)
            index->fate = BN_FATE_APPLY;
        else
            refuse_index(index, "the host has changed it, and the draft has moved HEAD");
    }
}

static bool has_conflict(const BnRepoChange *repo)
{
    for (guint i = 0; i < repo->refs->len; i++) {
        if (((BnRefChange *)repo->refs->pdata[i])->item->fate == BN_FATE_CONFLICT)
            return true;
    }
    return false;
}

/* The paths of the repository that the host is given from the draft. */
static GHashTable *arriving_in(const BnPlan *plan, const BnRepoChange *repo)
{
    GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];

        if (item->layer == repo->layer && item->git_dir && item->change && item->new_mode &&
            item->fate == BN_FATE_APPLY)
            g_hash_table_add(paths, item->path);
    }
    return paths;
}

static void check_repository(const BnPlan *plan, const BnRepoChange *repo, bool force)
{
    g_autoptr(GHashTable) arriving = arriving_in(plan, repo);
    g_autoptr(BnHistory) after = bn_layer_history(repo->layer, repo->host, repo->git_dir, arriving);
    GHashTableIter each;
    void *value;

    check_history(repo, after);
    g_hash_table_iter_init(&each, repo->indexes);
    while (!has_conflict(repo) && g_hash_table_iter_next(&each, NULL, &value)) {
        BnItem *index = value;

        if (index->change && index->fate == BN_FATE_CONFLICT && index->forceable &&
            S_ISREG(index->new_mode) && is_overtaken(repo, after, index))
            bn_item_set_fate(index, BN_FATE_APPLY, NULL, NULL);
        if (index->change && (index->fate == BN_FATE_APPLY || repo->refs->len > 0))
            check_index(repo, after, index, force);
    }
}

void bn_plan_check_repositories(BnPlan *plan, bool force)
{
    g_autoptr(GPtrArray) repos = bn_plan_repositories(plan);

    for (guint i = 0; i < repos->len; i++) {
        if (!((BnRepoChange *)repos->pdata[i])->is_new)
            check_repository(plan, repos->pdata[i], force);
    }
}

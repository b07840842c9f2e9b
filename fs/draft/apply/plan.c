#include "fs/draft/apply/plan.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/apply/planner.h"
#include "fs/draft/apply/repos.h"
#include "fs/draft/note.h"
#include "fs/draft/protected.h"

static int add_change(BnPlanner *planner, const BnChange *change)
{
    BnItem *item;
    int result = bn_planner_add(planner, change->path, &item);

    item->change = change;
    item->new_mode = change->new.st.st_mode;
    item->base = g_strdup(change->base);
    /* Where the host does not show through, what is applied would vanish from the draft. */
    item->stays = change->seeded || planner->empty;
    /* The status that was judged, so that anything since is noticed. */
    if (!item->stays)
        item->old = change->old;
    return result;
}

static bool is_chosen(const BnPlanner *planner, const BnItem *item)
{
    const char *const *paths = planner->choice->paths;

    if (!paths)
        return true;
    if (*planner->layer->name || bn_path_in_repository(item->path))
        return false;
    while (*paths && !bn_path_below(*paths, item->path))
        paths++;
    return *paths != NULL;
}

static BnItem *parent_of(const BnPlanner *planner, const BnItem *item)
{
    g_autofree char *parent = bn_path_parent(item->path);

    return g_hash_table_lookup(planner->by_path, parent);
}

static bool makes_dir(const BnItem *item)
{
    return S_ISDIR(item->new_mode) && !S_ISDIR(item->old.st.st_mode);
}

/* What is chosen or allowed brings along the directories that it needs. */
static void choose(const BnPlanner *planner)
{
    const GPtrArray *items = planner->part->items;
    const BnRules *allow = planner->choice->allow;

    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        bool is_dir = S_ISDIR(item->new_mode ? item->new_mode : item->old.st.st_mode);
        item->fate = is_chosen(planner, item) ? BN_FATE_APPLY : BN_FATE_LEFT;
        if (item->fate == BN_FATE_LEFT && item->unchanged) {
            item->fate = BN_FATE_NEEDLESS;
            item->stays = true;
        }
        item->allowed = allow && bn_rules_match(allow, item->path, is_dir);
    }
    for (guint i = items->len; i-- > 0;) {
        const BnItem *item = items->pdata[i];
        BnItem *parent = parent_of(planner, item);
        if (item->fate == BN_FATE_APPLY && parent && makes_dir(parent)) {
            parent->fate = BN_FATE_APPLY;
            parent->allowed |= item->allowed && !parent->old.st.st_mode;
        }
    }
}

/* For a change whose old side is not the host's. Returns 1 if the host has it already. */
static int compare_with_host(const BnPlanner *planner, const BnItem *item, bool *host_changed)
{
    const BnStat *new = &item->change->new;
    g_autofree char *theirs = NULL;
    g_autofree char *ours = NULL;

    *host_changed = false;
    if (!item->old.st.st_mode || (S_ISDIR(item->old.st.st_mode) && S_ISDIR(item->new_mode)))
        return item->old.st.st_mode || !item->new_mode;
    int result = bn_note_take(planner->host, planner->host, item->path, &item->old, &theirs);
    if (result == 0 && item->new_mode)
        result = bn_note_take(planner->host, planner->layer->store, item->path, new, &ours);
    *host_changed = !bn_notes_equal(theirs, item->base);
    return result < 0 ? result : bn_notes_equal(theirs, ours);
}

static int judge(BnPlanner *planner, BnItem *item)
{
    bool host_changed = item->change && item->change->conflict;
    int result = item->change && item->stays ? compare_with_host(planner, item, &host_changed) : 0;

    planner->at = item->path;
    if (item->change && item->change->unreadable) {
        bn_item_set_fate(item, BN_FATE_CONFLICT, "unreadable",
                         g_strdup("the host's directory cannot be read, so it cannot be moved"));
        return 0;
    }
    if (result > 0 && !item->change->seeded) {
        item->fate = BN_FATE_NEEDLESS;
        return 0;
    }
    bool there_already = result > 0;
    if (result >= 0 && item->role != BN_GIT_OUTSIDE)
        result = bn_planner_judge_git(planner, item, host_changed);
    else if (host_changed)
        bn_planner_conflict(planner, item, true);
    if (there_already && (item->new_mode || item->allowed))
        item->fate = BN_FATE_NEEDLESS;
    if (result >= 0 && item->fate != BN_FATE_NEEDLESS)
        bn_planner_judge_hold(planner, item);
    return MIN(result, 0);
}

static bool goes_ahead(const BnItem *item)
{
    return item->fate == BN_FATE_APPLY || item->fate == BN_FATE_CONFLICT;
}

static void hold_with(BnItem *item, const BnItem *other)
{
    bn_item_set_fate(item, BN_FATE_HELD, other->reason, g_strdup(other->detail));
}

/* Nothing comes or goes in a directory whose own coming or going is held. */
static void follow_parents(const BnPlanner *planner)
{
    const GPtrArray *items = planner->part->items;

    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        const BnItem *parent = parent_of(planner, item);
        if (!parent || !goes_ahead(item) ||
            S_ISDIR(parent->old.st.st_mode) == S_ISDIR(parent->new_mode))
            continue;
        if (parent->fate == BN_FATE_HELD && (makes_dir(parent) || !item->allowed))
            hold_with(item, parent);
    }
}

/* A directory goes only if all in it does. */
static void follow_children(const BnPlanner *planner)
{
    const GPtrArray *items = planner->part->items;

    for (guint i = items->len; i-- > 0;) {
        const BnItem *item = items->pdata[i];
        BnItem *parent = parent_of(planner, item);
        if (!parent || !goes_ahead(parent) || S_ISDIR(parent->new_mode) || goes_ahead(item) ||
            !item->old.st.st_mode)
            continue;
        if (item->fate == BN_FATE_HELD)
            hold_with(parent, item);
        else if (item->fate == BN_FATE_LEFT || !parent->new_mode)
            parent->fate = item->fate;
        else
            bn_item_block(parent, item->path);
    }
}

/* Adds the directories that only a seed or packed-refs has implied. */
static int provide_parent(BnPlanner *planner, BnItem *item)
{
    g_autofree char *path = bn_path_parent(item->path);
    BnItem *parent = g_hash_table_lookup(planner->by_path, path);
    BnStat stat;

    if (parent && goes_ahead(parent) && S_ISDIR(parent->new_mode))
        return 0;
    int result = bn_store_probe(planner->host, path, &stat);
    if (result < 0)
        return result;
    if (parent && goes_ahead(parent) && !parent->new_mode && parent->git_dir) {
        /* git has pruned the directory of a ref that it packed. */
        parent->new_mode = S_ISDIR(stat.st.st_mode) ? stat.st.st_mode : S_IFDIR | 0755;
        parent->fate = S_ISDIR(stat.st.st_mode) ? BN_FATE_NEEDLESS : parent->fate;
        return provide_parent(planner, parent);
    }
    if (S_ISDIR(stat.st.st_mode))
        return 0;
    if (stat.st.st_mode || parent) {
        bn_item_block(item, path);
        return 0;
    }
    result = bn_planner_add(planner, path, &parent);
    if (result == 0)
        result = bn_store_probe(planner->layer->store, path, &stat);
    parent->new_mode = S_ISDIR(stat.st.st_mode) ? stat.st.st_mode : S_IFDIR | 0755;
    return result;
}

static int provide_parents(BnPlanner *planner)
{
    const GPtrArray *items = planner->part->items;
    int result = 0;

    for (guint i = 0; result == 0 && i < items->len; i++) {
        BnItem *item = items->pdata[i];
        if (item->fate == BN_FATE_APPLY && item->new_mode)
            result = provide_parent(planner, item);
    }
    return result;
}

/* A new name for a file that is otherwise unchanged becomes a hard link on the host too. */
static void find_links(BnPlanner *planner, const GPtrArray *touched)
{
    g_autoptr(GHashTable) by_inode = g_hash_table_new(g_int64_hash, g_int64_equal);
    const GPtrArray *items = planner->part->items;

    for (guint i = 0; i < touched->len; i++) {
        BnChange *same = touched->pdata[i];
        if (same->new.st.st_nlink > 1 && same->old.st.st_mode && !same->conflict && !same->seeded)
            g_hash_table_insert(by_inode, &same->new.id.ino, same);
    }
    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        const BnStat *new = item->change ? &item->change->new : NULL;
        const BnChange *same = new ? g_hash_table_lookup(by_inode, &new->id.ino) : NULL;
        if (same && bn_id_equal(&same->new.id, &new->id) &&
            bn_planner_may_link(planner, item, same))
            item->twin = same;
    }
}

static int compare_items(const void *a, const void *b)
{
    return strcmp((*(BnItem *const *)a)->path, (*(BnItem *const *)b)->path);
}

static int plan_layer(BnPlanner *planner, const GPtrArray *changes, const GPtrArray *touched)
{
    GPtrArray *items = planner->part->items;
    int result = 0;

    for (guint i = 0; result == 0 && i < changes->len; i++)
        result = add_change(planner, changes->pdata[i]);
    if (result == 0)
        result = bn_planner_add_git_items(planner, touched);
    g_ptr_array_sort(items, compare_items);
    choose(planner);
    for (guint i = 0; result == 0 && i < items->len; i++) {
        if (((BnItem *)items->pdata[i])->fate == BN_FATE_APPLY)
            result = judge(planner, items->pdata[i]);
    }
    if (result < 0)
        return result;

    find_links(planner, touched);
    bn_planner_hold_repositories(planner);
    follow_parents(planner);
    bn_planner_hold_half_renames(planner);
    bn_planner_hold_renames(planner);
    if (planner->pinned)
        bn_planner_refuse_markers(planner);
    result = planner->pinned || planner->choice->merge ? bn_planner_merge(planner) : 0;
    if (result < 0)
        return result;
    g_ptr_array_sort(items, compare_items);
    follow_children(planner);
    bn_planner_block_nested_refs(planner);
    bn_planner_keep_refs(planner);
    result = provide_parents(planner);
    if (result == 0)
        result = bn_planner_refuse_orphans(planner);
    g_ptr_array_sort(items, compare_items);
    return result;
}

static BnGate *gate_of(const BnWorkspace *workspace, const BnSettings *settings,
                       const BnPlanner *planner, BnStore *store)
{
    const BnLayer *layer = planner->layer;
    BnGateSetup setup = {.store = store,
                         .settings = settings,
                         .protect = store == layer->store ? NULL : planner->protected};

    if (!*layer->name)
        return bn_workspace_gate(workspace, setup);
    setup.kind = BN_GATE_REPOSITORY;
    setup.workspace = workspace->path;
    setup.aliases = (const char *[]){bn_root_path(layer->host), NULL};
    return bn_gate_new(&setup);
}

static bool add_layer(BnPlan *plan, const BnWorkspace *workspace, const BnSettings *settings,
                      BnPlanner planner, GError **error)
{
    const BnLayer *layer = planner.layer;
    GPtrArray *touched = NULL;
    GPtrArray *changes = bn_changes_list_full(layer->store, &touched, error);

    if (!changes)
        return false;
    g_ptr_array_add(plan->changes, changes);
    g_ptr_array_add(plan->changes, touched);

    g_autoptr(BnStore) host = bn_direct_store_new(layer->host);
    g_autoptr(BnGate) host_gate = gate_of(workspace, settings, &planner, host);
    g_autoptr(BnGate) draft_gate = gate_of(workspace, settings, &planner, layer->store);
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(BnPlan) part = bn_plan_new_empty();
    g_autoptr(GHashTable) roles = bn_git_roles_new();
    planner.host = host;
    planner.roles = roles;
    planner.host_gate = host_gate;
    planner.draft_gate = draft_gate;
    planner.by_path = by_path;
    planner.part = part;
    int result = plan_layer(&planner, changes, touched);
    g_clear_pointer(&planner.packed, g_hash_table_unref);
    if (result < 0)
        return bn_fail_errno(error, result, "cannot compare %s/%s", bn_root_path(layer->host),
                             planner.at);
    g_ptr_array_extend_and_steal(plan->items, g_steal_pointer(&part->items));
    g_ptr_array_extend_and_steal(plan->merges, g_steal_pointer(&part->merges));
    return true;
}

BnPlan *bn_plan_new(const BnWorkspace *workspace, const BnSettings *settings, const BnDraft *draft,
                    const BnChoice *choice, GError **error)
{
    const GPtrArray *layers = bn_draft_layers(draft);
    g_autoptr(BnPlan) plan = bn_plan_new_empty();
    g_autoptr(GPtrArray) protected = bn_draft_protected(bn_draft_dir(draft), error);
    g_autoptr(GPtrArray) concealed =
        protected ? bn_draft_concealed(bn_draft_dir(draft), error) : NULL;
    const BnChoice all = {0};
    /* What a mount may let through is held all the same. */
    BnSettings strict = *settings;

    strict.allow_special = strict.read_only = false;
    if (!concealed)
        return NULL;
    bn_draft_stand_on_host(draft, true);
    for (guint i = 0; i < layers->len; i++) {
        const BnPlanner planner = {
            .layer = layers->pdata[i],
            .choice = choice ? choice : &all,
            .empty = i == 0 && bn_draft_is_empty(draft),
            .pinned = bn_draft_is_pinned(draft),
            .created = bn_draft_created(draft),
            .protected = protected,
            .concealed = concealed,
            .at = "",
        };
        if (!add_layer(plan, workspace, &strict, planner, error))
            return NULL;
    }
    bn_plan_check_repositories(plan, choice && choice->force);
    return g_steal_pointer(&plan);
}

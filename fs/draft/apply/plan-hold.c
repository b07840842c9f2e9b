/*
 * What a draft may do and the host is not to get unasked. Each change is put to the host's gate as
 * the operations that would make it, and is held if a view would be refused, or would tell the
 * user.
 */
#include "fs/base/path.h"
#include "fs/draft/apply/planner.h"
#include "fs/root/copy.h"

bool bn_verdict_holds(const BnVerdict *why)
{
    return why->reason != BN_REASON_NONE && why->reason != BN_REASON_UNKNOWN_NAME;
}

char *bn_verdict_detail(const BnVerdict *why)
{
    const char *detail = why->detail ? why->detail : "a rule";

    switch (why->reason) {
    case BN_REASON_GIT_CONFIG:
        return g_strdup_printf("git config that could run a program: %s", detail);
    case BN_REASON_NEW_REPOSITORY:
        return g_strdup_printf("the host would run it: %s", detail);
    case BN_REASON_HARD_LINK:
        return g_strdup("it has a hard link outside the workspace");
    case BN_REASON_NEW_OUTWARD_LINK:
        return g_strdup_printf("a link that leads out of the workspace, to %s", why->target);
    case BN_REASON_SPECIAL:
        return g_strdup(g_str_equal(detail, "device") ? "a device" : detail);
    case BN_REASON_HIDE:
        return g_strdup_printf("hidden: %s", detail);
    case BN_REASON_DENY:
        return g_strdup_printf("denied: %s", detail);
    default:
        return g_strdup_printf("protected: %s", detail);
    }
}

/* No checkout waits on an apply, so a tracked file is held like any other. */
static bool hold(BnItem *item, const BnVerdict *why)
{
    if (!bn_verdict_holds(why))
        return false;
    bn_item_set_fate(
        item, BN_FATE_HELD,
        bn_reason_word(why->reason == BN_REASON_TRACKED ? BN_REASON_PROTECT : why->reason),
        bn_verdict_detail(why));
    return true;
}

static int ask_to_alter(BnPlanner *planner, char *path, const BnStat *stat, BnAlter alter,
                        BnVerdict *why)
{
    BnTarget target = {.paths = (char *[]){path, NULL}, .stat = *stat};

    return bn_gate_judge(planner->host_gate,
                         &(BnOp){BN_OP_ALTER, .target = &target, .alter = alter}, why);
}

static GTree *xattrs_of(BnStore *store, const char *path)
{
    g_autoptr(BnFile) file = NULL;
    GTree *xattrs = NULL;

    if (store->ops->open(store, path, BN_ACCESS_INSPECT, NULL, &file) == 0)
        bn_handle_read_xattrs(file->handle, &xattrs);
    return xattrs;
}

/* The host's own file or directory stays, with other attributes or content. */
static int ask_in_place(BnPlanner *planner, const BnItem *item, BnVerdict *why)
{
    g_autoptr(GTree) before = xattrs_of(planner->host, item->path);
    g_autoptr(GTree) after = xattrs_of(planner->layer->store, item->path);
    const BnStat *old = &item->old;
    int result = 0;

    /* Any change would do to ask of a directory, or of a file's other names. */
    if (S_ISDIR(old->st.st_mode) || old->st.st_nlink > 1)
        result = ask_to_alter(planner, item->path, old, (BnAlter){.kinds = BN_ALTER_TIMES}, why);
    if (result == 0 && old->st.st_mode != item->new_mode)
        result = ask_to_alter(planner, item->path, old,
                              (BnAlter){BN_ALTER_MODE, .mode = item->new_mode}, why);
    for (GTreeNode *at = after ? g_tree_node_first(after) : NULL; at && result == 0;
         at = g_tree_node_next(at)) {
        GBytes *was = before ? g_tree_lookup(before, g_tree_node_key(at)) : NULL;
        if (!was || !g_bytes_equal(was, g_tree_node_value(at)))
            result = ask_to_alter(planner, item->path, old,
                                  (BnAlter){BN_ALTER_XATTR, "", .name = g_tree_node_key(at)}, why);
    }
    return result;
}

static void ask_gates(BnPlanner *planner, const BnItem *item, BnVerdict *why)
{
    BnStore *draft = planner->layer->store;
    mode_t old = item->old.st.st_mode;
    mode_t new = item->new_mode;
    bool same_type = !((old ^ new) & S_IFMT);
    g_autofree char *target = NULL;
    int result = 0;

    /* A ref that only packed-refs has is in no file. */
    if (old ? !same_type : !new)
        result = bn_gate_judge(planner->host_gate,
                               &(BnOp){BN_OP_REMOVE, item->path, .make.mode = old}, why);
    if (result < 0 || !new)
        return;
    /* A link that cannot be read counts as one that leads anywhere. */
    if (S_ISLNK(new) && draft->ops->readlink(draft, item->path, &target) < 0)
        target = g_strdup("/");

    BnOp op = {S_ISDIR(new) ? BN_OP_MAKE : BN_OP_PUT, item->path, .make = {new, .target = target},
               .coming = draft};
    if (!S_ISDIR(new) || !same_type)
        result = bn_gate_judge(planner->host_gate, &op, why);
    /* It must stay inside both with the rest of the draft and without, as some of that may be held.
     */
    op.kind = BN_OP_MAKE;
    if (result == 0 && target)
        result = bn_gate_judge(planner->draft_gate, &op, why);
    /* To put another file under a name, as pnpm does, leaves the one that stood there alone. */
    if (result == 0 && same_type &&
        (S_ISDIR(new) || (item->change && bn_id_equal(&item->old.id, &item->change->new.id))))
        ask_in_place(planner, item, why);
}

void bn_planner_judge_hold(BnPlanner *planner, BnItem *item)
{
    g_auto(BnVerdict) why = {0};

    if (item->allowed)
        return;
    ask_gates(planner, item, &why);
    item->unknown = why.reason == BN_REASON_UNKNOWN_NAME;
    if (!hold(item, &why) && item->change && item->change->seeded)
        bn_item_set_fate(item, BN_FATE_HELD, "seed", g_strdup("it was seeded"));
}

static bool may_be_held(const BnItem *item)
{
    return !item->allowed && (item->fate == BN_FATE_APPLY || item->fate == BN_FATE_CONFLICT);
}

/* The item from whose path the file of `item` was renamed, or NULL. */
static BnItem *old_name_of(GHashTable *vacated, const BnItem *item)
{
    const BnId *id = item->change && item->change->new.st.st_mode ? &item->change->new.id : NULL;
    BnItem *from = id ? g_hash_table_lookup(vacated, &id->ino) : NULL;

    return from && bn_id_equal(&from->change->old.id, id) ? from : NULL;
}

static BnItem *item_above(const BnPlanner *planner, const BnItem *item)
{
    g_autofree char *parent = bn_path_parent(item->path);

    return g_hash_table_lookup(planner->by_path, parent);
}

/* `asked` has the old names of the renames that were judged already. */
static void judge_rename(BnPlanner *planner, BnItem *from, BnItem *to, GHashTable *asked)
{
    const GPtrArray *items = planner->part->items;
    const BnRules *allow = planner->choice->allow;
    g_auto(BnVerdict) why = {0};

    /* A directory's copy has lost its identity, so its rename is told by what it held. */
    for (BnItem *left, *made;
         g_str_equal(bn_path_name(from->path), bn_path_name(to->path)) &&
         (left = item_above(planner, from)) && (made = item_above(planner, to)) &&
         !S_ISDIR(left->new_mode) && !S_ISDIR(made->old.st.st_mode);
         to = made)
        from = left;
    if (!g_hash_table_add(asked, from) ||
        bn_gate_judge(planner->host_gate, &(BnOp){BN_OP_RENAME, from->path, .to = to->path},
                      &why) == 0 ||
        why.reason == BN_REASON_NONE ||
        (allow && bn_rules_match(allow, why.path, S_ISDIR(bn_type_at(planner->host, why.path)))))
        return;
    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        if (may_be_held(item) &&
            (bn_path_below(from->path, item->path) || bn_path_below(to->path, item->path)))
            hold(item, &why);
    }
}

void bn_planner_hold_renames(BnPlanner *planner)
{
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) vacated = g_hash_table_new(g_int64_hash, g_int64_equal);
    const GPtrArray *items = planner->part->items;

    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        const BnStat *old = item->change ? &item->change->old : NULL;
        if (old && old->st.st_mode && !bn_id_equal(&old->id, &item->change->new.id))
            g_hash_table_insert(vacated, (void *)&old->id.ino, item);
    }
    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        BnItem *from = old_name_of(vacated, item);
        if (from && !from->change->seeded)
            judge_rename(planner, from, item, asked);
        else if (from && !S_ISDIR(item->new_mode) && may_be_held(item))
            bn_item_set_fate(item, BN_FATE_HELD, "seed",
                             g_strdup_printf("it was seeded, as %s", from->path));
    }
    /* Otherwise the draft would hold the only copy, and go with it when it is discarded. */
    for (guint i = 0; i < items->len; i++) {
        const BnItem *item = items->pdata[i];
        for (BnItem *from; item->fate == BN_FATE_HELD && (from = old_name_of(vacated, item)) &&
                           may_be_held(from) && !from->git_dir && !S_ISDIR(item->new_mode);
             item = from)
            bn_item_set_fate(from, BN_FATE_HELD, item->reason,
                             g_strdup_printf("it was renamed to %s, which is held", item->path));
    }
}

bool bn_planner_may_link(BnPlanner *planner, BnItem *item, const BnChange *unchanged)
{
    BnTarget target = {.paths = (char *[]){unchanged->path, NULL}, .stat = unchanged->old};
    g_auto(BnVerdict) why = {0};

    if (bn_gate_judge(planner->host_gate, &(BnOp){BN_OP_LINK, .target = &target, .to = item->path},
                      &why) < 0 &&
        may_be_held(item))
        hold(item, &why);
    return ask_to_alter(planner, unchanged->path, &unchanged->old,
                        (BnAlter){.kinds = BN_ALTER_TIMES}, &why) == 0 &&
           why.reason == BN_REASON_NONE;
}

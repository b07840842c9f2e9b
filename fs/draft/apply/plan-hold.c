/* What a draft may do and the host is not to get unasked. */
#include "fs/draft/apply/planner.h"
#include "fs/repo/protect/runs.h"

static char *describe(const BnVerdict *why)
{
    const char *detail = why->detail ? why->detail : "a rule";

    switch (why->reason) {
    case BN_REASON_GIT_CONFIG:
        return g_strdup_printf("git config that could run a program: %s", detail);
    case BN_REASON_NEW_REPOSITORY:
        return g_strdup_printf("the host would run it: %s", detail);
    case BN_REASON_HARD_LINK:
        return g_strdup("it has a hard link outside the workspace");
    case BN_REASON_HIDE:
        return g_strdup_printf("hidden: %s", detail);
    case BN_REASON_DENY:
        return g_strdup_printf("denied: %s", detail);
    default:
        return g_strdup_printf("protected: %s", detail);
    }
}

static void hold(BnItem *item, BnReason reason, char *detail)
{
    bn_item_set_fate(item, BN_FATE_HELD, bn_reason_word(reason), detail);
}

static int ask_to_change(BnPlanner *planner, const char *path, const BnStat *stat, BnVerdict *why)
{
    const BnAsk ask = {.operation = "apply", .verdict = why};
    const BnSubject subject = {.stat = stat, .paths = (const char *[]){path, NULL}};

    return bn_gate_change(planner->host_gate, &ask, &subject);
}

/* To put another file under its name, as pnpm does, leaves the one outside alone. */
static bool writes_linked_file(BnPlanner *planner, const BnItem *item, BnVerdict *why)
{
    const BnStat *old = &item->old;

    return item->change && !S_ISDIR(old->st.st_mode) && old->st.st_nlink > 1 &&
           bn_id_equal(&old->id, &item->change->new.id) &&
           ask_to_change(planner, item->path, old, why) < 0 && why->reason == BN_REASON_HARD_LINK;
}

/* It must stay inside both with the rest of the draft and without, as some of that may be held. */
static char *outward_target(BnPlanner *planner, const char *path)
{
    BnStore *draft = planner->layer->store;
    g_autofree char *target = NULL;

    if (draft->ops->readlink(draft, path, &target) < 0)
        return g_strdup("a place that cannot be read");
    if (bn_gate_link_is_outward(planner->draft_gate, path, target) ||
        bn_gate_link_is_outward(planner->host_gate, path, target))
        return g_steal_pointer(&target);
    return NULL;
}

static const BnRule *earlier_protection(const BnPlanner *planner, const BnItem *item)
{
    bool is_dir = S_ISDIR(item->old.st.st_mode) || S_ISDIR(item->new_mode);
    const BnRule *rule = NULL;

    for (guint i = 0; planner->protected && !rule && i < planner->protected->len; i++)
        rule = bn_rules_match(planner->protected->pdata[i], item->path, is_dir);
    return rule;
}

void bn_planner_judge_hold(BnPlanner *planner, BnItem *item)
{
    mode_t mode = item->new_mode;
    g_auto(BnVerdict) why = {0};

    if (item->allowed)
        return;

    g_autofree char *target = S_ISLNK(mode) ? outward_target(planner, item->path) : NULL;
    const BnRule *rule = earlier_protection(planner, item);
    if (bn_gate_holds(planner->host_gate, planner->layer->store, item->path, &why) ||
        writes_linked_file(planner, item, &why))
        hold(item, why.reason, describe(&why));
    else if (rule)
        hold(item, BN_REASON_PROTECT, g_strdup_printf("protected: %s", rule->pattern));
    else if (target)
        hold(item, BN_REASON_NEW_OUTWARD_LINK,
             g_strdup_printf("a link that leads out of the workspace, to %s", target));
    else if (S_ISCHR(mode) || S_ISBLK(mode))
        hold(item, BN_REASON_SPECIAL, g_strdup("a device"));
    else if (!S_ISDIR(mode) && (mode & (S_ISUID | S_ISGID)))
        hold(item, BN_REASON_SPECIAL, g_strdup("setuid or setgid"));
    else if (item->change && item->change->seeded)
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

void bn_planner_hold_renames(BnPlanner *planner)
{
    g_autoptr(GHashTable) vacated = g_hash_table_new(g_int64_hash, g_int64_equal);
    const GPtrArray *items = planner->part->items;

    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        const BnStat *old = item->change ? &item->change->old : NULL;
        if (old && old->st.st_mode && !S_ISDIR(old->st.st_mode) && !item->git_dir &&
            !bn_id_equal(&old->id, &item->change->new.id))
            g_hash_table_insert(vacated, (void *)&old->id.ino, item);
    }
    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        const BnItem *from = old_name_of(vacated, item);
        if (from && from->change->seeded && may_be_held(item))
            bn_item_set_fate(item, BN_FATE_HELD, "seed",
                             g_strdup_printf("it was seeded, as %s", from->path));
    }
    /* Otherwise the draft would hold the only copy, and go with it when it is discarded. */
    for (guint i = 0; i < items->len; i++) {
        const BnItem *item = items->pdata[i];
        for (BnItem *from;
             item->fate == BN_FATE_HELD && (from = old_name_of(vacated, item)) && may_be_held(from);
             item = from)
            bn_item_set_fate(from, BN_FATE_HELD, item->reason,
                             g_strdup_printf("it was renamed to %s, which is held", item->path));
    }
}

bool bn_planner_may_link(BnPlanner *planner, const BnChange *unchanged)
{
    g_auto(BnVerdict) why = {0};

    return ask_to_change(planner, unchanged->path, &unchanged->old, &why) == 0 &&
           why.reason == BN_REASON_NONE;
}

#include "fs/draft/apply/planner.h"

int bn_planner_add(BnPlanner *planner, const char *path, BnItem **out)
{
    BnItem *item = bn_plan_add(planner->part, planner->layer, path);
    const char *name = NULL;

    planner->at = item->path;
    g_hash_table_insert(planner->by_path, item->path, item);
    item->role = bn_git_role_among(planner->roles, planner->host, path, &name);
    item->git_dir = name ? bn_git_dir(path, name) : NULL;
    *out = item;
    return bn_store_probe(planner->host, path, &item->old);
}

void bn_planner_conflict(const BnPlanner *planner, BnItem *item, bool forceable)
{
    const char *reason = !item->old.st.st_mode ? "deleted" : item->base ? "changed" : "created";

    item->forced = forceable && planner->choice->force;
    if (item->forced)
        return;
    item->forceable = forceable;
    bn_item_set_fate(item, BN_FATE_CONFLICT, reason, g_strdup_printf("the host has %s it", reason));
}

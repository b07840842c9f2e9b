/* Renames that cannot be applied as the draft shows them. */
#include "fs/draft/apply/planner.h"
#include "fs/draft/renames.h"

/* The file that stood at the item's path, if it stands there no longer; else NULL. */
static const BnId *vacated_by(const BnItem *item)
{
    const BnChange *change = item->change;

    return change && change->old.st.st_mode && !S_ISDIR(change->old.st.st_mode) && !item->git_dir &&
                   !bn_id_equal(&change->old.id, &change->new.id)
               ? &change->old.id
               : NULL;
}

/* From an inode number to an item of `fate` that gives that file a name. */
static GHashTable *new_names(const GPtrArray *items, BnFate fate)
{
    GHashTable *names = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];

        if (item->fate == fate && item->change && item->new_mode)
            g_hash_table_insert(names, (void *)&item->change->new.id.ino, item);
    }
    return names;
}

void bn_planner_hold_half_renames(BnPlanner *planner)
{
    const GPtrArray *items = planner->part->items;
    g_autoptr(GHashTable) left = new_names(items, BN_FATE_LEFT);
    g_autoptr(GHashTable) applied = new_names(items, BN_FATE_APPLY);

    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        const BnId *id = item->fate == BN_FATE_APPLY && !item->allowed ? vacated_by(item) : NULL;
        const BnItem *to = id ? g_hash_table_lookup(left, &id->ino) : NULL;

        if (to && bn_id_equal(&to->change->new.id, id) && !g_hash_table_contains(applied, &id->ino))
            bn_item_set_fate(
                item, BN_FATE_HELD, "rename",
                g_strdup_printf("it was renamed to %s, which is not among the paths", to->path));
    }
}

/* Even with other paths chosen, since any apply cuts the whole draft loose from the host. */
int bn_planner_refuse_orphans(BnPlanner *planner)
{
    g_autoptr(GPtrArray) orphans = bn_renames_orphaned(planner->layer->store);

    for (guint i = 0; !planner->choice->force && i < orphans->len; i++) {
        const BnRename *rename = orphans->pdata[i];
        BnItem *item = g_hash_table_lookup(planner->by_path, rename->to);
        int result = item ? 0 : bn_planner_add(planner, rename->to, &item);

        if (result < 0)
            return result;
        item->new_mode = rename->mode;
        item->forceable = true;
        bn_item_set_fate(
            item, BN_FATE_CONFLICT, "moved",
            g_strdup_printf("it was renamed from %s, which the host has moved or removed",
                            rename->from));
    }
    return 0;
}

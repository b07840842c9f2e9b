#include "fs/draft/apply/items.h"

#include "fs/base/path.h"

static void item_free(void *data)
{
    BnItem *item = data;

    g_free(item->path);
    g_free(item->detail);
    g_free(item->clashes);
    g_free(item->git_dir);
    g_free(item->base);
    g_free(item->host_ref);
    g_free(item->base_ref);
    g_free(item->new_ref);
    g_clear_pointer(&item->content, g_bytes_unref);
    g_free(item);
}

static void merge_free(void *data)
{
    BnMerged *file = &((BnMerge *)data)->file;

    g_free(file->path);
    g_free(file->note);
    g_bytes_unref(file->content);
    g_free(file->ours);
    g_free(file->old_path);
    g_free(file->old_note);
    g_bytes_unref(((BnMerge *)data)->hosts);
    g_free(data);
}

BnMerge *bn_plan_add_merge(BnPlan *plan, const BnLayer *layer)
{
    BnMerge *merge = g_new0(BnMerge, 1);

    merge->layer = layer;
    g_ptr_array_add(plan->merges, merge);
    return merge;
}

BnPlan *bn_plan_new_empty(void)
{
    BnPlan *plan = g_new0(BnPlan, 1);

    plan->items = g_ptr_array_new_with_free_func(item_free);
    plan->changes = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    plan->merges = g_ptr_array_new_with_free_func(merge_free);
    return plan;
}

void bn_plan_free(BnPlan *plan)
{
    if (!plan)
        return;
    g_clear_pointer(&plan->items, g_ptr_array_unref);
    g_clear_pointer(&plan->changes, g_ptr_array_unref);
    g_clear_pointer(&plan->merges, g_ptr_array_unref);
    g_free(plan->host_head);
    g_free(plan->old_head);
    g_free(plan);
}

BnItem *bn_plan_add(BnPlan *plan, const BnLayer *layer, const char *path)
{
    BnItem *item = g_new0(BnItem, 1);

    item->layer = layer;
    item->path = g_strdup(path);
    g_ptr_array_add(plan->items, item);
    return item;
}

unsigned bn_plan_count(const BnPlan *plan, BnFate fate)
{
    unsigned count = 0;

    for (guint i = 0; i < plan->items->len; i++)
        count += ((const BnItem *)plan->items->pdata[i])->fate == fate;
    return count;
}

void bn_item_set_fate(BnItem *item, BnFate fate, const char *reason, char *detail)
{
    item->fate = fate;
    item->reason = reason;
    g_free(item->detail);
    item->detail = detail;
}

char bn_item_status(const BnItem *item)
{
    mode_t old = item->host_ref && *item->host_ref ? S_IFREG : item->old.st.st_mode;

    return bn_status_letter(old, item->new_mode);
}

char *bn_item_shown_path(const BnItem *item)
{
    return bn_path_join(*item->layer->name ? bn_root_path(item->layer->host) : "", item->path);
}

void bn_item_block(BnItem *item, const char *by)
{
    item->forceable = false;
    bn_item_set_fate(item, BN_FATE_CONFLICT, "blocked",
                     g_strdup_printf("the host's %s is in the way", by));
}

#include "fs/draft/apply/catch-up.h"

#include "fs/base/error.h"
#include "fs/draft/apply/settle.h"
#include "fs/draft/apply/turn.h"
#include "fs/draft/pinning.h"
#include "fs/draft/recording.h"

static bool check_paths(const BnApplySetup *setup, GError **error)
{
    BnStore *store = bn_draft_store(setup->draft);
    BnStore *baseline = bn_overlay_baseline(store);
    BnStat stat;

    for (const char *const *path = setup->choice.paths; path && *path; path++) {
        if (store->ops->stat(store, *path, &stat) < 0 &&
            baseline->ops->stat(baseline, *path, &stat) < 0)
            return bn_fail(error,
                           "neither the workspace nor the draft %s has %s; paths start at %s",
                           bn_draft_name(setup->draft), *path, setup->workspace->path);
    }
    return true;
}

BnPlan *bn_plan_in_turn(const BnApplySetup *setup, BnHandle *turn, GError **error)
{
    bn_draft_stand_on_host(setup->draft, true);
    if (!bn_overlay_is_read_only(bn_draft_store(setup->draft)) &&
        !(bn_turn_take(setup->draft, turn, error) && bn_draft_recover(setup->draft, error)))
        return NULL;
    if (!check_paths(setup, error))
        return NULL;
    return bn_plan_new(setup->workspace, setup->settings, setup->draft, &setup->choice, error);
}

BnPlan *bn_draft_catch_up(const BnApplySetup *setup, const BnPlan *plan, GError **error)
{
    g_autoptr(GHashTable) merged = g_hash_table_new(g_str_hash, g_str_equal);

    if (!bn_history_break(bn_draft_dir(setup->draft), "apply", error))
        return NULL;
    for (guint i = 0; i < plan->merges->len; i++) {
        const BnMerge *merge = plan->merges->pdata[i];

        bn_bases_add(merge->layer->bases, merge->hosts);
        int result = bn_overlay_put_merged(merge->layer->store, &merge->file);
        if (result < 0) {
            bn_layer_fail(error, result, "merge into the draft", merge->layer, merge->file.path);
            return NULL;
        }
        g_hash_table_add(merged, merge->file.path);
    }
    BnPlan *next =
        bn_draft_unpin(setup->draft, error)
            ? bn_plan_new(setup->workspace, setup->settings, setup->draft, &setup->choice, error)
            : NULL;
    for (guint i = 0; next && i < next->items->len; i++) {
        BnItem *item = next->items->pdata[i];

        item->merged = !item->git_dir && item->fate != BN_FATE_CONFLICT &&
                       g_hash_table_contains(merged, item->path);
    }
    return next;
}

bool bn_draft_pin_again(const BnApplySetup *setup, const char *advice, GError **error)
{
    if (bn_draft_pin(setup->draft, setup->workspace, setup->settings, error))
        return true;
    bn_add_advice(error, advice);
    return false;
}

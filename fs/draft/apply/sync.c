/* Moving a pinned draft onto the workspace as it is now. */
#include "fs/base/error.h"
#include "fs/draft/apply/apply.h"
#include "fs/draft/apply/catch-up.h"
#include "fs/draft/apply/repos.h"
#include "fs/draft/apply/settle.h"
#include "fs/repo/history/heads.h"
#include "fs/repo/outside.h"

/* The commit that the workspace's HEAD names, in the draft or beneath it; NULL if there is none. */
static char *head_of(const BnApplySetup *setup, const char *git_dir, bool beneath)
{
    const char *path;
    const BnLayer *layer = git_dir ? bn_draft_layer_of(setup->draft, git_dir, &path) : NULL;
    g_autoptr(GHashTable) refs =
        layer ? bn_git_read_refs(beneath ? bn_overlay_baseline(layer->store) : layer->store, path)
              : NULL;
    BnObjectId id;

    return refs && bn_object_id_parse(bn_git_resolve(refs, "HEAD"), &id)
               ? g_strdup(bn_git_resolve(refs, "HEAD"))
               : NULL;
}

/* The host's commit, unless the draft's builds on it. */
static char *head_left_behind(const BnApplySetup *setup, const char *git_dir)
{
    g_autofree char *ours = head_of(setup, git_dir, false);
    g_autofree char *theirs = head_of(setup, git_dir, true);
    const char *path;

    if (!ours || !theirs)
        return NULL;

    const BnLayer *layer = bn_draft_layer_of(setup->draft, git_dir, &path);
    g_autoptr(BnStore) host = bn_direct_store_new(layer->host);
    g_autofree char *common = bn_git_common_dir(host, path);
    g_autoptr(BnHistory) history = bn_layer_history(layer, host, common, NULL);
    return bn_history_reaches(history, ours, theirs) ? NULL : g_steal_pointer(&theirs);
}

/* The real thing copies what the host has moved away from under a rename. */
static void foresee_copies(const BnPlan *plan)
{
    for (guint i = 0; i < plan->items->len; i++) {
        BnItem *item = plan->items->pdata[i];

        if (item->fate == BN_FATE_CONFLICT && g_str_equal(item->reason, "moved"))
            bn_item_set_fate(item, BN_FATE_APPLY, NULL, NULL);
    }
}

BnPlan *bn_draft_sync(const BnApplySetup *setup, GError **error)
{
    const char *advice = "Nothing is lost; see to that and run sync again.";
    g_auto(BnHandle) turn = BN_NO_HANDLE;

    if (!bn_draft_is_pinned(setup->draft)) {
        bn_fail(error,
                "the draft %s is not pinned, so it shows the workspace as it is now already. "
                "`beneath apply --merge` merges what both have changed.",
                bn_draft_name(setup->draft));
        return NULL;
    }
    g_autofree char *git_dir = bn_outside_git_dir(setup->workspace->path);
    g_autofree char *old_head = head_of(setup, git_dir, true);
    g_autoptr(BnPlan) first = bn_plan_in_turn(setup, &turn, error);
    if (first && setup->dry_run)
        foresee_copies(first);
    if (!first || setup->dry_run)
        return g_steal_pointer(&first);

    /* Settling drops the copies that the draft has not changed, which would hide the host's. */
    g_autoptr(BnPlan) plan = bn_draft_catch_up(setup, first, error);
    if (!plan || !bn_draft_settle(setup->draft, plan, false, setup->progress, error)) {
        bn_add_advice(error, advice);
        return NULL;
    }
    if (!bn_draft_pin_again(setup, advice, error))
        return NULL;
    plan->host_head = head_left_behind(setup, git_dir);
    plan->old_head = g_steal_pointer(&old_head);
    return g_steal_pointer(&plan);
}

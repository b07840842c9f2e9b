#include "fs/draft/pinning.h"

#include "fs/base/error.h"
#include "fs/draft/checkout-update.h"
#include "fs/draft/pin/take.h"
#include "fs/draft/protected.h"
#include "fs/draft/snapshots.h"
#include "fs/gate/setup.h"
#include "fs/repo/needs.h"

bool bn_pin_check(const BnWorkspace *workspace, const BnSettings *settings, const char *name,
                  GError **error)
{
    BnLabel label;

    if (!settings->pin || !g_hash_table_contains(settings->flagged, "pin") || settings->throwaway)
        return true;
    if (!name)
        return bn_fail_usage(error, "--pin is about a draft; name one with --draft");
    if (!bn_draft_read_label(workspace, name, &label) || label.pinned || label.empty)
        return true;
    return bn_fail(error,
                   "the draft %s is live, and only a new one can be pinned. Give another name, or "
                   "leave out --pin.",
                   name);
}

static bool pin_layer(BnDraft *draft, BnLayer *layer, BnTakeSetup setup, GError **error)
{
    setup.host = layer->host;

    g_autoptr(BnPinnedTree) tree = bn_snapshot_take(&setup, error);
    int result = tree ? bn_content_flush(setup.content) : 0;
    if (tree && result == 0)
        result = bn_manifest_write(layer->store->written, tree, *bn_draft_name(draft) != '.');
    if (result < 0)
        return bn_fail_errno(error, result, "cannot write to %s",
                             bn_root_path(layer->store->written));
    if (!tree || !bn_draft_load_snapshot(draft, layer, error))
        return false;
    bn_checkouts_update(layer->store);
    return true;
}

/* A repository outside is of the same moment as the workspace, whether or not this run wants it. */
static bool add_repositories(BnDraft *draft, const BnWorkspace *workspace, GError **error)
{
    g_autoptr(BnRepoNeeds) needs = bn_repo_needs_find(workspace->root);

    for (guint i = 0; i < needs->dirs->len; i++) {
        g_autoptr(BnRoot) root = NULL;

        if (bn_root_new(needs->dirs->pdata[i], &root) == 0 && !bn_draft_layer(draft, root, error))
            return false;
    }
    return true;
}

static bool pin_layers(BnDraft *draft, const BnWorkspace *workspace, const BnSettings *settings,
                       GError **error)
{
    const GPtrArray *layers = bn_draft_layers(draft);
    g_autoptr(BnStore) host = bn_direct_store_new(workspace->root);
    g_autoptr(GPtrArray) concealed = bn_draft_concealed(bn_draft_dir(draft), error);
    g_autoptr(BnContent) content = NULL;
    g_autoptr(BnRoot) dir = NULL;

    if (!concealed || !add_repositories(draft, workspace, error))
        return false;
    int result = bn_snapshots_content(bn_draft_siblings(draft), &dir);
    if (result == 0)
        result = bn_content_lock(dir, true, &content);
    if (result == 0 && *bn_draft_name(draft) != '.')
        result = bn_draft_sync_label(draft);
    if (result < 0)
        return bn_fail_errno(error, result, "cannot pin the draft %s", bn_draft_name(draft));

    /* The workspace's layer comes last, as a work tree is taken after its repository. */
    for (guint i = layers->len; i-- > 1;) {
        if (!pin_layer(draft, layers->pdata[i], (BnTakeSetup){.content = content}, error))
            return false;
    }
    /* One gate has the call's rules, and one more each list that the draft was ever used with. */
    g_autofree BnSettings *rules = g_new(BnSettings, concealed->len + 1);
    g_autoptr(GPtrArray) gates = g_ptr_array_new_with_free_func((GDestroyNotify)bn_gate_free);
    for (guint i = 0; i <= concealed->len; i++) {
        rules[i] = *settings;
        rules[i].hide = i < concealed->len ? concealed->pdata[i] : settings->hide;
        rules[i].protect_repositories = false;
        g_ptr_array_add(gates, bn_workspace_gate(
                                   workspace, (BnGateSetup){.store = host, .settings = &rules[i]}));
    }
    return pin_layer(draft, layers->pdata[0], (BnTakeSetup){NULL, content, gates}, error);
}

bool bn_draft_pin(BnDraft *draft, const BnWorkspace *workspace, const BnSettings *settings,
                  GError **error)
{
    if (!bn_draft_is_pinned(draft) || bn_draft_has_snapshot(draft))
        return true;

    bool done = pin_layers(draft, workspace, settings, error);
    if (!done || !bn_draft_is_new(draft))
        bn_snapshots_sweep(bn_draft_siblings(draft));
    return done;
}

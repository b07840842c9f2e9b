#include "fs/draft/apply/others.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/draft/catalog.h"
#include "fs/draft/drafts.h"

struct BnOthers {
    uint64_t last_used;
    GHashTable *renamed; /* from an absolute path of the host to the name of a draft */
};

void bn_others_free(BnOthers *others)
{
    if (others)
        g_hash_table_unref(others->renamed);
    g_free(others);
}

static bool overlaps(const BnDraft *draft, const char *dir)
{
    const GPtrArray *layers = bn_draft_layers(draft);

    for (guint i = 0; i < layers->len; i++) {
        const char *host = bn_root_path(((const BnLayer *)layers->pdata[i])->host);

        if (bn_path_below(host, dir) || bn_path_below(dir, host))
            return true;
    }
    return false;
}

static void add_layer(BnOthers *others, const char *name, const BnLayer *layer)
{
    g_autoptr(GPtrArray) renames = bn_overlay_renames(layer->store);

    others->last_used = MAX(others->last_used, bn_overlay_last_change(layer->store));
    for (guint i = 0; !layer->snapshot && i < renames->len; i++) {
        const BnRename *rename = renames->pdata[i];

        g_hash_table_insert(others->renamed, bn_path_join(bn_root_path(layer->host), rename->from),
                            g_strdup(name));
    }
}

static void add_draft(BnOthers *others, const BnDraft *draft, const BnWorkspace *workspace,
                      BnRoot *drafts, const char *name)
{
    g_autofree char *path = bn_path_join(bn_root_path(drafts), name);

    if (g_str_equal(path, bn_root_path(bn_draft_dir(draft))) ||
        !(overlaps(draft, workspace->path) || bn_drafts_has_layers(drafts, name)))
        return;

    g_autoptr(BnDraft) other = bn_draft_open(workspace, name, BN_DRAFT_READ, 0, NULL);
    /* What one that cannot be read has built on is not known. */
    if (!other || bn_drafts_is_locked(drafts, name))
        others->last_used = UINT64_MAX;
    for (guint i = 0; other && i < bn_draft_layers(other)->len; i++) {
        const BnLayer *layer = bn_draft_layers(other)->pdata[i];

        if (overlaps(draft, bn_root_path(layer->host)))
            add_layer(others, name, layer);
    }
}

BnOthers *bn_others_find(const BnDraft *draft, GError **error)
{
    g_autoptr(GPtrArray) known = bn_catalog_workspaces(error);

    if (!known)
        return NULL;

    BnOthers *others = g_new0(BnOthers, 1);
    others->renamed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < known->len; i++) {
        BnWorkspace *workspace = known->pdata[i];
        g_autoptr(BnRoot) drafts = bn_workspace_state(workspace, BN_STATE_DRAFTS, NULL);
        g_autoptr(GPtrArray) entries = NULL;

        if (!drafts || bn_root_list(drafts, "", &entries) < 0 || entries->len == 0 ||
            bn_root_new(workspace->path, &workspace->root) < 0)
            continue;
        for (guint j = 0; j < entries->len; j++)
            add_draft(others, draft, workspace, drafts, ((BnEntry *)entries->pdata[j])->name);
    }
    return others;
}

bool bn_others_were_used(const BnOthers *others, uint64_t time)
{
    /* The clock that gives files their times runs a tick behind. */
    return others->last_used >= time - MIN(time, BN_NS_PER_SECOND / 100);
}

const char *bn_others_renamer(const BnOthers *others, const BnItem *item)
{
    g_autofree char *path = bn_path_join(bn_root_path(item->layer->host), item->path);

    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        const char *name = g_hash_table_lookup(others->renamed, path);

        if (name)
            return name;
    }
    return NULL;
}

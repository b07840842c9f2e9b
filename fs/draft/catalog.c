#include "fs/draft/catalog.h"

#include <limits.h>
#include <string.h>

#include "fs/base/error.h"
#include "fs/host/host.h"

static BnWorkspace *load(BnRoot *state, const char *key)
{
    g_autofree char *label = g_build_filename(BN_STATE_WORKSPACES, key, BN_STATE_LABEL, NULL);
    g_autofree char *drafts = g_build_filename(BN_STATE_WORKSPACES, key, BN_STATE_DRAFTS, NULL);
    g_autoptr(GBytes) path = NULL;
    BnStat stat;

    if (bn_root_stat(state, drafts, &stat) < 0 || bn_root_read(state, label, PATH_MAX, &path) < 0)
        return NULL;

    BnWorkspace *workspace = g_new0(BnWorkspace, 1);
    workspace->given = g_strdup(g_bytes_get_size(path) ? g_bytes_get_data(path, NULL) : "");
    workspace->path = workspace->given;
    workspace->key = g_strdup(key);
    return workspace;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp((*(BnWorkspace *const *)a)->path, (*(BnWorkspace *const *)b)->path);
}

GPtrArray *bn_catalog_workspaces(GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)bn_workspace_free);
    g_autofree char *path = bn_host_state_path();
    g_autoptr(GPtrArray) entries = NULL;
    g_autoptr(BnRoot) state = NULL;

    int result = bn_root_new(path, &state);
    if (result == 0)
        result = bn_root_list(state, BN_STATE_WORKSPACES, &entries);
    if (result < 0 && result != -ENOENT) {
        bn_fail_errno(error, result, "cannot list %s/" BN_STATE_WORKSPACES, path);
        return NULL;
    }
    for (guint i = 0; entries && i < entries->len; i++) {
        BnWorkspace *workspace = load(state, ((BnEntry *)entries->pdata[i])->name);

        if (workspace)
            g_ptr_array_add(found, workspace);
    }
    g_ptr_array_sort(found, compare_paths);
    return g_steal_pointer(&found);
}

BnWorkspace *bn_catalog_find(const char *named, GError **error)
{
    BnWorkspace *present = bn_workspace_open(named, error);
    if (present || !named)
        return present;

    g_autoptr(GPtrArray) known = bn_catalog_workspaces(NULL);
    g_autofree char *path = g_canonicalize_filename(named, NULL);
    for (guint i = 0; known && i < known->len; i++) {
        if (g_str_equal(((BnWorkspace *)known->pdata[i])->path, path)) {
            g_clear_error(error);
            return g_ptr_array_steal_index(known, i);
        }
    }
    return NULL;
}

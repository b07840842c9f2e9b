#include "tools/cli/current.h"

#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/log/location.h"
#include "fs/mounts/mounts.h"

char *bn_cli_unview(const char *path)
{
    g_autoptr(GPtrArray) mounts = bn_mounts_list(NULL);

    for (guint i = 0; mounts && i < mounts->len; i++) {
        const BnMountInfo *mount = mounts->pdata[i];
        const char *rest = mount->sandbox ? NULL : bn_path_below(mount->view, path);

        if (rest)
            return bn_path_join(mount->workspace, rest);
    }
    return g_strdup(path);
}

static bool has_been_mounted(const BnWorkspace *workspace)
{
    g_autofree char *log = bn_workspace_log_path(workspace, &(BnSettings){0});
    g_autofree char *dir = bn_path_parent(log);
    struct stat st;

    return bn_host_stat(dir, true, &st) == 0;
}

BnWorkspace *bn_cli_current_workspace(const char *named, GError **error)
{
    g_autofree char *real = NULL;

    if (bn_host_resolve(named ? named : ".", &real) < 0)
        return bn_workspace_open(named, error);

    g_autofree char *start = bn_cli_unview(real);
    g_autofree char *dir = g_strdup(start);
    while (!named && !g_str_equal(dir, "/")) {
        g_autoptr(BnWorkspace) workspace = bn_workspace_open(dir, NULL);

        if (workspace && has_been_mounted(workspace))
            return g_steal_pointer(&workspace);
        char *parent = bn_path_parent(dir);
        g_free(dir);
        dir = parent;
    }
    return bn_workspace_open(g_str_equal(start, real) ? named : start, error);
}

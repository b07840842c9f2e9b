#include "tools/cli/current.h"

#include "fs/base/path.h"
#include "fs/draft/drafts.h"
#include "fs/draft/recording.h"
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

static bool has_been_mounted(const BnWorkspace *workspace, G_GNUC_UNUSED const char *unused)
{
    g_autofree char *log = bn_workspace_log_path(workspace, &(BnSettings){0});
    g_autofree char *dir = bn_path_parent(log);
    struct stat st;

    return bn_host_stat(dir, true, &st) == 0;
}

static bool has_drafts(const BnWorkspace *workspace, const char *name)
{
    g_autofree char *part = bn_path_join(BN_STATE_DRAFTS, name);
    g_autofree char *dir = bn_workspace_state_path(workspace, part);
    struct stat st;

    return bn_host_stat(dir, true, &st) == 0;
}

/* The nearest workspace at or above the canonical `dir` that passes the test; or NULL. */
static BnWorkspace *find_above(const char *dir, bool (*test)(const BnWorkspace *, const char *),
                               const char *name)
{
    if (g_str_equal(dir, "/"))
        return NULL;

    g_autoptr(BnWorkspace) workspace = bn_workspace_open(dir, NULL);
    g_autofree char *parent = bn_path_parent(dir);
    return workspace && test(workspace, name) ? g_steal_pointer(&workspace)
                                              : find_above(parent, test, name);
}

char *bn_cli_draft_workspace(const char *name)
{
    g_autofree char *here = NULL;
    g_autoptr(BnWorkspace) workspace =
        (!*name || bn_draft_name_check(name, NULL)) && bn_host_resolve(".", &here) == 0
            ? find_above(here, has_drafts, name)
            : NULL;

    return workspace ? g_strdup(workspace->path) : NULL;
}

static bool has_history(const BnWorkspace *workspace, G_GNUC_UNUSED const char *unused)
{
    g_autofree char *log = bn_workspace_state_path(workspace, BN_HISTORY "/" BN_LOG_FILE);
    struct stat st;

    return bn_host_stat(log, true, &st) == 0;
}

char *bn_cli_recorded_workspace(const char *here)
{
    g_autoptr(BnWorkspace) workspace = find_above(here, has_history, NULL);

    return workspace ? g_strdup(workspace->path) : NULL;
}

BnWorkspace *bn_cli_current_workspace(const char *named, GError **error)
{
    g_autofree char *real = NULL;

    if (bn_host_resolve(named ? named : ".", &real) < 0)
        return bn_workspace_open(named, error);

    g_autofree char *start = bn_cli_unview(real);
    BnWorkspace *found = named ? NULL : find_above(start, has_been_mounted, NULL);
    if (found)
        return found;
    return bn_workspace_open(g_str_equal(start, real) ? named : start, error);
}

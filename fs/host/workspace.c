#include "fs/host/workspace.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"

/* The path as the user spelled it, if that still means the workspace once ".." is taken out. */
static char *spelling_of(const char *named, const char *canonical)
{
    g_autofree char *given = g_canonicalize_filename(named ? named : ".", NULL);
    g_autofree char *real = bn_host_resolve_loosely(given);

    return g_strdup(g_str_equal(real, canonical) ? given : canonical);
}

static bool may_be_workspace(const char *path, bool named, GError **error)
{
    g_autofree char *home = bn_host_resolve_loosely(g_get_home_dir());
    g_autofree char *state_path = bn_host_state_path();
    g_autofree char *state = bn_host_resolve_loosely(state_path);

    if (g_str_equal(path, "/"))
        return bn_fail(error, "/ cannot be a workspace: nothing would lie outside it. "
                              "Name a project's directory.");
    if (!named && g_str_equal(path, home))
        return bn_fail(error,
                       "%s is your home directory, with all its keys and settings. Change to a "
                       "project's directory, or name it with -C if you mean it.",
                       path);
    if (bn_path_below(state, path))
        return bn_fail(error, "%s cannot be a workspace: it is part of beneath's own state.", path);
    return true;
}

static char *key_of(const char *path)
{
    BnPathLabel label = bn_path_label(path);

    return g_strdup_printf("%s-%.16s", label.name, label.hash);
}

bool bn_workspace_is_known(const char *path)
{
    g_autofree char *key = key_of(path);
    g_autofree char *dir = bn_workspace_state_path(&(BnWorkspace){.key = key}, NULL);
    struct stat st;

    return bn_host_stat(dir, false, &st) == 0;
}

BnWorkspace *bn_workspace_open(const char *named, GError **error)
{
    g_autoptr(BnRoot) root = NULL;
    int result = bn_root_new(named ? named : ".", &root);

    if (result < 0) {
        bn_fail_errno(error, result, "cannot open the workspace %s", named ? named : ".");
        return NULL;
    }
    if (!may_be_workspace(bn_root_path(root), named != NULL, error))
        return NULL;

    BnWorkspace *workspace = g_new0(BnWorkspace, 1);
    workspace->path = bn_root_path(root);
    workspace->root = g_steal_pointer(&root);
    workspace->given = spelling_of(named, workspace->path);
    workspace->key = key_of(workspace->path);
    return workspace;
}

void bn_workspace_free(BnWorkspace *workspace)
{
    if (!workspace)
        return;
    bn_root_unref(workspace->root);
    g_free(workspace->given);
    g_free(workspace->key);
    g_free(workspace);
}

BnRoot *bn_workspace_state(const BnWorkspace *workspace, const char *part, GError **error)
{
    g_autoptr(BnRoot) state = bn_host_state_root(error);
    if (!state)
        return NULL;

    g_autofree char *dir = g_build_filename(BN_STATE_WORKSPACES, workspace->key, part, NULL);
    g_autofree char *label =
        g_build_filename(BN_STATE_WORKSPACES, workspace->key, BN_STATE_LABEL, NULL);
    BnRoot *root = NULL;
    BnStat stat;
    int result = bn_root_make_dirs(state, dir, S_IRWXU);
    if (result == 0 && (bn_root_stat(state, label, &stat) < 0 || stat.st.st_size == 0))
        result = bn_root_replace(state, label, workspace->path, strlen(workspace->path),
                                 S_IRUSR | S_IWUSR, false);
    if (result == 0)
        result = bn_root_new_beneath(state, dir, &root);
    if (result < 0)
        bn_fail_errno(error, result, "cannot make %s/%s", bn_root_path(state), dir);
    return root;
}

char *bn_workspace_state_path(const BnWorkspace *workspace, const char *part)
{
    g_autofree char *state = bn_host_state_path();

    return g_build_filename(state, BN_STATE_WORKSPACES, workspace->key, part, NULL);
}

#include "fs/log/location.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"

#define LOG_DIR "log"
#define LOG_NAME "audit.jsonl"

char *bn_workspace_log_path(const BnWorkspace *workspace, const BnSettings *settings)
{
    if (settings->log)
        return bn_host_resolve_loosely(settings->log);
    return bn_workspace_state_path(workspace, LOG_DIR "/" LOG_NAME);
}

BnAudit *bn_workspace_audit(const BnWorkspace *workspace, const BnSettings *settings,
                            GError **error)
{
    g_autoptr(BnRoot) dir = NULL;

    if (!settings->log) {
        dir = bn_workspace_state(workspace, LOG_DIR, error);
        return dir ? bn_audit_new(dir, LOG_NAME, settings->log_size, error) : NULL;
    }

    g_autofree char *path = bn_workspace_log_path(workspace, settings);
    g_autofree char *parent = bn_path_parent(path);
    if (bn_path_below(workspace->path, path)) {
        bn_fail(error,
                "the log %s lies in the workspace, where it could be rewritten through the view. "
                "Name a file outside.",
                path);
        return NULL;
    }
    int result = bn_root_new(parent, &dir);
    if (result < 0) {
        bn_fail_errno(error, result, "cannot open the directory of the log %s", path);
        return NULL;
    }
    return bn_audit_new(dir, bn_path_name(path), settings->log_size, error);
}

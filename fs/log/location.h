/* Where a workspace's audit log lies. */
#pragma once

#include "fs/host/workspace.h"
#include "fs/log/audit.h"
#include "fs/policy/settings.h"

/* The audit log's file: the setting's, or the one in the state directory. Nothing is made. */
char *bn_workspace_log_path(const BnWorkspace *workspace, const BnSettings *settings);
/* Opens that log. One that would lie in the view is refused. */
BnAudit *bn_workspace_audit(const BnWorkspace *workspace, const BnSettings *settings,
                            GError **error);

/* The workspaces that have drafts in the state directory, whether or not they still exist. */
#pragma once

#include "fs/host/workspace.h"

/* BnWorkspace by path. They have no `root`, so they serve to list and discard, not to open. */
GPtrArray *bn_catalog_workspaces(GError **error);

/* As bn_workspace_open(), or else the catalog's workspace of that name, which is gone. */
BnWorkspace *bn_catalog_find(const char *named, GError **error);

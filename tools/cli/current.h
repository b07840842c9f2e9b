/* Which workspace a call is about, when it is made from somewhere beneath one. */
#pragma once

#include "fs/host/workspace.h"

/*
 * The one that -C names or, failing that, the nearest at or above the current directory that has
 * been mounted before; else the current directory. A view stands for its workspace.
 */
BnWorkspace *bn_cli_current_workspace(const char *named, GError **error);

/*
 * The path of the nearest one at or above the current directory that has the draft `name`, or for
 * "" has had any; else NULL.
 */
char *bn_cli_draft_workspace(const char *name);

/* The path of the nearest one at or above the canonical `here` that has recorded runs; or NULL. */
char *bn_cli_recorded_workspace(const char *here);

/* The absolute `path`, with a view at its start replaced by that view's workspace. */
char *bn_cli_unview(const char *path);

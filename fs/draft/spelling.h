/* From a path as a user types it to a path of the view. Looks at no filesystem. */
#pragma once

#include "fs/host/workspace.h"

/*
 * `typed` starts at the workspace's root, or is absolute. NULL if it lies outside or goes through
 * "..", whose meaning would depend on links.
 */
char *bn_path_in_view(const BnWorkspace *workspace, const char *typed);
/* The same for each of several, as a wrong call if one is no such path. */
GStrv bn_paths_in_view(const BnWorkspace *workspace, char *const *typed, GError **error);

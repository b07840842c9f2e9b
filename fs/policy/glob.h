/* The globs of mount.conf, which speak of paths both in the workspace and outside it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * `path` is as in the log: from the workspace's root, or absolute. A "*" takes slashes too, and
 * "~" or a variable at the start is expanded as in a path.
 */
bool bn_glob_matches(const char *glob, const char *path);

/* `globs` ends with NULL. */
bool bn_globs_match(void *const *globs, const char *path);

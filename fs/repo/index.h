/*
 * Asks the bytes of a git index for its paths. libgit2 refuses sparse, SHA-256 and unhashed
 * indexes, and would make a structure of every entry.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Visits each path that it lists. False, with none visited, if it cannot be read to its last. */
bool bn_git_index_each(GBytes *index, void (*visit)(const char *path, void *data), void *data);

/* Whether it lists `path`, or something beneath it. False if it cannot be read. */
bool bn_git_index_has(GBytes *index, const char *path);

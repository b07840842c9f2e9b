/* The paths that `git add -A` would look at in a draft, and those of them that it would pass by. */
#pragma once

#include "fs/draft/branch/work.h"

typedef struct {
    GPtrArray *paths;    /* sorted */
    GHashTable *ignored; /* of each that is untracked and ignored, the length of the ignored part */
} BnBranchFiles;

/*
 * `known` is a set of paths, which owns them, and gains the files that the draft shows. The result
 * borrows from it.
 */
BnBranchFiles bn_branch_files(const BnBranchWork *work, GHashTable *known, GHashTable *tracked,
                              GError **error);
void bn_branch_files_clear(BnBranchFiles *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnBranchFiles, bn_branch_files_clear)

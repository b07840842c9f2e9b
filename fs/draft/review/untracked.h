/* Which of many paths no git or jj repository tracks, for one pass over each index. */
#pragma once

#include "fs/draft/draft.h"

/*
 * Takes out of `paths`, a table keyed by paths of the view, each that a repository in or around
 * the workspace tracks on either side, and each of which that cannot be told. `draft` may be NULL.
 */
void bn_keep_untracked(const char *root, const BnDraft *draft, BnStore *before, BnStore *after,
                       GHashTable *paths);

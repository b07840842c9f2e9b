/* What git's ignore files in one store say of a path. It knows nothing of what is tracked. */
#pragma once

#include "fs/store/store.h"

typedef struct BnIgnores BnIgnores;

/* `store` is borrowed. Files are read when a path below them is first asked about. */
BnIgnores *bn_ignores_new(BnStore *store);
void bn_ignores_free(BnIgnores *ignores);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnIgnores, bn_ignores_free)

/* The length of the highest part of `path` that is ignored, by whole names; 0 if none is. */
size_t bn_ignores_match(BnIgnores *ignores, const char *path, bool is_dir);

/* Reading which commits a jj repository shows. `repo` is its directory, ".jj/repo". */
#pragma once

#include "fs/store/store.h"

#define BN_JJ_OPERATION_HEADS "op_heads/heads"

/* The git directory that holds its commits; NULL if that lies outside `store`. */
char *bn_jj_git_dir(BnStore *store, const char *repo);

/* Adds to `ids` the heads of the commits that were visible after an operation. False if unreadable.
 */
bool bn_jj_add_heads(BnStore *store, const char *repo, const char *operation, GPtrArray *ids);

/*
 * What git or jj tracks. The view can write their indexes too, so a yes is a reason to report a
 * change instead of refusing it, and no proof of anything. A listing may err towards too much.
 */
#pragma once

#include "fs/repo/index.h"
#include "fs/store/store.h"

#define BN_JJ_STATE ".jj/working_copy/tree_state"

/* Each visits the paths in a work tree, and returns false if they cannot be told exactly. */
bool bn_git_each_tracked(BnStore *store, const char *git_dir, BnVisitPath visit, void *data);
bool bn_jj_each_tracked(BnStore *store, const char *top, BnVisitPath visit, void *data);

/* The set of directories that hold what the store's own .git tracks; of a vast index, the first. */
GHashTable *bn_git_tracked_dirs(BnStore *store);

/* bn_git_index_entries() of the index at `path`. One that cannot be read has none. */
GHashTable *bn_git_read_index(BnStore *store, const char *path);

/* What is tracked in the work tree that a store is, or lies in. Safe from any thread. */
typedef struct BnTracked BnTracked;

BnTracked *bn_tracked_new(BnStore *store);
void bn_tracked_free(BnTracked *tracked);
/* The git directory that it reads, if that is not the store's .git; or NULL. */
BnRoot *bn_tracked_git_dir(const BnTracked *tracked);

/*
 * Whether `path`, or something beneath it, is tracked or was when last asked. `creator` is the
 * command that is creating it, or NULL: the index hears of a checkout's files only afterwards.
 */
bool bn_tracked_has(BnTracked *tracked, const char *path, const char *creator);

/*
 * All the refs of a repository, however it keeps them, and the checkouts that share them. Values
 * are as in fs/repo/refs.h.
 */
#pragma once

#include "fs/store/store.h"

/* The directory that has the objects and branches of `git_dir`: itself, unless it is a worktree's.
 */
char *bn_git_common_dir(BnStore *store, const char *git_dir);

/* The directories that each have a HEAD and an index: `common_dir`, then its worktrees'. */
GPtrArray *bn_git_checkouts(BnStore *store, const char *common_dir);

/* The paths of the files beneath the refs/ of `git_dir`, less git's locks. */
GPtrArray *bn_git_loose_paths(BnStore *store, const char *git_dir);

/*
 * From name to value, for HEAD and every ref that the checkout `git_dir` sees; the table owns both.
 * NULL if they cannot be read.
 */
GHashTable *bn_git_read_refs(BnStore *store, const char *git_dir);

/* The name that a symbolic `value` leads to, or NULL. */
const char *bn_git_symbolic_target(const char *value);

/* The id that `name` comes to in `refs`, or "". */
const char *bn_git_resolve(GHashTable *refs, const char *name);

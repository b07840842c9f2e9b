/*
 * Keeps a checkout's HEAD, branch and index from one moment. With its own index and the host's
 * later HEAD, a draft's next commit would revert the host's work.
 *
 * So before a draft changes one of them it *takes* them all: it gets copies, which are no changes
 * to `diff` and `apply`. It *releases* them again, between mounts, if it has changed none.
 *
 * `paths` below is a table from a path to its *stamp*, which tells the host's versions apart.
 */
#pragma once

#include "fs/store/overlay/overlay.h"

#define BN_LOCK_SUFFIX ".lock"
#define BN_BRANCHES "refs/heads/"

/* Whether `name` is one of the files that each checkout has for itself. */
bool bn_checkout_has_file(const char *name);

GHashTable *bn_paths_new(void);

void bn_paths_add(GHashTable *paths, const char *dir, const char *name);

/* The path of the branch that the checkout's HEAD names in `store`, or NULL. */
char *bn_checkout_branch(BnStore *store, const char *checkout, const char *common_dir);

/* Adds the paths that make up a checkout, as `overlay` shows it. */
void bn_paths_add_checkout(BnStore *overlay, const char *checkout, GHashTable *paths);

void bn_paths_add_checkouts(BnStore *overlay, const char *common_dir, GHashTable *paths);

/* Beside a packed-refs of the draft's own, a loose ref would vanish once the host packs it. */
void bn_paths_add_loose_refs(BnStore *overlay, const char *common_dir, GHashTable *paths);

/* Leaves in `paths` those that still show the host's, each with its stamp. */
void bn_paths_stamp(BnStore *overlay, GHashTable *paths);

/*
 * Takes all of `paths` or none. -EBUSY if the host changes one meanwhile, or has changed one since
 * `earlier`, which has stamps or is NULL.
 */
int bn_paths_take(BnStore *overlay, GHashTable *paths, GHashTable *earlier);

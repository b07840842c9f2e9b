/*
 * The fixed shape of a mount: guard directories, with stores grafted on.
 *
 * Paths are absolute within the mount. Directories above a path are added with it: as guards, or,
 * beneath a graft, as directories that cannot be moved and whose other names are that store's.
 * The order of the calls does not matter. A graft wins over a guard or stub at the same path.
 */
#pragma once

#include "fs/gate/gate.h"

typedef struct BnTree BnTree;

typedef enum {
    BN_GRAFT_WHOLE,
    BN_GRAFT_DOT_NAMES, /* a guard, but for names that start with a dot */
} BnGraftKind;

BnTree *bn_tree_new(void);
void bn_tree_free(BnTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnTree, bn_tree_free)

/* The gate, which brings its store, must outlive the mount. */
void bn_tree_add_graft(BnTree *tree, const char *path, BnGate *gate, BnGraftKind kind);
/* A guard, even beneath a graft. */
void bn_tree_add_guard(BnTree *tree, const char *path);
/* An empty directory or file to mount something on. */
void bn_tree_add_stub(BnTree *tree, const char *path, bool is_dir);
void bn_tree_add_link(BnTree *tree, const char *path, const char *target);

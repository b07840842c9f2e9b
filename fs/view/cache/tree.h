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
/* Lets further names of a BN_GRAFT_DOT_NAMES through to its store. Any thread may ask. */
typedef bool (*BnAdmits)(void *data, const char *name);
void bn_tree_admit_names(BnTree *tree, const char *path, BnAdmits admits, void *data);
/* A guard, even beneath a graft. */
void bn_tree_add_guard(BnTree *tree, const char *path);
/* An empty directory or file to mount something on. */
void bn_tree_add_stub(BnTree *tree, const char *path, bool is_dir);
void bn_tree_add_link(BnTree *tree, const char *path, const char *target);

/* The rest is for fs/view. The places never change while they are mounted. */

typedef enum {
    BN_FIXED_ABOVE,     /* only above another place; becomes a guard or a passage when sealed */
    BN_FIXED_STUB_DIR,  /* becomes a guard when sealed */
    BN_FIXED_GUARD,     /* holds its fixed children and nothing else */
    BN_FIXED_PASSAGE,   /* beneath a graft: its other names are the store's */
    BN_FIXED_DOT_GRAFT, /* a guard whose dot-names are the store's */
    BN_FIXED_GRAFT,     /* the store's root itself */
    BN_FIXED_FILE,
    BN_FIXED_LINK,
} BnFixedKind;

typedef struct BnFixed {
    BnFixedKind kind;
    uint64_t number; /* the node id; the root has 1 */
    char *path;      /* absolute, within the mount */
    const char *name;
    struct BnFixed *parent;
    GPtrArray *children;
    BnGate *gate;     /* of a graft or a passage */
    char *store_path; /* likewise */
    char *target;     /* of a link */
    BnAdmits admits;  /* of a dot graft; or NULL */
    void *admits_data;
} BnFixed;

/* Settles what each place is. Returns all of them, by number less one; the tree owns the array. */
const GPtrArray *bn_tree_seal(BnTree *tree, GError **error);

const BnFixed *bn_fixed_child(const BnFixed *dir, const char *name);
/* Whether `name` in `dir` is looked up in the store. */
bool bn_fixed_passes(const BnFixed *dir, const char *name);
/* The made-up status of any place but a whole graft. */
void bn_fixed_stat(const BnTree *tree, const BnFixed *place, struct stat *out);

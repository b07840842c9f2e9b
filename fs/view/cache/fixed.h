/* Inside fs/view: the places of a BnTree. They never change while it is mounted. */
#pragma once

#include "fs/view/cache/tree.h"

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
} BnFixed;

/* Settles what each place is. Returns all of them, by number less one; the tree owns the array. */
const GPtrArray *bn_tree_seal(BnTree *tree, GError **error);

const BnFixed *bn_fixed_child(const BnFixed *dir, const char *name);
/* Whether `name` in `dir` is looked up in the store. */
bool bn_fixed_passes(const BnFixed *dir, const char *name);
/* The made-up status of any place but a whole graft. */
void bn_fixed_stat(const BnTree *tree, const BnFixed *place, struct stat *out);

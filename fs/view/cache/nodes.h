/*
 * What the kernel has been told exists: one node for each inode, with the names it was seen under.
 *
 * A node lives while the kernel counts lookups on it or anything holds it. Each name holds its
 * parent. Every function that returns a node returns it held. The table's lock is a leaf: nothing
 * else is taken, and no system call is made, under it.
 */
#pragma once

#include <stdatomic.h>

#include "fs/view/cache/tree.h"

typedef struct BnNodes BnNodes;

enum {
    BN_WATCH_UNTRIED = -1,
    BN_WATCH_FAILED = -2,
};

typedef struct BnNode {
    /* Constant. */
    uint64_t number;
    BnId id;
    BnGate *gate; /* NULL in a guard */
    uint16_t type;

    atomic_bool unlinked; /* a request took a name of it, so it may rightly have none */
    atomic_bool awaited;  /* it is held for an open to come, so no close lets go of it */

    union {
        struct {                     /* of a directory */
            atomic_int until_listed; /* see fs/view/cache/ahead.h */
            atomic_uint epoch;       /* counts the host's changes in it */
            atomic_uint making;      /* a digest of the name that a request is adding, or 0 */
        };
        struct { /* of a file, since its pages were last dropped; see fs/view/cache/pages.h */
            atomic_uint cached_end; /* where a READ found its end, in 32 bits, or 0 */
            atomic_int reader;      /* the thread that has sent READs since the last WRITE, or 0 */
            atomic_uint overtaken;  /* counts the WRITEs that another's READ may have overtaken */
        };
    };

    /* Under the table's lock. */
    uint32_t holds;
    uint64_t lookups;
    struct BnName *names;

    /* The watcher's. */
    atomic_int watch;    /* of a directory: a descriptor, BN_WATCH_NEEDLESS or one of the above */
    atomic_bool shared;  /* of a directory: another has made or taken a name in it */
    atomic_bool settled; /* of a directory: no lock in it can have been let go of unheard */
    atomic_uint echoes;  /* the last batch that may hold the echo of a request's change to it */
    atomic_uint stamp;   /* of an unwatched node: a digest of the ctime last reported, or 0 */

    /* Under the lock of BnFiles. */
    uint32_t opens;
    uint32_t upgrades;
    struct BnKept *kept;
} BnNode;

/* `dispose` is called, with no lock held, just before a node is freed. */
BnNodes *bn_nodes_new(const GPtrArray *places, void (*dispose)(void *data, BnNode *node),
                      void *data);
void bn_nodes_free(BnNodes *nodes);
size_t bn_nodes_count(BnNodes *nodes);

/* The place that a node stands for, or NULL. Such a node is never freed and has no names. */
const BnFixed *bn_nodes_fixed(const BnNodes *nodes, uint64_t number);

BnNode *bn_nodes_get(BnNodes *nodes, uint64_t number);
BnNode *bn_nodes_by_id(BnNodes *nodes, BnGate *gate, const BnId *id);
BnNode *bn_nodes_child(BnNodes *nodes, BnNode *dir, const char *name);
/* The directory of a node's first name, and that name if asked for; NULL if it has none. */
BnNode *bn_nodes_parent(BnNodes *nodes, BnNode *node, char **name);
void bn_nodes_release(BnNodes *nodes, BnNode *node);
void bn_nodes_forget(BnNodes *nodes, uint64_t number, uint64_t lookups);

/*
 * Records that `name` in `dir` is the file that `stat` describes, and counts one lookup of it.
 * A directory loses the name it had. NULL if it would become its own ancestor.
 */
BnNode *bn_nodes_bind(BnNodes *nodes, BnNode *dir, const char *name, const BnStat *stat);
/* Gives a node a free name, to which the host has moved or linked it. */
void bn_nodes_rebind(BnNodes *nodes, BnNode *dir, const char *name, BnNode *node);
/* Drops a name; with `only`, just if it is still that node's. */
void bn_nodes_unbind(BnNodes *nodes, BnNode *dir, const char *name, const BnNode *only);
void bn_nodes_rename(BnNodes *nodes, BnNode *from_dir, const char *from, BnNode *to_dir,
                     const char *to, bool exchange);

/* Whether the kernel was given a node for this name, and may still have it. */
bool bn_nodes_was_looked_up(BnNodes *nodes, uint64_t dir, const char *name);
unsigned bn_nodes_name_count(BnNodes *nodes, const BnNode *node);
/* The store's path of `name` in `node`, or with "" of the node; NULL if it has none. */
char *bn_nodes_path(BnNodes *nodes, const BnNode *node, const char *name);
/* A path for each of the `most` latest names. The array has room for one path even where it is
 * empty. */
GStrv bn_nodes_paths(BnNodes *nodes, const BnNode *node, size_t most);

/* Calls `visit` under the table's lock for every name beneath one of `tops` (NULL: all). */
typedef void (*BnNameVisit)(void *data, const BnNode *dir, const char *name, const BnNode *node);
void bn_nodes_visit(BnNodes *nodes, GHashTable *tops, BnNameVisit visit, void *data);

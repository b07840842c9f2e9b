/* What every handler needs: the locks and nodes it holds, and the way from a node to a path. */
#pragma once

#include "fs/view/view.h"

typedef struct {
    BnView *view;
    BnAsk ask;
    unsigned attempts; /* before this one */
    bool replays;      /* it is the replay's, and must change nothing */
    bool changes;      /* the workspace, if it succeeds */
    BnNode *held[4];
    size_t held_count;
} BnRequest;

BnRequest bn_request(fuse_req_t req, const char *operation);

/*
 * Makes a call under the lock on names, and logs what the gate found; then the handler can reply.
 * The call is made anew after BN_AGAIN, and once more if it found no room: the room of a file that
 * was just removed comes back only after its FORGET, which the kernel may send later.
 */
#define BN_SERVE(request, call)                                                                    \
    ({                                                                                             \
        int served;                                                                                \
        do {                                                                                       \
            bn_ask_lock(&(request)->ask);                                                          \
            served = (call);                                                                       \
        } while (bn_request_retries(request, served));                                             \
        served;                                                                                    \
    })
bool bn_request_retries(BnRequest *request, int result);

/* Takes over the hold on `node`, which may be NULL, until the call returns. */
BnNode *bn_request_hold(BnRequest *request, BnNode *node);

/* Refuses `name` in a guard, or with "" the place itself; see bn_gate_guard(). */
int bn_request_refuse(BnRequest *request, const BnFixed *place, const char *name, bool writes);

/* A name in a directory of a store. */
typedef struct {
    BnNode *dir;
    BnGate *gate;
    const char *name;
    char *path;
    unsigned epoch; /* the directory's, before anything was read from it */
} BnDentry;

void bn_dentry_clear(BnDentry *dentry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnDentry, bn_dentry_clear)

/* With "" for `name` the dentry is the directory itself. A name that a guard decides is refused. */
int bn_request_dentry(BnRequest *request, fuse_ino_t dir, const char *name, BnDentry *out);
/* The same for a change, which cannot wait for the watcher to hear that the directory has moved. */
int bn_request_dentry_to_change(BnRequest *request, fuse_ino_t dir, const char *name,
                                BnDentry *out);

/*
 * A store's error, for the kernel. A link or a file on the way to a node means that the host has
 * changed the tree, and ESTALE makes the kernel look the whole path up again.
 */
static inline int bn_path_error(int result)
{
    return result == -ELOOP || result == -ENOTDIR ? -ESTALE : result;
}

/* A node of a store, as the gate is asked about it. */
typedef struct {
    BnTarget target;
    BnFiles *files;
    BnNode *node;
    BnNodes *more_names; /* where the target lacks some of the node's names: the table; else NULL */
    uint32_t upgrades;
    bool misnamed; /* the host has taken the names that the kernel may still know it by */
    bool orphaned; /* and has left it no other in the store */
} BnOperand;

void bn_operand_clear(BnOperand *operand);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnOperand, bn_operand_clear)

/* The node's names and its open file, as they are known. With `uses` that file is about to be used.
 */
int bn_request_operand(BnRequest *request, fuse_ino_t number, bool uses, BnOperand *out);
/* Checks them, as bn_gate_find(). */
int bn_operand_find(BnOperand *operand, bool to_change);
int bn_operand_do(BnRequest *request, BnOperand *operand, BnOp *op);

/* Both of the first two, for a node that is only looked at. */
int bn_request_find(BnRequest *request, fuse_ino_t number, BnOperand *out);
/* The same for a change, which comes through the open `fi`, or with NULL by name; and that, done.
 */
int bn_request_to_change(BnRequest *request, fuse_ino_t number, const struct fuse_file_info *fi,
                         BnOperand *out);
int bn_request_alter(BnRequest *request, fuse_ino_t number, const struct fuse_file_info *fi,
                     const BnAlter *alter);
/* For reading its content or xattrs; and that, with the operation done. */
int bn_request_to_read(BnRequest *request, fuse_ino_t number, BnOperand *out);
int bn_request_read(BnRequest *request, fuse_ino_t number, BnOp *op);

/* The node's place in the tree, if its status is made up; else NULL. */
const BnFixed *bn_view_made_up(const BnView *view, fuse_ino_t number);

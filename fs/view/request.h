/* What every handler needs: the locks and nodes it holds, and the way from a node to a path. */
#pragma once

#include "fs/view/view.h"

typedef struct {
    BnView *view;
    const struct fuse_ctx *caller;
    BnAsk ask;
    BnNode *held[4];
    size_t held_count;
} BnRequest;

/* Takes the lock on names. A handler ends its request, at scope exit, before it replies. */
BnRequest bn_request_begin(fuse_req_t req, const char *operation);
BnRequest bn_request_begin_alone(fuse_req_t req, const char *operation);
void bn_request_end(BnRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnRequest, bn_request_end)

/*
 * Makes a call, which begins and ends a request, once more if it found no room: the room of a file
 * that was just removed comes back only after its FORGET, which the kernel may send later.
 */
#define BN_WITH_ROOM(req, call)                                                                    \
    ({                                                                                             \
        __auto_type first_result = (call);                                                         \
        bn_request_awaited_room(req, first_result) ? (call) : first_result;                        \
    })
bool bn_request_awaited_room(fuse_req_t req, ssize_t result);

/* Takes over the hold on `node`, which may be NULL, until the request ends. */
BnNode *bn_request_hold(BnRequest *request, BnNode *node);

/* Refuses `name` in a guard, or with "" the place itself; see bn_gate_guard(). */
int bn_request_refuse(BnRequest *request, const BnFixed *place, const char *name, bool writes);

/* A name in a directory of a store. */
typedef struct {
    BnNode *dir;
    BnGate *gate;
    BnStore *store;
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

/* A node of a store, and where it stands. */
typedef struct {
    BnNode *node;
    BnStore *store;
    BnStat stat;
    GStrv paths;
    BnSubject subject; /* the two above */
    bool misnamed;     /* the host has taken the names that the kernel may still know it by */
    bool orphaned;     /* and has left it no other in the store */
} BnTarget;

void bn_target_clear(BnTarget *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnTarget, bn_target_clear)

/* Resolves each of the node's names from the root again, and keeps those that still lead to it. */
int bn_request_target(BnRequest *request, fuse_ino_t number, BnTarget *out);
/* The same, for a subject of bn_gate_change(). */
int bn_request_target_to_change(BnRequest *request, fuse_ino_t number, BnTarget *out);
/* That, and the gate's verdict. `fi` is the open that the change comes through, or NULL. */
int bn_request_change(BnRequest *request, fuse_ino_t number, const struct fuse_file_info *fi,
                      BnTarget *out);
/* The node's file, to read its content or xattrs, if the gate allows that. */
int bn_request_read(BnRequest *request, fuse_ino_t number, BnAccess access, BnFile **out);

int bn_target_open(BnRequest *request, BnTarget *target, BnAccess access, BnFile **out);

/* The node's place in the tree, if its status is made up; else NULL. */
const BnFixed *bn_view_made_up(const BnView *view, fuse_ino_t number);

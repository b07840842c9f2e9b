/* Telling the kernel of a name or a node, and for how long it may trust what it is told. */
#pragma once

#include "fs/view/request.h"

/*
 * Counts one lookup of `name` in the dentry's directory, which `stat` describes and which stands at
 * `path`. Returns the node, held; or NULL, for a directory that a bind mount puts beneath itself.
 */
BnNode *bn_tell_found(BnView *view, const BnDentry *dentry, const char *name, const char *path,
                      const BnStat *stat, struct fuse_entry_param *out);
/* That the dentry's name does not exist. */
void bn_tell_missing(BnView *view, const BnDentry *dentry, struct fuse_entry_param *out);
int bn_tell_fixed(BnView *view, const BnFixed *place, struct fuse_entry_param *out);

/* Replies with `entry` or with the error. A lookup that the kernel never got is taken back. */
void bn_tell_reply(fuse_req_t req, int result, const struct fuse_entry_param *entry);

/* The number that the node is shown with. */
ino_t bn_tell_inode(const BnView *view, const BnNode *node, ino_t ino);

/* For how many seconds `st` may be cached as the node's attributes. */
double bn_tell_attr_timeout(BnView *view, BnNode *node, const struct stat *st);

/* For what cannot change behind the kernel's back. */
#define BN_FOREVER 86400.0

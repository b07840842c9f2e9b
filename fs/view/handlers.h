/* The FUSE handlers. Each file fills in its own part of the table. */
#pragma once

#include "fs/view/request.h"

void bn_serve_lookups(struct fuse_lowlevel_ops *ops);
void bn_serve_names(struct fuse_lowlevel_ops *ops);
void bn_serve_attributes(struct fuse_lowlevel_ops *ops);
void bn_serve_xattrs(struct fuse_lowlevel_ops *ops);
void bn_serve_opens(struct fuse_lowlevel_ops *ops);
void bn_serve_content(struct fuse_lowlevel_ops *ops);
void bn_serve_listings(struct fuse_lowlevel_ops *ops);
void bn_serve_locks(struct fuse_lowlevel_ops *ops);

/* Makes a new name for the caller, and counts a lookup of it. The request holds *node. */
int bn_names_make(BnRequest *request, fuse_ino_t dir, const char *name, BnMake what,
                  struct fuse_entry_param *entry, BnNode **node);

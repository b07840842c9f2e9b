/* The FUSE handlers. Each file fills in its own part of the table. */
#pragma once

#include <fcntl.h>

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

/*
 * Whether an open with these flags writes past the kernel's cache. That spares a copy, and a
 * GETXATTR before each write. What can only write cannot be mapped, so nothing is lost.
 */
static inline bool bn_writes_direct(const BnView *view, int flags)
{
    return view->writes_direct && (flags & O_ACCMODE) == O_WRONLY;
}

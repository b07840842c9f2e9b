/* Inside fs/root: from a path to a descriptor beneath the root. */
#pragma once

#include "fs/root/root.h"

/* The directory that holds a path's last name. */
typedef struct {
    int fd;
    bool owned;       /* false where it is the root's own descriptor */
    const char *name; /* points into the path */
} BnParent;

#define BN_NO_PARENT ((BnParent){.fd = -1})

static inline void bn_parent_close(BnParent *parent)
{
    if (parent->owned)
        bn_close(&parent->fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnParent, bn_parent_close)

/* Opens `path` with `flags`, O_NOFOLLOW and O_CLOEXEC. Returns the descriptor. */
int bn_resolve(BnRoot *root, const char *path, int flags);
/* Opens a regular file for reading in one step, where the kernel can refuse all else unopened. */
int bn_resolve_regular(BnRoot *root, const char *path);
/* The root has no parent: -EBUSY. */
int bn_resolve_parent(BnRoot *root, const char *path, BnParent *out);

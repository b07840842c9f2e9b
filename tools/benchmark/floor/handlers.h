/*
 * Answers from a tree in memory, with the choices towards the kernel that fs/view makes. There is
 * as much as the benchmark's rows need: no renaming, no new links and no locks.
 */
#pragma once

#include <fuse_lowlevel.h>

#include "tools/benchmark/floor/tree.h"

#define LONGEST_READ 524288

/* The session's user data. */
typedef struct {
    Node *root;
    bool sees_opens;
    GRWLock lock; /* guards the tree, and what follows */
    ino_t made;   /* counts new nodes */
} Floor;

extern const struct fuse_lowlevel_ops floor_handlers;

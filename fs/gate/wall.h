/*
 * The second wall. Should a fault in the daemon ever send a path astray, Landlock still keeps the
 * threads that serve requests to the directories that they are there for.
 */
#pragma once

#include "fs/root/root.h"

typedef struct {
    BnRoot *root;
    bool writable;
} BnWallOpening;

/*
 * Confines the calling thread, and all that it starts, to the files beneath `openings`. Returns 0,
 * -EOPNOTSUPP if this kernel has no Landlock that would do, or another negative errno.
 */
int bn_wall_raise(const BnWallOpening *openings, size_t count);

/*
 * Closes deleted files beside the workers. The last close is where a filesystem frees a file's
 * blocks, which takes longer than all the rest of an unlink, and nobody is waiting for it.
 */
#pragma once

#include "fs/gate/held.h"

typedef struct BnCloser BnCloser;

/* At most `limit` files wait to be closed. */
BnCloser *bn_closer_new(unsigned limit);
/* Returns when all are closed. */
void bn_closer_free(BnCloser *closer);

/* Takes over `file`, and closes it now or within a few milliseconds. Call it inside the wall. */
void bn_closer_take(BnCloser *closer, BnHeld *file);

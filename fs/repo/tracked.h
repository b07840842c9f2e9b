/*
 * Whether git or jj tracks a file. The view can write their indexes too, so a yes is a reason to
 * report a change instead of refusing it, and no proof of anything. Safe from any thread.
 */
#pragma once

#include "fs/gate/gate.h"

typedef struct BnTracked BnTracked;

/* Opens the index of a repository that lies outside the store, while that is still allowed. */
BnTracked *bn_tracked_new(BnStore *store);
void bn_tracked_free(BnTracked *tracked);

/*
 * Whether `path`, or something beneath it, is tracked or was when last asked. With `creating`, a
 * file counts that the caller is checking out: the index hears of it only afterwards.
 */
bool bn_tracked_has(BnTracked *tracked, const BnAsk *ask, const char *path, bool creating);

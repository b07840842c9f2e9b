/* A rename takes every name beneath one path away, and makes it anew beneath another. */
#pragma once

#include "fs/gate/state.h"

int bn_judge_rename(BnGate *gate, BnAsk *ask, const char *from, const char *to, bool exchange);

/* A name is about to come or go at `path`, which may outdate the walk of a rename that is paused.
 */
void bn_rename_disturb(BnGate *gate, const char *path);

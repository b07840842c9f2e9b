/*
 * The `copies` setting: files that the host must keep as they are, but that a tool fails without
 * rewriting. The sandbox gets copies in memory.
 */
#pragma once

#include "fs/sandbox/planner.h"

void bn_plan_add_copies(const BnSandboxPlan *plan);

/*
 * The copied directories of a sandbox that has just been built, held so that they outlast it: a
 * BnRoot by path. `first` is its first process.
 */
GHashTable *bn_copies_open(const BnMap *map, pid_t first);
/* Names on stderr what was written in them. */
void bn_copies_tell_losses(GHashTable *copies, const BnMap *map);

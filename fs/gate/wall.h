/*
 * The second wall. Should a fault in the daemon ever send a path astray, Landlock still keeps the
 * threads that serve requests to the directories that they are there for.
 */
#pragma once

#include "fs/gate/op.h"
#include "fs/log/audit.h"

/*
 * Confines the calling thread, and all that it starts, to the stores behind `gates` (BnGate) and to
 * the log, which may be NULL. It can write only where a gate may. Returns 0, also if this kernel
 * has no Landlock that would do, or a negative errno.
 */
int bn_wall_raise(const GPtrArray *gates, const BnAudit *audit);

/* The same for a process that serves no store, and may read beneath `roots` (BnRoot). */
int bn_wall_raise_for_reading(const GPtrArray *roots, const BnAudit *audit);

/* Which changes of a draft the gate would not have let through to the host. */
#pragma once

#include "fs/gate/gate.h"

/*
 * Whether to hold back making `path` on the host what it is in `draft` (which may lack it). If so,
 * `why` has the reason: a rule's, BN_REASON_GIT_CONFIG with the key, or BN_REASON_NEW_REPOSITORY.
 *
 * `host` is a gate over the direct store, not yet changed by this apply; both contents are read
 * from the stores. Only the one name is judged, so ask of each path that comes, goes or changes,
 * beneath moved directories too. Links that lead outward and setuid bits are not looked at.
 * Nothing is logged.
 */
bool bn_gate_holds(BnGate *host, BnStore *draft, const char *path, BnVerdict *why);

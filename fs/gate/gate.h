/*
 * The only way from a view to a store. Every refusal is decided here, and what is allowed is done
 * here. Calls return 0 (or a count) or a negative errno, and may come from any thread.
 */
#pragma once

#include <sys/statvfs.h>

#include "fs/gate/ask.h"
#include "fs/gate/op.h"

/*
 * Judges the operation, and performs it if it is allowed. The ask holds its lock, and holds it
 * alone for a rename or a link; it may have let go of it afterwards. See ask.h for BN_AGAIN.
 */
int bn_gate_do(BnGate *gate, BnAsk *ask, BnOp *op);

/*
 * The same verdict, and nothing else: nothing is changed or logged. `why` may be NULL; it gets the
 * reason for a refusal, or else keeps the first for which a view would have told the user.
 */
int bn_gate_judge(BnGate *gate, BnOp *op, BnVerdict *why);

/*
 * A name that a guard directory does not hold: -ENOENT for a caller that only looks, -EACCES and a
 * record for any other. With `writes` the request itself shows the intent.
 */
int bn_gate_guard(BnAsk *ask, const char *path, bool writes);

/* Logs that bytes which the kernel had taken for `path`, which may be NULL, met `error` here. */
void bn_gate_report_lost(BnGate *gate, BnAsk *ask, const char *path, int error);

/* Whether a verdict on a file of this type can depend on each of its names. Else any one will do.
 */
bool bn_gate_needs_all_names(const BnGate *gate, mode_t type);

/* Whether changes go to copies, and stay off the host. */
bool bn_gate_copies(const BnGate *gate);

/* The rest only look at names and their status. As in fs/store/store.h, less what is hidden. */
int bn_gate_list(BnGate *gate, const char *dir, GPtrArray **entries);
int bn_gate_stat_children(BnGate *gate, const char *dir, BnChild *children, size_t count);
int bn_gate_statfs(BnGate *gate, struct statvfs *out);
int bn_gate_watch(BnGate *gate, const char *dir, int inotify_fd, uint32_t mask);
/* A hint, hidden names included, of where git will look: see bn_git_tracked_dirs(). */
GHashTable *bn_gate_tracked_dirs(BnGate *gate);

/* For following a file that is known already, even to a hidden name, whose rules then hold for it.
 */
int bn_gate_stat(BnGate *gate, const char *path, BnStat *out);
/* Resolves each of the target's paths from the root again, and keeps those that lead to it. */
int bn_gate_find(BnGate *gate, BnTarget *target, bool to_change);

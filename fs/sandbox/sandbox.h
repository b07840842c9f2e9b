/*
 * Runs a command with a private mount as its "/". These processes take part:
 *
 *   ours, which supervises ─┬─ the view's daemon, which serves that mount
 *                           ├─ the private home's daemon
 *                           └─ bubblewrap ── tools/init, pid 1 inside ── the command
 *
 * The command starts only once the whole sandbox stands. Whenever ours ends, even by SIGKILL, the
 * sandbox does too, and so does each daemon that no other run has joined.
 */
#pragma once

#include "fs/policy/settings.h"
#include "fs/sandbox/result.h"

/*
 * `named` is as for bn_workspace_open(). Call it once, with no other thread running: it takes over
 * the standard streams, and leaves all signals blocked.
 */
bool bn_sandbox_run(const char *named, const BnSettings *settings, char *const *command,
                    BnRunResult *outcome, GError **error);

/*
 * The status to exit with. If a signal killed the command we die of it instead, since a shell goes
 * by that to end a loop.
 */
int bn_run_result_mirror(const BnRunResult *outcome);

void bn_run_result_clear(BnRunResult *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnRunResult, bn_run_result_clear)

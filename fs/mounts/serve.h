/* A daemon's life: mounting a view, serving it, and ending in order. */
#pragma once

#include "fs/mounts/control.h"
#include "fs/view/session/session.h"

/* For a view whose workspace `recorder` records. That may be NULL. */
BnWitness bn_serve_witness(BnRecorder *recorder);
/* Makes the run's last checkpoint, and says on stderr what could not be kept. */
void bn_serve_end_run(BnRecorder *recorder);

/* Starts no thread, so the process may still fork. Whatever touches the mount waits for bn_serve().
 */
BnView *bn_serve_mount(const BnViewSetup *setup, GError **error);

/*
 * Serves until the last user of the mount is gone, or until SIGTERM, SIGINT or SIGHUP; after a
 * signal it unmounts, if the mount is still attached. Sets the umask to 0 and raises the limit on
 * descriptors, so call it in a process that starts no command. If BENEATH_STATS names a file,
 * request counts, CPU time and peak memory are written there as JSON at the end and on SIGUSR1.
 * `control` is for a daemon that runs share or that records, and else NULL.
 */
bool bn_serve(BnView *view, BnControl *control, GError **error);

/*
 * Makes room for a daemon's descriptors. Call it after the last fork and before the first gate,
 * which starts a thread: from then on each doubling of the table stalls for some 15 ms.
 */
void bn_serve_reserve_descriptors(void);

/* Keeps those signals for bn_serve(), so that one that comes early leaves no dead mount. */
void bn_serve_hold_signals(void);

/*
 * Taking turns. Whoever gets a lock must see all that its last holder did, though the kernel caches
 * and the watcher runs behind. So before a reply that can mean "the lock is yours", the worker
 * deals with the watcher's events itself. That settles content and attributes.
 *
 * It cannot settle names: dropping one takes its directory's lock, which this very caller may hold.
 * So that is left to the teller, and the directory is barred meanwhile. A path that leads through
 * it makes the kernel ask for its attributes, to judge access, and that request waits.
 */
#pragma once

#include "fs/view/request.h"

/* Before the reply to a request that has made `name` in `dir`, or has got a lock. */
void bn_turn_by_name(fuse_req_t req, fuse_ino_t dir, const char *name);
void bn_turn_by_lock(fuse_req_t req);

/* Before a GETATTR is served. Returns 0, or -ESTALE to have the caller start over. */
int bn_turn_await(BnRequest *request, fuse_ino_t ino);

/*
 * The kernel starts a call over only once, and the host may replace a file again between that
 * second LOOKUP and its OPEN. The file that was looked up is then the right one to read.
 */
void bn_turn_start_over(const BnRequest *request);
/* At the LOOKUP of a file: whether this is such a second try. */
bool bn_turn_retries_with(const BnRequest *request, fuse_ino_t ino);
/* At an OPEN: whether it follows such a LOOKUP. */
bool bn_turn_is_last_try(const BnRequest *request, fuse_ino_t ino);

/*
 * File locks that the host sees too: each holder gets a description of the backing file of its
 * own, and locks that. A request that has to wait holds no worker; one thread retries them all.
 */
#pragma once

#include "fs/view/view.h"

typedef struct BnLocks BnLocks;

BnLocks *bn_locks_new(BnView *view);
void bn_locks_free(BnLocks *locks);

/* The retrying thread's body, and the call that makes it fail those still waiting and return. */
void *bn_locks_run(void *data);
void bn_locks_stop(BnLocks *locks);

bool bn_locks_any(BnLocks *locks, uint64_t node);
/* A process has closed one of its descriptors of the file. */
void bn_locks_drop_owner(BnLocks *locks, uint64_t node, uint64_t owner);
/* The last descriptor of one open has been closed. */
void bn_locks_drop_handle(BnLocks *locks, uint64_t node, uint64_t handle);

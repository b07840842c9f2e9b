/*
 * Hears of the host's changes through inotify, and has them checked against what the kernel
 * caches. Its thread also does the daemon's housekeeping, and sleeps when there is none.
 */
#pragma once

#include "fs/view/cache/recheck.h"

typedef struct BnWatcher BnWatcher;

/* NULL, with errno, on failure. */
BnWatcher *bn_watcher_new(BnCaches caches);
void bn_watcher_free(BnWatcher *watcher);

/* The thread's body, and the call that makes it return. */
void *bn_watcher_run(void *data);
/* Waits until earlier events have been dealt with, and the files swept. Not for workers. */
void bn_watcher_catch_up(BnWatcher *watcher);

void bn_watcher_stop(BnWatcher *watcher);

/*
 * For a reply that can mean "the lock is yours". From its return on, no caller meets in the
 * kernel's caches what another has changed before; see fs/view/turns.h. Unless `surely`, it goes by
 * whether another has made or taken any name. Call it with no lock held.
 */
void bn_watcher_take_turn(BnWatcher *watcher, bool surely);

/* Has the kernel drop what it caches of a node. A handler may not tell it so itself. */
void bn_watcher_refresh(BnWatcher *watcher, uint64_t number);
/* There are files to sweep or memory to give back. Cheap. */
void bn_watcher_want_sweep(BnWatcher *watcher);

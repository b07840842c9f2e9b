/*
 * Hears of the host's changes through inotify, and has them checked against what the kernel
 * caches. Its thread also does the daemon's housekeeping, and sleeps when there is none.
 */
#pragma once

#include "fs/view/view.h"

typedef struct BnWatcher BnWatcher;

/* Without inotify it still works: no directory is then watched. NULL, with errno, on failure. */
BnWatcher *bn_watcher_new(BnView *view);
void bn_watcher_free(BnWatcher *watcher);

/* The thread's body, and the call that makes it return. */
void *bn_watcher_run(void *data);
void bn_watcher_stop(BnWatcher *watcher);

/* Sets dir->watch. Whatever is read from the directory afterwards may be cached for long. */
void bn_watcher_add(BnWatcher *watcher, BnNode *dir, const char *path);
void bn_watcher_remove(BnWatcher *watcher, BnNode *dir);

/* Has the kernel drop what it caches of a node. A handler may not tell it so itself. */
void bn_watcher_refresh(BnWatcher *watcher, uint64_t number);
/* There are files to sweep or memory to give back. Cheap. */
void bn_watcher_want_sweep(BnWatcher *watcher);

static inline bool bn_node_is_watched(const BnNode *dir)
{
    return dir->watch >= BN_WATCH_NEEDLESS;
}

static inline unsigned bn_name_digest(const char *name)
{
    return g_str_hash(name) | 1;
}

/* Stands for the event of a name that was made, or else removed. Never 0. */
static inline unsigned bn_event_digest(const char *name, bool made)
{
    return bn_name_digest(name) << 1 | made;
}

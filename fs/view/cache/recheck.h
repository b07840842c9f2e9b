/*
 * Brings the node table and the kernel's caches up to date with a batch of inotify events.
 *
 * An event is taken only as a hint where to look: what counts is how the store stands now.
 */
#pragma once

#include "fs/view/cache/events.h"
#include "fs/view/cache/files.h"
#include "fs/view/cache/replay.h"

/* What is kept up to date. All of it is borrowed. */
typedef struct {
    struct fuse_session *session;
    BnNamesLock *names;
    BnNodes *nodes;
    BnFiles *files;
    BnWatches *watches;
    BnEvents *events;
    BnTeller *teller;
    BnReplay *replay;
} BnCaches;

/*
 * Deals with a batch, but leaves names to the teller, and so never waits for a directory's lock.
 * Returns the hints that have to wait for the next. One thread at a time.
 */
BnHints *bn_recheck(const BnCaches *caches, const BnHints *batch, unsigned serial);

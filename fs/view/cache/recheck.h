/*
 * Brings the node table and the kernel's caches up to date with a batch of inotify events.
 *
 * An event does not say who caused it. So it is taken only as a hint where to look: a name that is
 * already as the table has it came from a request, and the kernel knows of it.
 */
#pragma once

#include "fs/view/cache/files.h"
#include "fs/view/cache/watches.h"
#include "fs/view/kernel/libfuse.h"

/* What is kept up to date. All of it is borrowed. */
typedef struct {
    struct fuse_session *session;
    BnNamesLock *names;
    BnNodes *nodes;
    BnFiles *files;
    BnWatches *watches;
} BnCaches;

typedef struct BnRecheck BnRecheck;

BnRecheck *bn_recheck_new(const BnCaches *caches);
void bn_recheck_free(BnRecheck *recheck);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnRecheck, bn_recheck_free)

/* Takes in one buffer of events. Returns whether there were any. */
bool bn_recheck_read(BnRecheck *recheck);

/* Deals with what was added. Returns whether some of it has to wait for the next call. */
bool bn_recheck_run(BnRecheck *recheck);

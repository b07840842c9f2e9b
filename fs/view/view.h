/*
 * Inside fs/view: the state of one mount.
 *
 * Threads. The one that starts the view stays outside the Landlock wall, and reads callers' intent.
 * So does the one of fs/host/libgit2.h. Inside are the workers that serve requests, the watcher,
 * which sends notifications, the one that retries blocked locks, and those that close removed
 * files.
 *
 * Locks, outermost first: `names`; BnFiles, BnListings, BnLocks or BnWatches; BnNodes. No reply
 * and no notification is sent under any of them: the kernel may answer either with a request.
 */
#pragma once

#include "fs/view/cache/listings.h"
#include "fs/view/cache/watcher.h"
#include "fs/view/setup.h"

struct BnView {
    BnViewSetup setup;
    const GPtrArray *places; /* of the tree */
    BnGate *workspace_gate;
    uint64_t workspace_device;
    struct fuse_session *session;
    dev_t device;              /* tells this mount from a later one at the same point */
    atomic_bool writes_direct; /* see bn_writes_direct() */

    BnNamesLock names;
    BnNodes *nodes;
    BnFiles *files;
    BnListings *listings;
    BnWatches *watches;
    BnWatcher *watcher;
    BnInspector *inspector;
    struct BnLocks *locks;
    struct BnService *service; /* the session's own */
    atomic_uint_least64_t last_handle;
};

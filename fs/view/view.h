/*
 * Inside fs/view: the state of one mount.
 *
 * Threads. The one that starts the view stays outside the Landlock wall, and reads callers' intent.
 * So do the replay's, those that list ahead and the one of fs/host/libgit2.h. Inside are the
 * workers that serve requests, the watcher, the teller, the one that retries blocked locks, and
 * those that close removed files.
 *
 * Locks, outermost first: the watcher's for a batch; `names`; BnLocks or BnEvents; BnFiles,
 * BnAhead, BnListings, BnReplay, BnTeller or BnWatches; BnNodes. No reply is sent under any of
 * them, and no notification but under the first: the kernel may answer either with a request.
 */
#pragma once

#include "fs/view/cache/ahead.h"
#include "fs/view/cache/listings.h"
#include "fs/view/cache/watcher.h"
#include "fs/view/setup.h"

struct BnView {
    BnViewSetup setup;
    const GPtrArray *places; /* of the tree */
    BnGate *workspace_gate;
    uint64_t workspace_device;
    struct fuse_session *session;
    BnOwnMount mount; /* its device tells it from a later one at the same point */

    BnNamesLock names;
    BnNodes *nodes;
    BnFiles *files;
    BnListings *listings;
    BnWatches *watches;
    BnEvents *events;
    BnTeller *teller;
    BnReplay *replay;
    BnAhead *ahead;
    BnWatcher *watcher;
    BnInspector *inspector;
    struct BnLocks *locks;
    struct BnService *service; /* the session's own */
    atomic_uint_least64_t last_handle;
    /* Of fs/view/turns.h: by its number, a thread that has started over, and the file it found. */
    struct {
        atomic_int tid;
        atomic_uint_least64_t node;
    } retries[64];
};

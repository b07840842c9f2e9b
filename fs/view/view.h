/*
 * Inside fs/view: the state of one mount.
 *
 * Threads. The one that calls bn_view_serve() stays outside the Landlock wall; it reads callers'
 * intent, waits for signals and unmounts. So does the one of fs/host/libgit2.h. Inside are the
 * workers that serve requests, the watcher, which alone sends notifications, the one that retries
 * blocked locks, and those that close removed files.
 *
 * Locks, outermost first: `names`; BnFiles, BnListings, BnLocks or BnWatcher; BnNodes. No reply
 * and no notification is sent under any of them: the kernel may answer either with a request.
 */
#pragma once

#include <fuse_lowlevel.h>
#include <pthread.h>

#include "fs/view/cache/files.h"
#include "fs/view/session/session.h"

struct BnView {
    BnViewSetup setup;
    const GPtrArray *places; /* of the tree */
    BnGate *workspace_gate;
    uint64_t workspace_device;
    struct fuse_session *session;
    dev_t device;              /* tells this mount from a later one at the same point */
    bool gives_away;           /* the daemon is root, and gives new files to the caller */
    atomic_bool proposing;     /* the reply to INIT is next */
    atomic_bool writes_direct; /* see bn_writes_direct() */
    gid_t gid;                 /* the daemon's */

    /*
     * Held shared from building a path to acting on it, and alone by a rename or a link. So a path
     * stays true while it is used, no write is in flight while the gate judges a rename, and a file
     * gains no name while its names are counted.
     */
    pthread_rwlock_t names;

    BnNodes *nodes;
    BnFiles *files;
    struct BnInspector *inspector;
    struct BnListings *listings;
    struct BnLocks *locks;
    struct BnWatcher *watcher;
    atomic_uint_least64_t last_handle;
};

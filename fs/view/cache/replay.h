/*
 * Lets those who watch the view hear of the host's changes.
 *
 * The kernel raises events only for calls that go through the mount. So one thread makes such
 * calls, and the handlers, which know that thread, answer it without going near the gate. A name
 * that it makes or removes is a ghost: a node that stands for nothing, and that nobody else can be
 * given.
 */
#pragma once

#include "fs/host/aside.h"
#include "fs/view/cache/teller.h"

typedef struct BnReplay BnReplay;

/* All of it is borrowed. */
typedef struct {
    BnTeller *teller;
    BnGate *gate;        /* only its store's changes are replayed */
    const char *view_at; /* where that is grafted */
    const BnOwnMount *mount;
} BnReplaySetup;

/* Starts the thread, so call it outside the wall. NULL, with errno, on failure. */
BnReplay *bn_replay_new(const BnReplaySetup *setup);
/* Waits for the thread, so call it while requests are still served. */
void bn_replay_stop(BnReplay *replay);
void bn_replay_free(BnReplay *replay);

/* The host has changed `name` in `dir`, as inotify's `mask` says. */
void bn_replay_add(BnReplay *replay, BnNodes *nodes, const BnNode *dir, const char *name,
                   uint32_t mask);

/* For the handlers. */

/* Whether a request is the thread's. */
bool bn_replay_made(BnReplay *replay, pid_t pid);
/* The thread's LOOKUP: returns true, with the answer in `entry`, if the name is to be a ghost's. */
bool bn_replay_look_up(BnReplay *replay, BnNodes *nodes, uint64_t dir, const char *name,
                       struct fuse_entry_param *entry);
/* Its request to make a name, or with no `entry` to remove one. Returns 0 or a negative errno. */
int bn_replay_answer(BnReplay *replay, struct fuse_entry_param *entry);

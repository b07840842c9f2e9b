/* One FUSE mount, and the threads that serve it. fs/mounts/serve.h makes a daemon of it. */
#pragma once

#include "fs/view/setup.h"

/* Neither starts a thread. Whatever touches the mount waits until the view is started. */
BnView *bn_view_new(const BnViewSetup *setup, GError **error);
bool bn_view_mount(BnView *view);
const BnViewSetup *bn_view_setup(const BnView *view);
/* Whether its mount still stands at the mount point. */
bool bn_view_is_attached(const BnView *view);

/* Returns 0 or a negative errno. Either way, call bn_view_stop() in the end. */
int bn_view_start(BnView *view);
/*
 * Answers the threads' questions about their callers until one of `sources` is ready, or until the
 * last user of the mount is gone, for which it returns false. `timeout` is poll's.
 */
bool bn_view_attend(BnView *view, GPollFD *sources, size_t count, int timeout);
/* The calling thread will no longer attend, and may use the mount itself. */
void bn_view_leave(BnView *view);
void bn_view_stop(BnView *view);

/* Writes one line of JSON to the file that BENEATH_STATS names, if it names one. */
void bn_view_write_stats(BnView *view);

/* These two are for a thread that is no worker, while the view is served. */

/*
 * Returns once the kernel has been told of all that the host changed before the call, and the host
 * can run what was written through the view.
 */
void bn_view_catch_up(BnView *view);
/* Has the kernel forget `path` in the store that is grafted at `graft`, and what is mounted there.
 */
void bn_view_forget_name(BnView *view, const char *graft, const char *path);

/* Never unmounts. */
void bn_view_free(BnView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnView, bn_view_free)

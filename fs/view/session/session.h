/* One FUSE mount and the daemon that serves it. */
#pragma once

#include "fs/view/cache/tree.h"

typedef struct BnView BnView;

/* All of it is borrowed, and outlives the view. */
typedef struct {
    BnTree *tree;
    const BnSettings *settings;
    BnAudit *audit;
    const char *mount_point; /* canonical; an empty directory */
    const char *workspace;   /* canonical; shown as the mount's source */
    const char *view_at;     /* where the workspace is grafted in the tree */
    bool sandboxed;          /* the tree is a sandbox's "/" */
} BnViewSetup;

/*
 * Mounts, and starts no thread, so the process may still fork. Whatever touches the mount waits
 * until bn_view_serve() is called.
 */
BnView *bn_view_mount(const BnViewSetup *setup, GError **error);

/*
 * Serves until the last user of the mount is gone, or until SIGTERM, SIGINT or SIGHUP; after a
 * signal it unmounts, if the mount is still attached. Sets the umask to 0 and raises the limit on
 * descriptors, so call it in a process that starts no command. If BENEATH_STATS names a file,
 * request counts, CPU time and peak memory are written there as JSON at the end and on SIGUSR1.
 */
bool bn_view_serve(BnView *view, GError **error);

/*
 * Makes room for a daemon's descriptors. Call it after the last fork and before the first gate,
 * which starts a thread: from then on each doubling of the table stalls for some 15 ms.
 */
void bn_view_reserve_descriptors(void);

/* Keeps those signals for bn_view_serve(), so that one that comes early leaves no dead mount. */
void bn_view_hold_signals(void);

/* Never unmounts. */
void bn_view_free(BnView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnView, bn_view_free)

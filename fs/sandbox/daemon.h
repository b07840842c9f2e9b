/*
 * The process that serves a sandbox's mount. It alone opens the draft and the stores. It has its
 * own session, so that no signal meant for the command reaches it, and it ends when we do.
 */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"
#include "fs/sandbox/map.h"

typedef struct {
    pid_t pid;
    int news;          /* its reports; readable, once it has mounted, when it ends */
    char *mount_point; /* while it is attached on the host */
    bool seed_refused;
    int killed_by; /* once it is finished: a signal, or 0 */
} BnDaemon;

/* Forks, so call it before any thread is started. It returns while the daemon mounts. */
BnDaemon *bn_daemon_start(const BnWorkspace *workspace, const BnSettings *settings,
                          const BnMap *map, GError **error);

/* Waits for the mount, and sets `mount_point`; or for the failure, and sets `seed_refused`. */
bool bn_daemon_await(BnDaemon *daemon, GError **error);

/* Takes the mount off the host. A sandbox that has bound it goes on. */
bool bn_daemon_detach(BnDaemon *daemon, GError **error);

/* Ends it, and returns its closing message, ready for stderr; or NULL. */
char *bn_daemon_finish(BnDaemon *daemon);

/* Ends it, if that is still to do. Nothing of it is left afterwards. */
void bn_daemon_free(BnDaemon *daemon);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnDaemon, bn_daemon_free)

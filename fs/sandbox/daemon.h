/*
 * A run's hold on one of its two daemons (fs/sandbox/service.h), which it joins or, if there is
 * none yet, starts. No call here waits without end for a daemon that is stopped.
 */
#pragma once

#include "fs/log/closing.h"
#include "fs/sandbox/service.h"

typedef struct {
    BnService service;
    const char *title; /* for messages */
    char *name;        /* of its socket */
    GStrv words;       /* to join with */

    int connection; /* readable, once the sandbox stands, when the daemon ends */
    pid_t child;    /* the daemon, if we are its parent */
    bool started;   /* by us */
    bool welcomed;
    bool leaving;

    /* Once welcomed. The mount is at its point, unless there is a clone: see fs/host/parking.h. */
    pid_t pid;
    char *mount_point;
    int clone;

    bool seed_refused;
} BnDaemon;

/* May fork, as may bn_daemon_await(), so call them before any thread is started. */
BnDaemon *bn_daemon_start(const BnService *service, GError **error);

/* Waits to be welcomed; or for the failure, and sets `seed_refused`. It may be called again. */
bool bn_daemon_await(BnDaemon *daemon, GError **error);

/* Tells these daemons which sandbox is ours, by its first process. */
bool bn_daemons_introduce(BnDaemon *const *daemons, size_t count, pid_t first, GError **error);

/* Says that the sandbox has ended. Both are to stay for `seconds`: the view's holds the home's. */
void bn_daemons_leave(BnDaemon *view, BnDaemon *home, unsigned seconds);

/*
 * Adds what the daemon has for the closing message, unless `closing` is NULL, and waits for its
 * end if we were its last run. Fails if it died.
 */
bool bn_daemon_finish(BnDaemon *daemon, BnClosing *closing, GError **error);

/* Finishes, if that is still to do. */
void bn_daemon_free(BnDaemon *daemon);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnDaemon, bn_daemon_free)

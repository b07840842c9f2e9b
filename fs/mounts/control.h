/*
 * A daemon's side of its control socket: it lets runs join and leave, and ends the daemon after the
 * last. Only processes of the same user, in the same mount and pid namespaces, are heard.
 *
 * It has a thread of its own outside the Landlock wall, which may wait for the mount's requests.
 */
#pragma once

#include "fs/log/closing.h"
#include "fs/mounts/roster.h"
#include "fs/store/record/recorder.h"
#include "fs/view/session/session.h"

typedef struct BnControl BnControl;

/* What a kind of daemon does for a run. Any may be NULL. All but `hear` are called on that thread.
 */
typedef struct {
    /* Gets the words of "join", and may set *run for the other calls. */
    bool (*admit)(void *data, char *const *words, void **run, GError **error);
    /* Stands in for bn_closing_add() of a record that the run caused. */
    void (*hear)(void *run, const BnAuditRecord *record, BnClosing *closing);
    /* The last call for a run, which hears what is logged here. Returns false to forbid idling. */
    bool (*conclude)(void *data, void *run);
} BnControlOps;

typedef struct {
    const BnControlOps *ops;
    void *data;
    int listener;            /* borrowed */
    int first;               /* taken over: the connection of the run that started the daemon */
    int *last;               /* is set to that of the run whose leaving ends it */
    const char *mount_point; /* which the mount soon leaves, once it is parked */
    const char *workspace;   /* an idle daemon ends if this goes; or NULL */
    BnId workspace_id;
    BnAudit *audit;       /* listened to, for as long as the control lives */
    BnView *const *view;  /* set by the time that it starts */
    BnRecorder *recorder; /* of the workspace's store; or NULL */
    bool of_mount;        /* no run joins: there is no `first`, and it neither parks nor ends */
} BnControlSetup;

/* NULL, with errno, on failure. */
BnControl *bn_control_new(const BnControlSetup *setup);
/* Connections stay open until the process ends, and so does the parked mount. */
void bn_control_free(BnControl *control);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnControl, bn_control_free)

/*
 * Call both while the mount is served. When the daemon is to end, it gets SIGTERM. Its stderr,
 * which was its first run's, is from then on kept for each run's farewell.
 */
int bn_control_start(BnControl *control);
void bn_control_stop(BnControl *control);

/* Some thread outside the wall must attend to it. */
BnRoster *bn_control_roster(const BnControl *control);

/*
 * One request to a gate: who makes it, the lock that keeps its paths true, and what was found.
 *
 * Slow work is never done under that lock. The gate lets go of it, works, and takes it again. If
 * names may have moved meanwhile, the result is BN_AGAIN: the caller builds its paths anew and asks
 * again, and finds the slow part done.
 */
#pragma once

#include <errno.h>
#include <pthread.h>

#include "fs/gate/inspector.h"
#include "fs/log/audit.h"

#define BN_AGAIN (-ERESTART)

/*
 * Held shared from building a path to acting on it, and alone by a rename or a link. So a path
 * stays true while it is used, no write is in flight while a rename is judged, and a file gains no
 * name while its names are counted. Whoever waits to hold it alone goes first.
 */
typedef struct {
    pthread_rwlock_t lock;
    unsigned turns; /* how often it was held alone */
} BnNamesLock;

void bn_names_lock_init(BnNamesLock *names);

/* The origin of a verdict that no pattern gave. */
#define BN_SETTING_REPOSITORIES "protect-repositories"

/* Why something was refused, or allowed and noted. Only a verdict that is handed out owns its text.
 */
typedef struct {
    BnReason reason;
    const char *path;   /* the path that decided, which may be another name or lie beneath */
    const char *target; /* a link's text, or NULL */
    const char *detail; /* the pattern, the config key, ...; or NULL */
    const char *origin; /* where the rule was set, or NULL */
    const char *list;   /* the setting that holds the pattern, or NULL */
} BnVerdict;

void bn_verdict_set(BnVerdict *verdict, const BnVerdict *from);
void bn_verdict_clear(BnVerdict *verdict);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnVerdict, bn_verdict_clear)

typedef struct {
    const char *operation; /* for the log */
    pid_t pid;
    uid_t uid;
    gid_t gid;
    BnInspector *inspector; /* NULL if `caller` is all that is known */
    BnAudit *audit;         /* or NULL */
    BnNamesLock *names;     /* NULL where no other thread uses the gate */
    bool alone;
    bool waited_for_room; /* it found the disk or the quota full, and comes again */

    /* The gate's. */
    BnVerdict *verdict; /* of a mere question, in place of the log */
    BnCaller caller;
    bool knows_name;
    bool knows_intent;
    bool locked;
    unsigned turn;
    unsigned pauses;
    unsigned prepared; /* a bit for each file whose slow part is done */
    GArray *findings;
} BnAsk;

/* Each attempt stands between these two. Letting go twice does no harm. */
void bn_ask_lock(BnAsk *ask);
void bn_ask_unlock(BnAsk *ask);
/* Logs what the last attempt found. Call it unlocked, and before the reply. */
void bn_ask_finish(BnAsk *ask);

/* Inside the gate. */

/* Slow work stands between these two. Resuming returns 0 or BN_AGAIN. */
void bn_ask_pause(BnAsk *ask);
int bn_ask_resume(BnAsk *ask);
/* Fills in `caller`. Returns as resuming does. */
int bn_ask_inspect(BnAsk *ask, bool with_intent);
/* The log gets the path with `base` before it. */
void bn_ask_report(BnAsk *ask, const BnVerdict *found, bool allowed, const char *base);

/* What a draft has done to the history of each repository: all that `apply` would bring of it. */
#pragma once

#include "fs/draft/apply/repos.h"

typedef struct {
    const BnRefChange *change;
    const char *status; /* "created", "moved", "rewritten", "deleted" or "switched" */
    unsigned dropped;   /* how many commits a rewritten one no longer has */
} BnReviewRef;

/* A stash, or one of jj's changes. */
typedef struct {
    const BnCommit *commit;
    const char *status; /* "created", "deleted"; of a change also "rewritten" and "abandoned" */
} BnReviewCommit;

typedef struct {
    char *path;         /* of git's directory or jj's; absolute outside the workspace */
    GPtrArray *commits; /* BnCommit, newest first, that none of the host's refs reach */
    GArray *refs;       /* BnReviewRef, by name */
    GArray *stashes;    /* BnReviewCommit */
    GArray *changes;    /* BnReviewCommit */

    /* Private. */
    BnStore *host;
    BnHistory *history;
    GPtrArray *repos;
} BnReviewHistory;

/* BnReviewHistory, of each repository that has something to show. The plan outlives them. */
GPtrArray *bn_review_histories(const BnPlan *plan);

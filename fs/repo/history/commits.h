/* Walking git's history. The cost depends on the commits asked for, not on all that there are. */
#pragma once

#include "fs/repo/history/objects.h"

typedef struct {
    char *id;
    char *tree;
    GPtrArray *parents; /* ids */
    int64_t time;       /* of committing, in seconds since the epoch */
    char *author;       /* "Name <address>" */
    char *subject;
    char *change; /* jj's change id, or NULL */
} BnCommit;

typedef struct BnHistory BnHistory;

/* Takes over `objects`. */
BnHistory *bn_history_new(BnObjects *objects);
void bn_history_free(BnHistory *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnHistory, bn_history_free)

/* Before any walk: reads the list of commits whose parents a shallow clone lacks. */
void bn_history_add_shallow(BnHistory *history, BnStore *store, const char *git_dir);

/* The commit that `id` is, or that its tags lead to; else NULL. The history owns each BnCommit. */
const BnCommit *bn_history_commit(BnHistory *history, const char *id);

/*
 * BnCommit, newest first, of those that the ids in `tips` reach and the ids in `known` do not.
 * Where a commit is older than its parent there may be more, but never fewer. Either list may hold
 * texts that are no ids.
 */
GPtrArray *bn_history_between(BnHistory *history, const GPtrArray *tips, const GPtrArray *known);

/* Whether the commit `older` is `tip` or one of its ancestors. */
bool bn_history_reaches(BnHistory *history, const char *tip, const char *older);

/* An object that `tips` need and that is missing or damaged, or NULL. `known` are taken as whole.
 */
char *bn_history_find_gap(BnHistory *history, const GPtrArray *tips, const GPtrArray *known);

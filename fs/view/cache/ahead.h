/*
 * Lists directories ahead of a caller that looks up name after name, as git and make do.
 *
 * The kernel takes names only in answer to its own requests, and one listing tells it of a whole
 * directory. So threads of the daemon read such directories through the mount, as any caller might.
 * Requests are served in order of arrival, so it takes about as many threads as the caller has.
 *
 * A lookup has its own directory listed. By then the caller is in it, so each lookup also pays for
 * one guess: a directory that git tracks, and that nobody has entered yet.
 */
#pragma once

#include "fs/host/aside.h"
#include "fs/view/cache/nodes.h"

typedef struct BnAhead BnAhead;

/*
 * Starts a thread, so call it outside the wall. `gate` is grafted at `view_at`, and only its
 * directories are listed. All is borrowed. NULL, with errno, on failure.
 */
BnAhead *bn_ahead_new(const BnOwnMount *mount, BnNodes *nodes, BnGate *gate, const char *view_at);
/* Waits for the threads, so call it while requests are still served. */
void bn_ahead_stop(BnAhead *ahead);
void bn_ahead_free(BnAhead *ahead);

/* The kernel is being told of a directory, whose status is `st`. */
void bn_ahead_meet(BnAhead *ahead, BnNode *dir, const struct stat *st);
/* A LOOKUP has found a name in that directory. It may read git's index, so hold no lock. */
void bn_ahead_count(BnAhead *ahead, uint64_t number);

/* Somebody is listing it already, or has just made it. */
static inline void bn_ahead_forgo(BnNode *dir)
{
    if (S_ISDIR(dir->type))
        dir->until_listed = -1;
}

/*
 * Has the kernel drop names. That takes their directory's lock, which the caller of a request may
 * hold, so a thread of its own does it and nobody waits for that thread without bound.
 */
#pragma once

#include "fs/view/cache/nodes.h"
#include "fs/view/kernel/libfuse.h"

typedef struct BnTeller BnTeller;

BnTeller *bn_teller_new(struct fuse_session *session, BnNodes *nodes);
void bn_teller_free(BnTeller *teller);

/* The thread's body, and the call that makes it return. */
void *bn_teller_run(void *data);
void bn_teller_stop(BnTeller *teller);

typedef enum {
    BN_TELL_EXPIRE, /* then, if a node is given, drop all that is cached of it */
    BN_TELL_DROP,
    BN_TELL_DELETED, /* and tell those who watch the node, if it has no name left */
} BnTelling;

void bn_teller_add(BnTeller *teller, BnTelling telling, uint64_t dir, const char *name,
                   uint64_t node);
/* Waits until all that was added before is told. Returns false if `until` (monotonic) came first.
 */
bool bn_teller_drain(BnTeller *teller, gint64 until);

/*
 * Bars each directory that has names yet to be told: the kernel loses its attributes, and so has to
 * send GETATTR before any path can lead through it. One thread at a time.
 */
void bn_teller_bar(BnTeller *teller);
/* Whether there is such a directory that is not barred yet. */
bool bn_teller_is_behind(const BnTeller *teller);
/* While this holds, the directory's attributes may not be cached. */
bool bn_teller_bars(BnTeller *teller, uint64_t dir);
/* Waits for the bar to be lifted. Returns false if nothing at all is told for `microseconds`. */
bool bn_teller_await(BnTeller *teller, uint64_t dir, gint64 microseconds);
/* Notes that a thread was turned back at a bar. Returns false if it was a short while ago too. */
bool bn_teller_turn_back(BnTeller *teller, pid_t tid);

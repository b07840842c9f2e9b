/* From a call's settings to the store that it works on. */
#pragma once

#include "fs/draft/draft.h"
#include "fs/draft/recording.h"

typedef struct {
    BnStore *store;        /* NULL after a failure */
    BnDraft *draft;        /* which the store belongs to; NULL for the direct store */
    BnRecording recording; /* of `store`; all NULL if it has no history */
} BnBacking;

/* The store that a view is to change. */
static inline BnStore *bn_backing_served(const BnBacking *backing)
{
    return backing->recording.store ? backing->recording.store : backing->store;
}

void bn_backing_clear(BnBacking *backing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnBacking, bn_backing_clear)

/*
 * The direct store, or the draft that --draft or --throwaway asks for: made if new, locked for as
 * long as it lives (across fork too), and seeded. A refused seed, and nothing else, sets
 * *seed_refused. A throwaway draft goes when it is cleared, or else at the next call.
 */
BnBacking bn_draft_prepare(const BnWorkspace *workspace, const BnSettings *settings,
                           bool *seed_refused, GError **error);

/* The direct store, or with a `name` that draft, which must exist and is not locked. */
BnBacking bn_draft_prepare_to_read(const BnWorkspace *workspace, const char *name, GError **error);

/* What changed between two checkpoints, as a review takes it. */
#pragma once

#include "fs/draft/history/past.h"
#include "fs/draft/review/review.h"

typedef struct {
    BnReviewSides sides;

    /* Private. */
    BnPast *pasts[2];
    BnLayer layer;
} BnSpan;

/* `to` may be BN_NOW. `present` is as for bn_past_new(). What the rules conceal is left out. */
BnSpan *bn_span_new(const BnReviewSetup *setup, const BnTimeline *timeline, BnStore *present,
                    uint64_t from, uint64_t to, GError **error);
void bn_span_free(BnSpan *span);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnSpan, bn_span_free)

/* Reads both sides of one shown item of a review, and writes its patch. */
#pragma once

#include "fs/draft/review/review.h"

typedef struct {
    BnPatchCounts counts;
    char *beyond; /* in words, what of the change no patch can carry; or NULL */
    char *unread; /* why the content is missing from the patch, or NULL */
} BnComparison;

void bn_comparison_clear(BnComparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnComparison, bn_comparison_clear)

/*
 * A rename is written once, for its addition. A file that cannot be read is no failure, so that it
 * cannot keep the other changes from being seen. Call it after bn_patches_begin().
 */
bool bn_review_compare(const BnReview *review, const BnReviewItem *item,
                       const BnPatchWriter *writer, BnComparison *out, GError **error);

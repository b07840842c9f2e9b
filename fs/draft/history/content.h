/* What a file held at some time, and where that can be read now. */
#pragma once

#include "fs/draft/history/timeline.h"
#include "fs/store/store.h"

/* Unless one of the last three is set, the content goes by the state's version. */
typedef struct {
    BnState state;
    BnStore *store; /* which has it at `at` */
    const char *at;
    GBytes *merged; /* borrowed */
} BnVersion;

/* Finds content by its version: in the segments, or in a file that has not changed since. */
typedef struct BnContents BnContents;

BnContents *bn_contents_new(const BnTimeline *timeline);
void bn_contents_free(BnContents *contents);

/* Says that `same` has the content that is called `version`. */
void bn_contents_learn(BnContents *contents, uint64_t version, const BnVersion *same);
/* The same content, in a store if one has it. */
const BnVersion *bn_contents_locate(const BnContents *contents, const BnVersion *version);
bool bn_contents_has(const BnContents *contents, const BnVersion *version);

/*
 * Hands the content to `take` piece by piece, less the pieces that are all zeros. -ENODATA if it
 * is gone, and -ESTALE if the file that had it has just changed.
 */
typedef int (*BnTakeContent)(const char *bytes, size_t size, uint64_t offset, void *data);
int bn_contents_pour(const BnContents *contents, const BnVersion *version, BnTakeContent take,
                     void *data);
/* NULL if it is no regular file's, is longer than `limit`, or cannot be read. */
GBytes *bn_contents_read(const BnContents *contents, const BnVersion *version, size_t limit);

/* Whether both are known to have one type, and the same content or link text. */
bool bn_contents_equal(const BnContents *contents, const BnVersion *one, const BnVersion *other);

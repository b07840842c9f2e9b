/*
 * A draft's changes, arranged for the person who must judge them. The cost depends on the changes,
 * not on the workspace.
 *
 * Repository internals and ignored files are summed up. A draft cannot get a change summed up by
 * its own doing: a file counts as ignored only if the ignore files of both sides say so, and
 * neither side tracks it.
 */
#pragma once

#include "fs/draft/apply/plan.h"
#include "fs/draft/review/history.h"
#include "fs/draft/review/patch.h"

typedef struct BnReviewItem BnReviewItem;
struct BnReviewItem {
    char *path; /* absolute in a repository outside the workspace */
    const BnChange *change;
    char status;          /* 'A'dded, 'D'eleted, 'M'odified, or 'T' for another type */
    bool is_dir;          /* on each side that has it */
    bool implied;         /* a directory that comes or goes with the changes in it */
    bool unshown;         /* only named for its verdict; the patch has nothing of it */
    bool unknown;         /* as in BnItem */
    const char *held;     /* why `apply` would hold it back, or NULL */
    const char *conflict; /* why it would stop `apply`, or NULL */
    /* An addition and the deletion that it was renamed from point at each other. */
    BnReviewItem *partner;
};

typedef struct {
    char *path;
    bool is_dir;
    bool repository; /* else ignored */
    unsigned added;
    unsigned modified;
    unsigned deleted;
    /* What a sum never swallows: deletions, less those in a deleted directory; and all that has a
     * verdict. */
    GPtrArray *named;
} BnReviewSum;

typedef struct {
    GPtrArray *shown;     /* BnReviewItem, by path */
    GPtrArray *sums;      /* BnReviewSum, by path */
    GPtrArray *histories; /* BnReviewHistory; none if paths were named */

    /* Private. */
    BnStore *before;
    BnStore *store;
    GPtrArray *items;
    BnPlan *plan;
} BnReview;

/* Two trees, and what differs between them. */
typedef struct {
    BnStore *before;
    BnStore *after;
    BnPlan *plan;
} BnReviewSides;

typedef struct {
    const BnWorkspace *workspace;
    const BnSettings *settings;
    BnDraft *draft;             /* outlives the review; may be NULL if there are sides */
    const BnReviewSides *sides; /* likewise; NULL for the draft over its baseline */
    /* As typed; none for all. A path that would be summed up is shown if named. */
    const char *const *paths;
    size_t path_count;
    bool show_ignored;
} BnReviewSetup;

BnReview *bn_review_new(const BnReviewSetup *setup, GError **error);
void bn_review_free(BnReview *review);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnReview, bn_review_free)

/* The path that a rename's patch starts from, or NULL. */
static inline const char *bn_review_renamed_from(const BnReviewItem *item)
{
    return item->partner && item->status == 'A' ? item->partner->path : NULL;
}

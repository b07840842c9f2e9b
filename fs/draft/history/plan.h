/* What a rewind would do at each path, and why it cannot. Making a plan changes nothing. */
#pragma once

#include "fs/draft/history/past.h"
#include "fs/host/workspace.h"
#include "fs/policy/settings.h"
#include "fs/repo/files.h"

typedef struct {
    const char *path;
    const BnPastPath *entry;
    BnVersion wanted;
    const char
        *twin; /* an earlier path, or one that stays, which is to be the same file; or NULL */
    BnGitRole role;
    bool mode_only;
    /* Unless NULL, the path stays as it is: "conflict", "lost", "refused" or "with". */
    const char *reason;
    char *detail; /* the same for people */
} BnRewindStep;

typedef struct {
    BnTimeline *timeline;
    BnPast *past;
    uint64_t checkpoint;
    const char *const *paths;
    GPtrArray *steps; /* BnRewindStep, by path */
    unsigned stuck;   /* how many have a reason */
    bool gap;         /* changes to take back are missing from the history */
} BnRewindPlan;

typedef struct {
    const BnWorkspace *workspace;
    const BnSettings *settings;
    BnStore *present;     /* as for bn_past_new() */
    BnTimeline *timeline; /* taken over */
    uint64_t checkpoint;
    const char *const *paths; /* in the view, NULL-terminated; NULL for all */
    bool in_use;              /* it is a draft that is to be changed through its mount */
} BnRewindSetup;

/* All that it is given outlives it. */
BnRewindPlan *bn_rewind_plan(const BnRewindSetup *setup, GError **error);
void bn_rewind_plan_free(BnRewindPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnRewindPlan, bn_rewind_plan_free)

/* Whether the plan's paths cover this one. */
bool bn_rewind_covers(const BnRewindPlan *plan, const char *path);

/* Inside fs/draft: the making of one layer's part of a plan. */
#pragma once

#include "fs/draft/apply/items.h"
#include "fs/gate/setup.h"

/* The packed refs of one repository, from name to value. */
typedef struct {
    GHashTable *host;
    /* Both NULL unless the draft has a packed-refs of its own. */
    GHashTable *base;
    GHashTable *draft;
} BnPacked;

typedef struct {
    const BnLayer *layer;
    const BnChoice *choice;
    bool empty; /* the overlay does not stand on the host */
    bool pinned;
    int64_t created;            /* the draft, in seconds since the epoch */
    const GPtrArray *protected; /* as of bn_draft_protected() */
    const GPtrArray *concealed;
    BnStore *host;
    BnGate *host_gate;
    BnGate *draft_gate;
    BnPlan *part;        /* this layer's items */
    GHashTable *by_path; /* the same */
    GHashTable *roles;   /* for bn_git_role_among() */
    GHashTable *packed;  /* BnPacked by the repository's directory; NULL until one is needed */
    const char *at;      /* the path being looked at, for an error */
} BnPlanner;

/* A new item for `path`, with the host's side and its role filled in. */
int bn_planner_add(BnPlanner *planner, const char *path, BnItem **out);
/* Says what the host has done, unless the choice is to force it and that may be. */
void bn_planner_conflict(const BnPlanner *planner, BnItem *item, bool forceable);

/* plan-git.c */

/* Adds the items that no change stands for: refs in packed-refs, and objects to rescue. */
int bn_planner_add_git_items(BnPlanner *planner, const GPtrArray *touched);
/* Settles an item that has a role. `host_changed` is what would make any other a conflict. */
int bn_planner_judge_git(BnPlanner *planner, BnItem *item, bool host_changed);
/* What follows from one item of a repository for the others. */
void bn_planner_hold_repositories(BnPlanner *planner);
void bn_planner_block_nested_refs(BnPlanner *planner);
void bn_planner_keep_refs(BnPlanner *planner);

/* plan-hold.c */

/* Whether a change that gets this verdict is held, and the words for why. */
bool bn_verdict_holds(const BnVerdict *why);
char *bn_verdict_detail(const BnVerdict *why);

/* Holds back the item if the gate would not have let it through, and it is not allowed. */
void bn_planner_judge_hold(BnPlanner *planner, BnItem *item);
/* Holds both halves of a rename that the gate refuses, or whose new name is held or a seed's. */
void bn_planner_hold_renames(BnPlanner *planner);
/* Whether a hard link to the host's file would give no way round a rule. Holds one that is refused.
 */
bool bn_planner_may_link(BnPlanner *planner, BnItem *item, const BnChange *unchanged);

/* plan-merge.c */

/* Makes a conflict of each file that still has the markers of a sync. */
void bn_planner_refuse_markers(BnPlanner *planner);
/* Settles the conflicts that a merge can, and finds the clashing lines of the rest. */
int bn_planner_merge(BnPlanner *planner);

/* plan-moved.c */

/*
 * Where each side has renamed the files that the other has changed: a table from the conflict's
 * item to the new path.
 */
GHashTable *bn_planner_find_moved(const BnPlanner *planner, const GPtrArray *conflicts);

/* plan-renames.c */

/* Holds the old name of a file whose new one was not asked for. */
void bn_planner_hold_half_renames(BnPlanner *planner);
/* Makes a conflict of each rename whose content the host has taken away. */
int bn_planner_refuse_orphans(BnPlanner *planner);

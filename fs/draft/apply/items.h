/* A plan as a value: one item for each path of the host, with its fate. */
#pragma once

#include "fs/draft/changes.h"
#include "fs/draft/draft.h"
#include "fs/repo/files.h"

typedef enum {
    BN_FATE_APPLY,
    BN_FATE_HELD,     /* stays in the draft until it is allowed */
    BN_FATE_CONFLICT, /* stops the whole apply */
    BN_FATE_LEFT,     /* stays in the draft, as it was not asked for */
    BN_FATE_NEEDLESS, /* the host has it already, or is better off without it */
} BnFate;

/* One path of the host. */
typedef struct {
    const BnLayer *layer;
    char *path;
    BnStat old;      /* the host's; the mode is 0 where nothing stands */
    mode_t new_mode; /* 0 for nothing */
    BnFate fate;
    /*
     * Of what is held: a word of bn_reason_word(), "seed" or "rename". Of a conflict: "changed",
     * "created", "deleted", "blocked", "ref", "history", "moved", "unreadable", "needed"
     * or "markers".
     */
    const char *reason;
    char *detail;   /* the same for people */
    bool forceable; /* of a conflict */
    char *clashes;  /* of a conflict: the lines that both sides changed, between markers; or NULL */
    bool forced;    /* it would have been a conflict */
    bool merged;    /* it has the host's change too */

    /* NULL for a ref that only packed-refs has, and for a directory that only the host lacks. */
    const BnChange *change;
    BnGitRole role;
    char *git_dir;   /* with a role */
    char *base;      /* the note that the draft keeps for it */
    char *host_ref;  /* of a ref: its value on the host */
    char *base_ref;  /* the one that the draft began with; NULL in an undo */
    char *new_ref;   /* the one that it is to get */
    GBytes *content; /* to write in place of the draft's file, or NULL */
    /* An unchanged file that it is a hard link of, or NULL. */
    const BnChange *twin;
    bool allowed;
    bool unknown;   /* a name in a repository's directory that is not known to be inert */
    bool unchanged; /* the draft has a copy only as it goes with other files of a repository */
    bool stays;     /* in the draft, even if applied or needless */
} BnItem;

typedef struct {
    const char *const *paths; /* in the workspace, NULL-terminated; NULL for all of every layer */
    const BnRules *allow;     /* or NULL */
    bool force;
    bool merge; /* as a pinned draft always does */
} BnChoice;

/* What the draft is to hold in place of a file that the host has changed too. */
typedef struct {
    const BnLayer *layer;
    BnMerged file;
    GBytes *hosts; /* which the next merge starts from */
} BnMerge;

typedef struct {
    GPtrArray *items;   /* BnItem; by layer, then by strcmp() of the path */
    GPtrArray *changes; /* the lists that the items point into */
    GPtrArray *merges;  /* BnMerge; those of conflicts have markers */
    /* Of a sync: the host's commit, if the draft's HEAD does not build on it; and the one before.
     */
    char *host_head;
    char *old_head;
} BnPlan;

BnPlan *bn_plan_new_empty(void);
void bn_plan_free(BnPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnPlan, bn_plan_free)

BnItem *bn_plan_add(BnPlan *plan, const BnLayer *layer, const char *path);
BnMerge *bn_plan_add_merge(BnPlan *plan, const BnLayer *layer);
unsigned bn_plan_count(const BnPlan *plan, BnFate fate);

/* Takes over `detail`. */
void bn_item_set_fate(BnItem *item, BnFate fate, const char *reason, char *detail);
/* As bn_status_letter(). */
char bn_item_status(const BnItem *item);
/* The path for people: absolute in a layer outside the workspace. */
char *bn_item_shown_path(const BnItem *item);
/* A conflict that nothing forces: the host's `by` is in the way. */
void bn_item_block(BnItem *item, const char *by);

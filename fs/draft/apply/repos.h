/* What a plan does to the refs of each git repository, whichever way that stores them. */
#pragma once

#include "fs/draft/apply/items.h"
#include "fs/repo/history/commits.h"

/* Values are as in fs/repo/refs.h. */
typedef struct {
    char *name; /* a worktree's own ref starts with "worktrees/NAME/" */
    char *old;
    char *new;
    BnItem *item; /* that writes it; several refs may share one */
} BnRefChange;

typedef struct {
    const BnLayer *layer;
    BnStore *host;
    char *git_dir;       /* the common one */
    bool is_new;         /* the host lacks it */
    GPtrArray *refs;     /* BnRefChange, by name, of what is applied, held or in conflict */
    GHashTable *indexes; /* BnItem by the directory of its checkout, whatever its fate */
} BnRepoChange;

/* BnRepoChange, for each repository whose refs, index or stashes the plan has an item for. */
GPtrArray *bn_plan_repositories(const BnPlan *plan);

/* The values of all the host's refs. The array owns them. */
GPtrArray *bn_repo_host_tips(const BnRepoChange *repo);

/* The host's history of `git_dir` with the draft's. `only` is as for bn_objects_add_draft(). */
BnHistory *bn_layer_history(const BnLayer *layer, BnStore *host, const char *git_dir,
                            GHashTable *only);

/*
 * Makes a conflict of each ref that would be written without its whole history, and of each index
 * that would not go with its HEAD.
 */
void bn_plan_check_repositories(BnPlan *plan, bool force);

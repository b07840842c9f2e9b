/* Inside fs/draft/branch. */
#pragma once

#include "fs/draft/apply/apply.h"
#include "fs/draft/branch/result.h"
#include "fs/host/git.h"

typedef struct {
    const BnApplySetup *setup;
    const BnPlan *plan;
    const BnLayer *layer; /* that has the repository */
    const char *git_dir;  /* in that layer, as the next */
    const char *common_dir;
    const char *head; /* the draft's commit, or "" */
    const char *base; /* that of its snapshot or the host, or "" */
    BnRoot *scratch;
    BnGit git; /* writes to the host's objects, or in a dry run beside them */
    BnBranch *branch;
} BnBranchWork;

static inline void bn_branch_remark(GArray *list, const char *path, const char *detail)
{
    g_array_append_vals(list, &(BnBranchRemark){g_strdup(path), g_strdup(detail)}, 1);
}

/* import.c */

/* A new file in the scratch directory, with `text` in it unless that is NULL. */
bool bn_branch_file(const BnBranchWork *work, const GString *text, BnHandle *out, GError **error);
/* The texts that git has printed with -z, which `output` keeps owning. It may be NULL. */
GPtrArray *bn_branch_fields(GBytes *output);
/* A new directory of objects there, through which the host's show. Returns its path. */
char *bn_branch_objects(const BnBranchWork *work, const char *name, GError **error);
/* Gives `git` the objects that `head` needs. Each is hashed anew and checked, as in a fetch. */
bool bn_branch_import(const BnBranchWork *work, GError **error);

/* tree.c */

/*
 * The id of the tree that `git add -A` would give in the draft, less what is held and the host's
 * uncommitted work at paths that the draft has left alone. Makes the remarks on paths.
 */
char *bn_branch_write_tree(const BnBranchWork *work, GError **error);

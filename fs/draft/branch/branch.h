/*
 * Making a git branch of a draft. The host's own git does it, and is handed only objects and file
 * content, never a config, hook or attributes file. The draft is only read.
 */
#pragma once

#include "fs/draft/apply/apply.h"

typedef struct {
    char *path; /* or a ref's name */
    char *detail;
} BnBranchRemark;

typedef struct {
    char *tip;
    unsigned commits;  /* that the host did not have, the last one too */
    bool uncommitted;  /* the last one was made for the draft's uncommitted work */
    GArray *committed; /* BnBranchRemark: what `apply` would hold, and the branch has */
    GArray *held;      /* what `apply` would hold, and was left out */
    GArray *left;      /* what else the branch lacks, or overrides */
} BnBranch;

/* Of the choice, only `allow` counts. */
BnBranch *bn_draft_make_branch(const BnApplySetup *setup, const char *name, GError **error);
void bn_branch_free(BnBranch *branch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnBranch, bn_branch_free)

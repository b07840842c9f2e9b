/* A branch that has been made of a draft, and what the user has to know of it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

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
    GArray *mixed;     /* files with work of the host's that the draft's commit lacks */
} BnBranch;

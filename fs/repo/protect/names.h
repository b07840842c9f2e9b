/*
 * What each name in git's and jj's own directories means to the host. It is known to be inert,
 * known to need protection, or else unknown.
 */
#pragma once

#include "fs/log/reason.h"
#include "fs/repo/detect.h"

#define BN_WHAT_HOOKS "git hooks"
#define BN_WHAT_HOOKS_PATH "core.hooksPath"
#define BN_WHAT_CONFIG "git config"
#define BN_WHAT_INCLUDE "included git config"
#define BN_WHAT_JJ_CONFIG "jj config"
#define BN_WHAT_POINTER "repository pointer"
#define BN_WHAT_DIRECTORY "repository directory"
#define BN_WHAT_LINK "a link in a repository's directory"

/* From the weakest to the strictest. */
typedef enum {
    BN_PROTECT_NONE,
    BN_PROTECT_INERT,   /* anything but a link, through which the host's git would write */
    BN_PROTECT_UNKNOWN, /* the same, and the user is told */
    BN_PROTECT_OPTIONS, /* written whole or replaced, and judged by content; it may be removed */
    BN_PROTECT_REFLOG,  /* only replaced, which `git gc` cannot do without */
    BN_PROTECT_CONTENT, /* only replaced, from its lock file, and judged by content */
    BN_PROTECT_WAY,     /* leads to something protected: a plain directory, and never renamed */
    BN_PROTECT_PILLAR,  /* the same, and never removed: a repository is known by it */
    BN_PROTECT_ALL,
} BnProtection;

typedef struct {
    BnProtection protection;
    const char *what; /* one of BN_WHAT_* and the like */
} BnPart;

/* What the relative path `rest` is, in a directory of one kind. */
BnPart bn_names_part(BnDirKind kind, const char *rest);

typedef enum {
    BN_WORKTREE_OWN,     /* .git/worktrees/NAME, of a worktree in the workspace */
    BN_WORKTREE_FOREIGN, /* the same, of one outside */
    BN_WORKTREE_MAIN,    /* what a git directory holds of its main worktree, when that is outside */
} BnWorktreeRecord;

BnPart bn_names_record_part(BnWorktreeRecord record, const char *rest);

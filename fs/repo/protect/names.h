/*
 * How git and jj lay out their directories, and what each name in them means to the host. Names
 * are compared without regard to case, as some filesystems do.
 */
#pragma once

#include "fs/store/store.h"

#define BN_WHAT_HOOKS "git hooks"
#define BN_WHAT_HOOKS_PATH "core.hooksPath"
#define BN_WHAT_CONFIG "git config"
#define BN_WHAT_INCLUDE "included git config"
#define BN_WHAT_JJ_CONFIG "jj config"
#define BN_WHAT_POINTER "repository pointer"
#define BN_WHAT_DIRECTORY "repository directory"

typedef enum {
    BN_DIR_GIT = 1 << 0,    /* a git directory: .git, a submodule's, or a bare repository */
    BN_DIR_DOT_JJ = 1 << 1, /* .jj */
    BN_DIR_JJ = 1 << 2,     /* a jj repository, such as .jj/repo */
} BnDirKind;

/* From the weakest to the strictest. */
typedef enum {
    BN_PROTECT_NONE,
    BN_PROTECT_REFLOG, /* only replaced, which `git gc` cannot do without */
    BN_PROTECT_CONFIG, /* only replaced, from its lock file, and judged by content */
    BN_PROTECT_WAY,    /* leads to something protected: a plain directory, and never renamed */
    BN_PROTECT_PILLAR, /* the same, and never removed: a repository is known by it */
    BN_PROTECT_ALL,
} BnProtection;

typedef struct {
    BnProtection protection;
    const char *what; /* one of BN_WHAT_* and the like */
} BnPart;

bool bn_name_is(const char *path, const char *name);

/* The BnDirKind bits that `dir` has by its name, and those that it has by name or by content. */
unsigned bn_layout_kind_by_name(const char *dir);
unsigned bn_layout_kind(BnStore *store, const char *dir);

/* What the relative path `rest` is, in a directory of one kind. */
BnPart bn_layout_part(BnDirKind kind, const char *rest);
/* The same in the record of a linked worktree, .git/worktrees/NAME. */
BnPart bn_layout_record_part(const char *rest, bool foreign);
/* The same for what a git directory holds of its main worktree, when that is another's. */
BnPart bn_layout_main_record_part(const char *rest);

/* Whether a repository or a worktree's record can come into being by this name's being made. */
bool bn_layout_is_marker(const char *path);

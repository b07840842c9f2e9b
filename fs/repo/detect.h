/*
 * Tells git's and jj's own directories from others. Names are compared without regard to case, as
 * some filesystems do.
 */
#pragma once

#include "fs/store/store.h"

typedef enum {
    BN_DIR_GIT = 1 << 0,     /* .git, a submodule's, or a bare repository; HEAD may be missing */
    BN_DIR_DOT_JJ = 1 << 1,  /* .jj */
    BN_DIR_JJ = 1 << 2,      /* a jj repository, such as .jj/repo */
    BN_DIR_JJ_COPY = 1 << 3, /* .jj/working_copy */
    BN_DIR_USABLE = 1 << 4,  /* git would take it as it is now; so it would a worktree's record */
} BnDirKind;

bool bn_name_is(const char *path, const char *name);

/* Whether a name in `path` is exactly ".git" or ".jj". */
bool bn_path_in_repository(const char *path);

/* The BnDirKind bits that `dir` has by its name, and those that it has by name or by content. */
unsigned bn_repo_kind_by_name(const char *dir);
unsigned bn_repo_kind(BnStore *store, const char *dir);

/* Whether a repository or a worktree's record can come into being by this name's being made. */
bool bn_repo_is_marker(const char *path);

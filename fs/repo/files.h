/* What each file of git's and jj's is to a draft. Nothing here runs either, or obeys them. */
#pragma once

#include "fs/store/store.h"

typedef enum {
    BN_GIT_OUTSIDE, /* no part of a repository */
    BN_GIT_OTHER,
    BN_GIT_OBJECT,  /* named by its content: never changed, and harmless to have */
    BN_GIT_SCRATCH, /* either side's will do */
    BN_GIT_PRIVATE, /* a lock or a cache, true only of the side that made it */
    BN_GIT_REF,
    BN_GIT_PACKED_REFS,
    BN_GIT_REFTABLE, /* the list of the tables that hold all refs */
    BN_GIT_REFLOG,
    BN_GIT_INDEX,
    BN_JJ_HEAD,       /* an empty file whose name is a head; jj merges several */
    BN_JJ_TREE_STATE, /* jj's index, which goes with the file "checkout" beside it */
} BnGitRole;

/*
 * What `path` is to a repository that `host` has. *name, if `name` is not NULL, is then the end of
 * `path` below the repository's directory.
 */
BnGitRole bn_git_role(BnStore *host, const char *path, const char **name);

/* The same for many paths: `known` keeps what was found out about each directory of `host`. */
GHashTable *bn_git_roles_new(void);
BnGitRole bn_git_role_among(GHashTable *known, BnStore *host, const char *path, const char **name);

/* Roles as the undo record spells them. */
const char *bn_git_role_word(BnGitRole role);
bool bn_git_role_parse(const char *word, BnGitRole *role);

/* False if the text alone shows that `path` is no ref, packed-refs or index. */
bool bn_git_may_need_care(const char *path);

/* The repository's directory, given the `name` that bn_git_role() found. */
char *bn_git_dir(const char *path, const char *name);

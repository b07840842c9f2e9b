/* Reading git's and jj's own files on the host. Only before serving: Landlock forbids it later. */
#pragma once

#include "fs/store/store.h"

/* The direct store of a directory, or NULL. */
BnStore *bn_outside_store(const char *dir);

/* A regular file's content, links followed; NULL for anything else, which is never opened. */
GBytes *bn_outside_read(const char *path, size_t limit);

/* The path in the text of a pointer file, less `prefix` and the line's end; or NULL. */
char *bn_pointer_parse(GBytes *text, const char *prefix);

/* The canonical path that the pointer file `name` in `dir` leads to, from `dir`; or NULL. */
char *bn_outside_follow(const char *dir, const char *name, const char *prefix);

/* The git directory of the work tree `top`, canonical; or NULL. */
char *bn_outside_git_dir(const char *top);

/* The work tree that `dir` is or lies in; or NULL. */
char *bn_outside_work_tree(const char *dir);

/*
 * The same for git or jj, if it would do for a workspace: it does not hold the home, and its
 * repository belongs to the owner of `dir`.
 */
char *bn_outside_checkout_top(const char *dir);

/* Where git looks for the system's and the user's config. */
GStrv bn_git_user_configs(void);

/*
 * A path-valued setting as git reads it: less ":(optional)", and with "~", "~USER" or "%(prefix)"
 * expanded. If that start cannot be looked up, as behind Landlock, and `root` is not NULL, it is
 * taken for whichever directory above `root` would put the path in `root`.
 */
char *bn_git_expand(const char *value, const char *root);

#define BN_GITFILE_PREFIX "gitdir: "
#define BN_POINTER_MAX_BYTES 8192
/* How deep git lets includes nest. */
#define BN_GIT_MAX_INCLUDE_DEPTH 10

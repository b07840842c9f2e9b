/*
 * What a path means to the host's git and jj. Repositories are found as their directories are
 * first written in, and those that the view made are left alone. Safe from any thread.
 */
#pragma once

#include "fs/repo/protect/names.h"

typedef struct BnKnownRepos BnKnownRepos;

/* `aliases` are absolute paths that mean the store's root. It need not be the `workspace`'s. */
BnKnownRepos *bn_known_repos_new(BnStore *store, const char *const *aliases, const char *workspace,
                                 bool is_workspace);
void bn_known_repos_free(BnKnownRepos *repos);

/*
 * `is_link` is for a link that is about to stand there. Far from any repository's directory this
 * is one lookup in a table.
 */
BnPart bn_known_repos_part(BnKnownRepos *repos, const char *path, bool is_link);

/* Whether a repository of the host's is known by this name. For walks: it fills no cache. */
bool bn_known_repos_founded_by(BnKnownRepos *repos, const char *path);

/* Whether its hooks would move with its work tree. `git_dir` is absolute. */
bool bn_known_repos_hooks_are_relative(BnKnownRepos *repos, const char *git_dir);

/* Told of what the gate has just allowed. `repos` may be NULL. */
void bn_known_repos_making(BnKnownRepos *repos, const char *path);
void bn_known_repos_renaming(BnKnownRepos *repos, const char *from, const char *to, bool exchange);

/* The directories that the view may have made a repository of, or left a rebase's state in. */
GPtrArray *bn_known_repos_fresh_dirs(BnKnownRepos *repos);

/*
 * The files in a store that a repository takes hooks or config from, beyond its own directory:
 * core.hooksPath, includes, the targets of links, and every link on the way to those.
 */
#pragma once

#include "fs/store/store.h"

typedef struct {
    char *path;  /* protected, with all beneath it */
    char *owner; /* the store's path whose existence keeps this in force */
    const char *what;
} BnSource;

typedef struct BnSourceSet BnSourceSet;

/* Reads the user's config, and that of a repository around the store or pointed to from it. */
BnSourceSet *bn_sources_new(BnStore *store, const char *const *aliases);
void bn_sources_free(BnSourceSet *sources);

/* These read the store alone, and only add. The caller makes one call at a time. */
void bn_sources_learn_work_tree(BnSourceSet *sources, const char *dir);
void bn_sources_learn_git_dir(BnSourceSet *sources, const char *dir);
void bn_sources_learn_file(BnSourceSet *sources, const char *path, const char *what);

/* Whether a repository that was learnt has a relative core.hooksPath. `git_dir` is absolute. */
bool bn_sources_hooks_are_relative(const BnSourceSet *sources, const char *git_dir);

/* Of BnSource. */
const GPtrArray *bn_sources_list(const BnSourceSet *sources);

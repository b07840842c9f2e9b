/* Whether a change to a repository's git config could make the host run something. */
#pragma once

#include "fs/repo/config.h"

typedef struct {
    GBytes *old; /* NULL for a new repository, which may also set what `git init` sets */
    GBytes *new;
    const char *git_dir;   /* absolute */
    const char *workspace; /* absolute */
    bool relative_hooks;   /* so that moving the work tree would move the hooks */
} BnConfigChange;

/*
 * NULL if only keys that are known to be inert differ, as git reads the two texts and as libgit2
 * does. Otherwise the first key that is not, or words for what else is wrong.
 */
char *bn_config_change_objection(const BnConfigChange *change);

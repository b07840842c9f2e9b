/* Links that an earlier sandbox could have made, in a directory that was its workspace. */
#pragma once

#include "fs/policy/settings.h"

/*
 * The first such link on the way to the absolute `path`; or NULL. It does not count if the way ends
 * in that same workspace, and at no credential: a repository of dotfiles has such links.
 */
char *bn_planted_link(const BnSettings *settings, const char *path);

/* Whether there is none. If there is one, the user is told that `path` is not shown. */
bool bn_planted_check(const BnSettings *settings, const char *path);

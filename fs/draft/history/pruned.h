/* Whether a file of git's that is to come back would name an object that is gone. */
#pragma once

#include "fs/repo/files.h"

/* `path`, as `then` has it, is a ref, packed-refs or the index of the repository `git_dir`. */
bool bn_names_pruned(BnStore *present, BnStore *then, const char *git_dir, const char *path,
                     BnGitRole role);

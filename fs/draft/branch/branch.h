/*
 * Making a git branch of a draft. The host's own git does it, and is handed only objects and file
 * content, never a config, hook or attributes file. The draft is only read.
 */
#pragma once

#include "fs/draft/apply/apply.h"
#include "fs/draft/branch/result.h"

/* Of the choice, only `allow` counts. */
BnBranch *bn_draft_make_branch(const BnApplySetup *setup, const char *name, GError **error);
void bn_branch_free(BnBranch *branch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnBranch, bn_branch_free)

/* What `apply --as-branch` tells of its work. */
#pragma once

#include "tools/cli/outcome.h"

/* Returns the exit status. */
int bn_branch_run(const BnCall *call, const BnWorkspace *workspace, const BnOutcomeCall *what,
                  const char *name);

/*
 * What a sandbox shows because the user's set-up leads to it: a variable, git's config, a link
 * among the tools. None of it is a listed credential, lies above the workspace, or is reached by a
 * link in a directory that has ever been a workspace.
 */
#pragma once

#include "fs/sandbox/planner.h"

/* A path that the user's config names, and where the links among its programs lead. */
void bn_plan_add_named(const BnSandboxPlan *plan, const char *path);

/* Where the links among the programs lead, in the places from number `first` on. */
void bn_plan_follow_tools(const BnSandboxPlan *plan, guint first);

/* `dotfiles`, what `tool-variables` name, and the temporary directories. */
void bn_plan_add_implied(const BnSandboxPlan *plan);

/*
 * The `copies` setting: files that the host must keep as they are, but that a tool fails without
 * rewriting. The sandbox gets copies in memory.
 */
#pragma once

#include "fs/sandbox/planner.h"

void bn_plan_add_copies(const BnSandboxPlan *plan);

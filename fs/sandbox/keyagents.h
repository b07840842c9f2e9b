/* --ssh-agent and --gpg-agent: an agent's socket and the public keys, never a private one. */
#pragma once

#include "fs/sandbox/planner.h"

bool bn_plan_add_ssh_agent(const BnSandboxPlan *plan, GError **error);
bool bn_plan_add_gpg_agent(const BnSandboxPlan *plan, GError **error);

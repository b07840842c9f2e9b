/* From the settings and the host to the map of a sandbox. It only reads. */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"
#include "fs/sandbox/map.h"

/* The map is settled. Says on stderr what the user should know of it. */
BnMap *bn_sandbox_plan(const BnWorkspace *workspace, const BnSettings *settings, GError **error);

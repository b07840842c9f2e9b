/* The environment of a sandboxed command. */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"
#include "fs/sandbox/map.h"

/* Ours, less what points to things that `map` hides, and with the settings' changes. */
GStrv bn_sandbox_environment(const BnWorkspace *workspace, const char *directory,
                             const BnSettings *settings, const BnMap *map);

/* The variables that name a directory for temporary files; NULL ends them. */
extern const char *const bn_temporary_variables[];

/*
 * Names for the sockets of a run's two daemons. Runs whose names are equal share the daemon, so a
 * name stands for everything that shapes what its daemon serves.
 */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"
#include "fs/sandbox/map.h"

/* With `alone`, a name that no other run has. */
char *bn_identity_of_view(const BnWorkspace *workspace, const BnSettings *settings,
                          const BnMap *map, bool alone);

char *bn_identity_of_home(BnRoot *home);

/* Paths of the host that a sandbox does not show, and what would show them. */
#pragma once

#include "fs/host/workspace.h"
#include "fs/log/reason.h"
#include "fs/policy/settings.h"
#include "fs/sandbox/map.h"

/* Whether the settled map shows the host's file at this canonical path. */
bool bn_map_shows(const BnMap *map, const char *path);

/* What of the host a clue was after, which need not exist; NULL if surely nothing. */
char *bn_unshown_sought(const BnMap *map, const BnWorkspace *workspace, const BnAuditRecord *clue);

/* Whether the host has something there that --expose could show. */
bool bn_unshown_exists(const BnMap *map, const char *path);

/* The option that shows it, quoted for a shell, and a warning if it may hold credentials. */
char *bn_unshown_remedy(const BnSettings *settings, const char *path);

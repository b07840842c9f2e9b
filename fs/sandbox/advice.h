/* What `run` says so that a sandbox's limits do not go unexplained. All of it is for stderr. */
#pragma once

#include "fs/host/workspace.h"
#include "fs/log/clues.h"
#include "fs/policy/settings.h"
#include "fs/sandbox/map.h"

typedef struct {
    const BnWorkspace *workspace;
    const BnSettings *settings;
    const BnMap *map;
    BnRoot *home; /* the private one's directory */
} BnAdviser;

/* Before the command starts: says which options it is likely to need. */
void bn_advise_at_start(const BnAdviser *adviser, const char *program);

/*
 * Once the sandbox has ended: logs what it missed that the host has, and returns escaped lines on
 * what probably mattered. They may be none.
 */
char *bn_advise_at_end(const BnAdviser *adviser, const BnClues *clues, bool failed);

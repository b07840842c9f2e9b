/* What the user asked to seed: --seed, --seed-config and --seed-from, parsed. Reads no source. */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"

typedef struct {
    char *draft; /* the draft in whose view `from` lies; NULL for the host */
    char *from;  /* ends in a name: "/" and "/." at the end are gone */
    char *to;    /* in the view; NULL for the source's own place or name */
    bool into;   /* `to` was spelled as a directory, so a file goes into it */
} BnSeed;

/* BnSeed, in order. A --seed-from without a path is a fork, and none of them. */
GPtrArray *bn_seeds_parse(const BnWorkspace *workspace, const BnSettings *settings, GError **error);

/* The draft that the settings ask to fork, or NULL. */
const char *bn_seeds_fork_of(const BnSettings *settings);

/* Whether the settings hold any option that fills a draft. */
bool bn_seeds_asked(const BnSettings *settings);

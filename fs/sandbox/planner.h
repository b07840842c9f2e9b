/* Ways to add the host's paths to a map, for the files that plan a sandbox. */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"
#include "fs/sandbox/map.h"

typedef struct {
    BnMap *map;
    const BnWorkspace *workspace;
    const BnSettings *settings;
    const char *home; /* canonical; NULL if the sandbox has no private one */
    GPtrArray *own;   /* beneath's own directories, canonical */
} BnSandboxPlan;

/* Those that return a place return NULL if they added none. */

/* The place that `path` leads to, whether or not the host has it. */
BnPlace *bn_plan_add_resolved(const BnSandboxPlan *plan, BnPlaceKind kind, const char *path);
/* The same, if the host has something there. */
BnPlace *bn_plan_add_present(const BnSandboxPlan *plan, BnPlaceKind kind, const char *path);
/* The same for a per-user path, which a link or a variable must not turn into the whole home. */
BnPlace *bn_plan_add_personal(const BnSandboxPlan *plan, BnPlaceKind kind, const char *path);
/* The same, read-only, and a file less its credentials. */
BnPlace *bn_plan_add_settings(const BnSandboxPlan *plan, const char *path);

/* What the user asked for by name, which must be there. */
bool bn_plan_add_chosen(const BnSandboxPlan *plan, BnPlaceKind kind, const char *path,
                        GError **error);

void bn_plan_withdraw(const BnSandboxPlan *plan, BnPlace *place);

/* Whether a rule keeps the content of this file of the workspace from the command. */
bool bn_plan_conceals(const BnSandboxPlan *plan, const char *path);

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
/* The same for a per-user path, unless it is the whole home or leads through a planted link. */
BnPlace *bn_plan_add_personal(const BnSandboxPlan *plan, BnPlaceKind kind, const char *path);
/* The same, read-only, and a file less its credentials. */
BnPlace *bn_plan_add_settings(const BnSandboxPlan *plan, const char *path);

/* bn_secrets_take_out() of the file that `path` leads to. The user is told if it cannot be read. */
int bn_plan_take_out(const BnSandboxPlan *plan, const char *real, const char *path, char **text);

/* What the user asked for by name, which must be there. */
bool bn_plan_add_chosen(const BnSandboxPlan *plan, BnPlaceKind kind, const char *path,
                        GError **error);

void bn_plan_withdraw(const BnSandboxPlan *plan, BnPlace *place);

/* Whether a rule keeps the content of this file of the workspace from the command. */
bool bn_plan_conceals(const BnSandboxPlan *plan, const char *path);

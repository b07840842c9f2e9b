/*
 * pnpm picks its store by trying where it can make a hard link, which in a sandbox is nowhere, and
 * then refuses a node_modules that was made with another store. So it is told the host's choice.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *store;    /* what pnpm on the host uses for the workspace; it need not exist */
    bool elsewhere; /* that is not the usual place in the home */
    char *rc_path;  /* its user config */
    char *rc;       /* that file as the sandbox is to see it */
} BnPnpm;

/* Even for a user who has no pnpm, since npx or corepack can bring one. */
void bn_pnpm_find(const char *workspace, BnPnpm *out);

void bn_pnpm_clear(BnPnpm *pnpm);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnPnpm, bn_pnpm_clear)

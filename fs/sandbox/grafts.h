/*
 * The stores, gates and tree that serve a map. Private storage lies in the state directory:
 *
 *   workspaces/KEY/home/           the home's dot-names; homes/NAME/ with --home NAME
 *   .../home/elsewhere/LABEL/      other private places; no sandbox sees this name
 *   workspaces/KEY/caches/LABEL/N  overlays of one cache: a sandbox takes the first that is free
 */
#pragma once

#include "fs/draft/seed/prepare.h"
#include "fs/sandbox/map.h"
#include "fs/view/cache/tree.h"

typedef struct {
    BnTree *tree;
    BnAudit *audit;
    GPtrArray *gates;
    BnBacking backing; /* of the workspace */
    GPtrArray *stores; /* the others */
} BnGrafts;

/* The settings must outlive the result. *seed_refused is as for bn_draft_prepare(). */
BnGrafts *bn_grafts_new(const BnWorkspace *workspace, const BnSettings *settings, const BnMap *map,
                        bool *seed_refused, GError **error);
void bn_grafts_free(BnGrafts *grafts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnGrafts, bn_grafts_free)

/* What to tell the user once the command has ended, or NULL. */
char *bn_grafts_conclude(BnGrafts *grafts);

/*
 * The stores, gates and tree with which a view's daemon serves a map. The overlays of one cache lie
 * in the state directory, at workspaces/KEY/caches/LABEL/N: a daemon takes the first that is free.
 */
#pragma once

#include "fs/draft/seed/prepare.h"
#include "fs/mounts/control.h"
#include "fs/sandbox/map.h"
#include "fs/view/session/session.h"

typedef struct {
    BnTree *tree;
    BnAudit *audit;
    GPtrArray *gates;
    BnBacking backing; /* of the workspace */
    GPtrArray *stores; /* the others */
    BnView *view;      /* borrowed, once mounted */
    bool used;         /* by a run, so the kernel may have cached something */
} BnGrafts;

extern const BnControlOps bn_grafts_ops;

/* The settings must outlive the result. *seed_refused is as for bn_draft_prepare(). */
BnGrafts *bn_grafts_new(const BnWorkspace *workspace, const BnSettings *settings, const BnMap *map,
                        bool *seed_refused, GError **error);
void bn_grafts_free(BnGrafts *grafts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnGrafts, bn_grafts_free)

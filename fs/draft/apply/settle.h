/* Inside fs/draft: what apply and undo share, before and after the host changes. */
#pragma once

#include "fs/draft/apply/items.h"
#include "fs/draft/apply/transfer.h"

/*
 * Leaves in the draft the plan's changes alone, each cut loose from the host: all of them, or with
 * `applied` only those that stay behind.
 */
bool bn_draft_settle(const BnDraft *draft, const BnPlan *plan, bool applied,
                     const BnProgress *progress, GError **error);

/* Which side of a step the host has. A directory counts as the same as any other. */
typedef struct {
    BnStat stat;
    char *note; /* in the step's role; NULL for a directory */
    bool is_old;
    bool is_new;
    bool between; /* the old side has gone to make way for one of another type */
} BnSighting;

int bn_step_sight(const BnStep *step, BnSighting *out);
void bn_sighting_clear(BnSighting *sighting);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnSighting, bn_sighting_clear)

/*
 * After a run that stopped part of the way: takes back its temporaries, and keeps only the steps
 * that it took. A receipt that is left with none is removed.
 */
bool bn_receipt_recover(BnReceipt *receipt, GError **error);
/* The same for whichever receipts the draft has. */
bool bn_draft_recover(const BnDraft *draft, GError **error);
/* Before a new apply: what an undo that stopped has left standing counts as applied again. */
bool bn_draft_abandon_undo(const BnDraft *draft, GError **error);

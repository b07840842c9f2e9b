/*
 * Giving a draft's changes to the host, and taking them back. docs/apply.md has the rules.
 *
 * Either may be killed at any point, or meet a full disk: nothing is lost on either side, and the
 * same call again finishes. Each needs a draft that was opened with BN_DRAFT_WRITE, but for a dry
 * run of apply, and waits for its turn.
 */
#pragma once

#include "fs/draft/apply/setup.h"

/* Each returns its plan. With `dry_run`, or if that holds a conflict, it has done none of it. */
BnPlan *bn_draft_apply(const BnApplySetup *setup, GError **error);
/*
 * Moves a pinned draft onto the workspace as it is now, conflicts or not. Its plan is of an apply
 * after that: the items that are `merged`, and the conflicts that are left.
 */
BnPlan *bn_draft_sync(const BnApplySetup *setup, GError **error);
/* What is taken back is the draft's again. */
BnPlan *bn_draft_undo(const BnApplySetup *setup, GError **error);

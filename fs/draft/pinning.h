/*
 * Giving a pinned draft its snapshots, and taking them away. Without them it stands on the host as
 * a live draft does, which is how `apply`, `undo` and `sync` change it. Should one of those die,
 * the draft's next use pins it again. Both calls need a draft that was opened with BN_DRAFT_WRITE,
 * and leave a live one alone.
 */
#pragma once

#include "fs/draft/draft.h"

/* Takes the snapshots that the draft lacks. It is not being served yet. */
bool bn_draft_pin(BnDraft *draft, const BnWorkspace *workspace, const BnSettings *settings,
                  GError **error);

/* First copies into the draft what it needs of its snapshots and the host no longer has. */
bool bn_draft_unpin(BnDraft *draft, GError **error);

/* Refuses --pin for a draft that is live, and for none. */
bool bn_pin_check(const BnWorkspace *workspace, const BnSettings *settings, const char *name,
                  GError **error);

/*
 * A renamed directory, or a large renamed file, is not copied: the draft shows the host's under the
 * new name. If the host takes that away, the draft's has lost its content.
 */
#pragma once

#include "fs/draft/draft.h"

/* BnRename, of those whose old name the host no longer has. */
GPtrArray *bn_renames_orphaned(BnStore *overlay);

/* Refuses a draft that has one. */
bool bn_draft_check_renames(const BnDraft *draft, GError **error);

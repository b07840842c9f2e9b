/* Forking a draft as it was at a checkpoint. */
#pragma once

#include "fs/draft/draft.h"

/* As bn_draft_fork(). Refused, with no draft made, unless that checkpoint can be had whole. */
bool bn_draft_fork_at(const BnWorkspace *workspace, const BnSettings *settings, BnDraft *from,
                      uint64_t checkpoint, const char *name, GError **error);

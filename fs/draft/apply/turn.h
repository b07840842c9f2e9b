/*
 * Applies and undos that could touch the same file take turns: those of one workspace, of
 * workspaces inside one another, and of workspaces that share a repository.
 */
#pragma once

#include "fs/draft/draft.h"

/*
 * Waits until no other process of this user has the turn in a directory that `draft` is applied to.
 * The turn lasts until *turn is closed.
 */
bool bn_turn_take(const BnDraft *draft, BnHandle *turn, GError **error);

/*
 * The rules that a draft was mounted with. A draft lets protected paths be written, so they have to
 * be held even by an apply that is not given the same options. `draft` is its directory.
 */
#pragma once

#include "fs/policy/settings.h"
#include "fs/root/root.h"

/*
 * Adds the settings' lists to those that the draft, opened with BN_DRAFT_WRITE, has. It names on
 * stderr the `hide` and `deny` patterns of earlier mounts that the settings lack.
 */
bool bn_draft_remember_rules(BnRoot *draft, const char *name, const BnSettings *settings,
                             GError **error);

/* BnRules, one for each list of any kind, so that a "!" in one takes nothing back from another. */
GPtrArray *bn_draft_protected(BnRoot *draft, GError **error);

/* The same of the `hide` and `deny` patterns alone. */
GPtrArray *bn_draft_concealed(BnRoot *draft, GError **error);

/* Gives them to the directory of a fork. */
int bn_draft_copy_rules(BnRoot *from, BnRoot *to);

/* From a call's settings to the store that it works on. */
#pragma once

#include "fs/host/workspace.h"

/*
 * The direct store, or the draft that --draft or --throwaway asks for: made if new, locked for as
 * long as the store lives (across fork too), and seeded. A refused seed, and nothing else, sets
 * *seed_refused. A throwaway draft goes when its store is freed, or else at the next call.
 */
BnStore *bn_draft_prepare(const BnWorkspace *workspace, const BnSettings *settings,
                          bool *seed_refused, GError **error);

/* The direct store, or with a `name` that draft, which must exist and is not locked. */
BnStore *bn_draft_prepare_to_read(const BnWorkspace *workspace, const char *name, GError **error);

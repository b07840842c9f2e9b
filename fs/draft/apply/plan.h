/* What `apply` would do with each change of a draft, and why. Making a plan changes nothing. */
#pragma once

#include "fs/draft/apply/items.h"

/*
 * `choice` may be NULL. The draft outlives the plan, and may be one that was opened to read. A
 * pinned one is left standing on the host.
 */
BnPlan *bn_plan_new(const BnWorkspace *workspace, const BnSettings *settings, const BnDraft *draft,
                    const BnChoice *choice, GError **error);

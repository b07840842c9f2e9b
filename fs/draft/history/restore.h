/*
 * Carrying out a rewind's plan. All that is new is first made under temporary names, where a full
 * disk costs nothing; only then is each renamed into place. The changes are recorded like any
 * others, so whatever stops them, the next rewind finishes the work or takes it back.
 */
#pragma once

#include "fs/draft/history/plan.h"
#include "fs/store/record/recorder.h"

/*
 * Takes the steps that have no reason. `store` shows what the plan's present does. If `keeper` is
 * given, it records `store`, and nothing changes unless it can keep all that is replaced.
 */
bool bn_rewind_restore(const BnRewindPlan *plan, BnStore *store, BnRecorder *keeper,
                       GError **error);

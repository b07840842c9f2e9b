/*
 * A draft notes what the host had where it changes a path, so that `apply` can tell the host's
 * later edits. A rewind may drop those notes, so one that brings a change back has to bring its
 * note back too: a fresh one would pass the host's edit off as known.
 */
#pragma once

#include "fs/draft/history/plan.h"
#include "fs/store/record/recorder.h"

/* Logs those that the plan may drop or replace. */
void bn_rewind_log_notes(const BnRewindPlan *plan, BnRecorder *recorder);

/* From path to note, which may be NULL: those to bring back that `overlay` would not come by. */
GHashTable *bn_rewind_old_notes(const BnRewindPlan *plan, BnStore *overlay);

/* Gives them to `overlay`, once the plan's steps have been taken there. */
bool bn_rewind_restore_notes(const BnRewindPlan *plan, BnStore *overlay, GError **error);

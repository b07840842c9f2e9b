/* After a rewind of a draft that is not mounted: letting the host show again where it did then. */
#pragma once

#include "fs/draft/history/plan.h"
#include "fs/store/record/recorder.h"

/* `recorder` is the overlay's, and keeps the copies that go; or NULL. */
void bn_rewind_release(const BnRewindPlan *plan, BnStore *overlay, BnRecorder *recorder);

/* Beforehand: logs the notes (see notes.h) that the plan may drop or replace. */
void bn_rewind_log_notes(const BnRewindPlan *plan, BnRecorder *recorder);
/* Gives `overlay` the checkpoint's notes, once the plan's steps have been taken there. */
bool bn_rewind_restore_notes(const BnRewindPlan *plan, BnStore *overlay, GError **error);

/*
 * Marks: what an overlay remembers that belongs to no path. They are kept as notes, under keys that
 * start with a slash, as no path does. Reading needs either lock.
 */
#pragma once

#include "fs/store/overlay/private.h"

/* The note of the original of a stored file that has further names in the baseline. */
void bn_mark_original(BnEdit *edit, uint64_t number, const char *note);
const char *bn_marked_original(const BnOverlay *overlay, const BnSlot *file);

/* That a file of the baseline, which the tally `number` stands for, has just lost a name. */
void bn_mark_unlinked(BnEdit *edit, uint64_t number);
/* Moves the ctime in `stat` on to that moment. */
void bn_marked_unlinked(const BnOverlay *overlay, const BnSlot *tally, BnStat *stat);

/* That the baseline's `source` has just been renamed. */
void bn_mark_renamed(BnEdit *edit, const char *source);
/* Whether the host has changed what `place` shows since it, or a directory above, was renamed. */
bool bn_changed_since_renamed(const BnOverlay *overlay, const BnLookup *place);

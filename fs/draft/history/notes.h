/*
 * A draft notes what the host had where it changes a path, so that `apply` can tell the host's
 * later edits. A rewind may drop those notes, so one that brings a change back has to bring its
 * note back too: a fresh one would pass the host's edit off as known.
 */
#pragma once

#include "fs/draft/history/past.h"

/* From path to note, which may be NULL: those of `checkpoint` that `overlay` would not come by. */
GHashTable *bn_past_old_notes(const BnPast *past, uint64_t checkpoint, BnStore *overlay);

/*
 * Keeps the packing of refs and objects from changing what a draft shows. Call these before the
 * store is served. After a failure the overlay is as sound as before.
 */
#pragma once

#include "fs/store/overlay/overlay.h"

/* Gives the overlay's own packed-refs the host's value of every ref that it has not changed. */
void bn_refresh_packed_refs(BnStore *overlay, const char *git_dir);

/*
 * If it has none, but has removed a loose ref, gives it a packed-refs without that ref. `noted` is
 * of bn_overlay_noted().
 */
void bn_keep_refs_removed(BnStore *overlay, const char *git_dir, const GPtrArray *noted);

/*
 * Shows the host's objects again that a gc in the draft has removed: the host's later commits may
 * be among them, or need them.
 */
void bn_uncover_objects(BnStore *overlay, const char *git_dir, const GPtrArray *noted);

/*
 * Seed imports: copies of files and trees that become part of a draft's baseline.
 *
 * An import is whole or not at all. It copies directories and regular files, and anything else in
 * a source refuses it. No link is followed from a source's last name down, even one that appears
 * while it is being copied.
 */
#pragma once

#include "fs/draft/draft.h"

typedef struct {
    bool refused; /* the failure lay with a seed, not with the call or the draft */
    uint64_t files;
    uint64_t bytes;
} BnSeedOutcome;

/*
 * Opens the draft `name` for writing, made or forked if it is new, with the seeds of `settings`.
 * After a failure the draft is as it was, or not there if it was not. Says so on stderr if the
 * draft's own changes cover a seed.
 */
BnDraft *bn_draft_open_seeded(const BnWorkspace *workspace, const char *name,
                              const BnSettings *settings, BnSeedOutcome *outcome, GError **error);

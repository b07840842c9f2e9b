/* What one checkpoint changed, path by path. */
#pragma once

#include "fs/draft/history/timeline.h"

typedef struct {
    const char *path;
    const char *from; /* of a renamed directory; else NULL */
    char status;      /* as bn_status_letter(); 'R' for such a rename, '?' if it is not known */
    bool is_dir;
} BnSummaryLine;

/* BnSummaryLine, by path. The texts are the timeline's. */
GArray *bn_checkpoint_summary(const BnCheckpoint *checkpoint);

/* 'A'dded, 'D'eleted, 'M'odified, or 'T' for another type. */
char bn_status_letter(uint64_t old_mode, uint64_t new_mode);

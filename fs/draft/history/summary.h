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

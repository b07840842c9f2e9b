/* A call of apply, undo or sync. */
#pragma once

#include "fs/draft/apply/plan.h"
#include "fs/draft/apply/transfer.h"

typedef struct {
    const BnWorkspace *workspace;
    const BnSettings *settings;
    BnDraft *draft;
    BnChoice choice;            /* of apply */
    bool dry_run;               /* only tidies up after a run that was killed */
    const BnProgress *progress; /* or NULL */
} BnApplySetup;

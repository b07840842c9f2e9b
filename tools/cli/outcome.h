/* What apply, undo and sync tell of their work. */
#pragma once

#include "fs/draft/apply/apply.h"
#include "tools/cli/cli.h"

typedef struct {
    bool undo;
    bool sync;
    bool dry_run;
    bool verbose;
    BnChoice choice;
} BnOutcomeCall;

/* Opens the draft that the call names, does the work, reports it, and returns the exit status. */
int bn_outcome_run(const BnCall *call, const BnWorkspace *workspace, const BnOutcomeCall *what);

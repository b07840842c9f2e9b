/* Stands in for a sandboxed command on the host: takes its signals, and stops when it does. */
#pragma once

#include "fs/sandbox/result.h"
#include "fs/sandbox/terminal.h"

typedef struct {
    /* Given, and borrowed. */
    int control;          /* to a first process that is READY */
    int daemons[2];       /* each becomes readable when its daemon ends */
    BnTerminal *terminal; /* attached; or NULL */
    BnRunResult *outcome;

    int signals;
    bool in_foreground; /* whether the command is, on the sandbox's terminal */
} BnSupervisor;

/* Starts the command. From here on, signals are held for it. */
bool bn_supervisor_start(BnSupervisor *supervisor, GError **error);

/* Returns when the command has ended; false if the sandbox broke first. */
bool bn_supervisor_wait(BnSupervisor *supervisor, GError **error);

/*
 * Takes the default action of a signal that is blocked. If its key was `typed`, our whole process
 * group gets it, as it would have from a terminal that was not in raw mode.
 */
void bn_raise_with_default_action(int number, bool typed);

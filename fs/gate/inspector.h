/* Lets threads inside the Landlock wall, which may not look at other processes, ask one outside. */
#pragma once

#include "fs/gate/caller.h"

typedef struct BnInspector BnInspector;

/* For the mount of `device` at `mount_point`, which is borrowed. NULL, with errno, on failure. */
BnInspector *bn_inspector_new(const char *mount_point, dev_t device);
void bn_inspector_free(BnInspector *inspector);

/* Waits for the answer. Ask `with_intent` only where a caller surely waits. */
BnCaller bn_inspector_ask(BnInspector *inspector, pid_t pid, bool with_intent);
BnBorrowed bn_inspector_borrow(BnInspector *inspector, pid_t pid);

/* For the thread outside: readable while questions wait, and the call that answers them. */
int bn_inspector_fd(const BnInspector *inspector);
void bn_inspector_answer(BnInspector *inspector);
/* From now on every caller is unknown. */
void bn_inspector_close(BnInspector *inspector);

/* Lets threads inside the Landlock wall, which may not look at other processes, ask one outside. */
#pragma once

#include "fs/gate/gate.h"

typedef struct BnInspector BnInspector;

/* For the mount of `device` at `mount_point`, which is borrowed. NULL, with errno, on failure. */
BnInspector *bn_inspector_new(const char *mount_point, dev_t device);
void bn_inspector_free(BnInspector *inspector);

/* For BnAsk.inspect, with the inspector as its data. Waits for the answer. */
void bn_inspector_ask(void *data, pid_t pid, BnCaller *out);
/* The same without the intent: only LOOKUP and READLINK surely have a caller waiting. */
void bn_inspector_ask_name(void *data, pid_t pid, BnCaller *out);

/* For the thread outside: readable while questions wait, and the call that answers them. */
int bn_inspector_fd(const BnInspector *inspector);
void bn_inspector_answer(BnInspector *inspector);
/* From now on every caller is unknown. */
void bn_inspector_close(BnInspector *inspector);

/* Reads from /proc what a thread that waits on the mount is doing. */
#pragma once

#include "fs/gate/gate.h"

typedef struct BnCallerReader BnCallerReader;

/* For one thread's use. */
BnCallerReader *bn_caller_reader_new(void);
void bn_caller_reader_free(BnCallerReader *reader);

/* Only the command. For a request that nobody may be waiting on, such as a read ahead. */
void bn_caller_read_name(BnCallerReader *reader, pid_t tid, BnCaller *out);

/* Needs ptrace-level access to `tid`; without it the intent is BN_INTENT_UNKNOWN. */
void bn_caller_read(BnCallerReader *reader, pid_t tid, BnCaller *out);

/*
 * Whether a daemon can read the intent of this user's other processes, found by trying.
 * If not, *remedy says why and what to do.
 */
bool bn_caller_readable(const char **remedy);

/* Whether /proc numbers processes as this process, and so a mount that it makes, does. */
bool bn_caller_proc_is_ours(void);

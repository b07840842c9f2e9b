/* Reads from /proc what a thread that waits on the mount is doing. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What the system call that waits on a request is about to do with the path. */
typedef enum {
    BN_INTENT_UNKNOWN,
    BN_INTENT_READLINK,
    BN_INTENT_INSPECT, /* stat, access or exec: no descriptor comes of it */
    BN_INTENT_READ,    /* a read-only open, chdir and the like */
    BN_INTENT_WRITE,
} BnIntent;

typedef enum {
    BN_PATH_UNKNOWN,
    BN_PATH_NONE,    /* the call works on a descriptor */
    BN_PATH_RETRIED, /* it changes something by name, and starts over after ESTALE */
} BnPathUse;

typedef struct {
    BnIntent intent;
    BnPathUse path_use;
    bool takes_absolute; /* an absolute path means to it what it means to the daemon */
    char command[16];
    /* For readlink: the last name in its path. Empty if it gave a descriptor, or if unknown. */
    char link_name[NAME_MAX + 1];
} BnCaller;

typedef struct BnCallerReader BnCallerReader;

/* For one thread's use. */
BnCallerReader *bn_caller_reader_new(void);
void bn_caller_reader_free(BnCallerReader *reader);

/* Only the command. For a request that nobody may be waiting on, such as a read ahead. */
void bn_caller_read_name(BnCallerReader *reader, pid_t tid, BnCaller *out);

/* What a call means, by its number and arguments and the caller's stack pointer. */
BnIntent bn_call_intent(long number, const uint64_t *args, uint64_t stack);

/* Needs ptrace-level access to `tid`; without it the intent is BN_INTENT_UNKNOWN. */
void bn_caller_read(BnCallerReader *reader, pid_t tid, BnCaller *out);

/* The open file that a thread is locking. The descriptors are the asker's, and each may be -1. */
typedef struct {
    int file;
    int process; /* a pidfd; none for a record lock that belongs to the open file */
} BnBorrowed;

BnBorrowed bn_caller_borrow(BnCallerReader *reader, pid_t tid, dev_t device);

/*
 * Whether a daemon can read the intent of this user's other processes, found by trying.
 * If not, *remedy says why and what to do.
 */
bool bn_caller_readable(const char **remedy);
/* The same for a sandbox's processes, over which the owner of its user namespace has more right. */
bool bn_caller_readable_in_sandbox(void);

/* Whether /proc numbers processes as this process, and so a mount that it makes, does. */
bool bn_caller_proc_is_ours(void);

/* How a sandboxed command ended. */
#pragma once

#include <stdbool.h>

typedef struct {
    int status;     /* the command's wait status */
    int exec_error; /* the errno that kept it from starting, or 0 */
    bool typed;     /* a key that was relayed sent the signal that killed it */
    char *closing;  /* for stderr, or NULL; also set when the sandbox broke */
    char *advice;   /* likewise */
    char *workspace;

    /* After a failure. */
    bool started;
    bool seed_refused;
} BnRunResult;

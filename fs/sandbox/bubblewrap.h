/* One call of bubblewrap, with tools/init as the sandbox's first process. */
#pragma once

#include "fs/sandbox/daemon.h"
#include "fs/sandbox/streams.h"

enum {
    BN_OF_VIEW,
    BN_OF_HOME,
    BN_DAEMONS
};

typedef struct {
    const char *directory; /* where the command starts */
    const BnMap *map;
    BnDaemon *daemons[BN_DAEMONS];
    uint64_t tmp_size; /* of each in-memory directory; 0 for the kernel's limit */
    const BnStreams *streams;
    char *const *command;
    char *const *environment;
    bool network; /* the host's */
    int proxy;    /* the first process's socket to the proxy, or -1; borrowed */
    bool terminal;
} BnBubblewrapSetup;

typedef struct BnBubblewrap BnBubblewrap;

/* The program on PATH, but never one in a directory that `map` does not trust. */
char *bn_bubblewrap_find(const BnMap *map, GError **error);

/* Starts it, to wait for bn_bubblewrap_build(). A daemon that was joined must have welcomed us. */
BnBubblewrap *bn_bubblewrap_start(const BnBubblewrapSetup *setup, GError **error);

/*
 * Builds the sandbox on the mounts, and returns when the first process waits for START. *master is
 * the sandbox's terminal, or -1.
 */
bool bn_bubblewrap_build(BnBubblewrap *bubblewrap, int *master, GError **error);

/* Once built: the first process, as we number it. */
pid_t bn_bubblewrap_first(const BnBubblewrap *bubblewrap);

/* The socket to the first process; borrowed. */
int bn_bubblewrap_control(const BnBubblewrap *bubblewrap);

/* Ends every process in the sandbox, and waits until they are gone. */
void bn_bubblewrap_free(BnBubblewrap *bubblewrap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnBubblewrap, bn_bubblewrap_free)

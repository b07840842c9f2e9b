/*
 * The sandbox's first process. bubblewrap cannot give a command a terminal, pass it a signal or
 * tell how it stopped or ended; this does. Whatever fails before the command starts is fatal.
 */
#pragma once

#include "fs/sandbox/protocol.h"

/* Says on stderr, which the supervisor reads, what failed with errno, and exits. */
_Noreturn void bn_init_die(const char *what);

/* Takes away what bubblewrap has no option for. */
void bn_init_confine(const BnInitSetup *setup);

/*
 * Keeps 32-bit x86 programs from making a vsock. Returns -1, or a descriptor that is readable when
 * one of them waits for bn_init_answer_socketcall().
 */
int bn_init_watch_socketcall(void);
void bn_init_answer_socketcall(int listener);

/* The whole of this program when ssh starts it; see BN_INIT_TUNNEL. Returns the exit status. */
int bn_init_tunnel(const char *proxy_port, const char *host, const char *port);

typedef struct {
    int master; /* of the controlling terminal; -1 if there is none */
    int slave;
    int fds[3]; /* the command's standard streams */
} BnInitStreams;

void bn_init_open_streams(const BnInitSetup *setup, BnInitStreams *out);

/* Closes those that only the command is to hold. */
void bn_init_release_streams(const BnInitSetup *setup, const BnInitStreams *streams);

/* Moves the caller's standard input to where the command stopped reading its stand-in. */
void bn_init_settle_streams(const BnInitSetup *setup, const BnInitStreams *streams);

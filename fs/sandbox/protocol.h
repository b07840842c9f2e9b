/*
 * What the supervisor and the sandbox's first process (tools/init) say to each other, over a
 * SOCK_SEQPACKET socket. The first process is embedded in the program, so the two always agree.
 *
 *   supervisor: BnInitSetup    init: READY    supervisor: START    then, either way, the rest
 *
 * When either end closes the socket, the sandbox ends.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Where the first process and the read-only stand-in for standard input lie in the sandbox. */
#define BN_INIT_DIR "/dev/.beneath"
#define BN_INIT_PATH BN_INIT_DIR "/init"
#define BN_INIT_STDIN_PATH "/dev/.stdin"
/* BN_INIT_PATH BN_INIT_TUNNEL PROXY-PORT HOST PORT joins its standard streams to a host. */
#define BN_INIT_TUNNEL "--tunnel"

/* The descriptors that the first process starts with. */
enum {
    BN_INIT_FD_CONTROL = 3,
    BN_INIT_FD_ENVIRONMENT, /* the command's: strings that each end in NUL */
    BN_INIT_FD_SOCKETS,     /* to the proxy, if there is one: MAKE_SOCKET and SOCKET */
    BN_INIT_FD_STREAMS,     /* the caller's standard input, then output, then error */
    BN_INIT_FD_END = BN_INIT_FD_STREAMS + 3,
};

/* What the command gets for one of its three standard streams. */
typedef enum {
    BN_STREAM_INHERIT,
    BN_STREAM_TERMINAL, /* the sandbox's own terminal */
    BN_STREAM_NULL,     /* the sandbox's own /dev/null */
    BN_STREAM_FILE,     /* BN_INIT_STDIN_PATH, which must be the caller's file */
} BnStreamKind;

typedef struct {
    BnStreamKind streams[3];
    bool terminal;
    bool privileged; /* it starts with capabilities, to seal /dev, and must drop them */
    bool closed;     /* the network is not the host's */
    bool proxied;
} BnInitSetup;

typedef enum {
    /* To the first process. */
    BN_MESSAGE_START,        /* value: whether the command starts in the terminal's foreground */
    BN_MESSAGE_SIGNAL,       /* value: a signal for the command */
    BN_MESSAGE_SIGNAL_GROUP, /* value: a signal for its whole job, as a terminal would send */
    BN_MESSAGE_FOREGROUND,   /* hand the terminal to the command, and continue it */
    BN_MESSAGE_MAKE_SOCKET,  /* value: an address family */
    /* From it. */
    BN_MESSAGE_READY,       /* comes with the terminal's master, if there is one */
    BN_MESSAGE_EXEC_FAILED, /* value: errno */
    BN_MESSAGE_STATUS,      /* value: a wait status: stopped, continued or ended */
    BN_MESSAGE_SOCKET,      /* comes with a new TCP socket; or value: errno */
} BnMessageKind;

typedef struct {
    BnMessageKind kind;
    int value;
} BnMessage;

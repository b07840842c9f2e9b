/*
 * What is said over a daemon's control socket. A packet is words that each end in NUL: the
 * protocol's name and version, a verb, and the verb's arguments.
 *
 *   join WORD...    welcome PID MOUNT-POINT, with the parked mount if it has left that point
 *   built PID       done        the sandbox stands, and PID is its first process
 *   leave SECONDS   farewell ENDS SAID CLOSING...  stay so long, and hold the descriptor
 *   hold            farewell ENDS SAID CLOSING...  stay until this connection closes
 *   status          state PID RUNS SECONDS
 *   stop            state PID RUNS SECONDS  and with no runs it ends
 *   checkpoint CAUSE  done      it has made one if it records, and has heard of the host's changes
 *   visit           welcome PID VIEW  as for a join; it stays until this connection closes
 *
 * SAID is what the daemon wrote to its stderr during the run; CLOSING is as in fs/log/closing.h.
 * A farewell may bring a descriptor, which is as in fs/log/clues.h.
 * Any request may get "refused CAUSE TEXT", after which the connection closes. The connection that
 * made a daemon end closes only as its process does; after a "leave" it first gets "done", once the
 * daemon has let go of the workspace and the draft. A starting daemon sends "mounting MOUNT-POINT"
 * to its first run, which can then clear up whatever happens.
 */
#pragma once

#include "fs/host/socket.h"

#define BN_PROTOCOL "beneath-control 1"

enum {
    BN_MAX_PACKET = 1 << 16,
};

typedef enum {
    BN_PACKET_JOIN,
    BN_PACKET_BUILT,
    BN_PACKET_LEAVE,
    BN_PACKET_HOLD,
    BN_PACKET_STATUS,
    BN_PACKET_STOP,
    BN_PACKET_CHECKPOINT,
    BN_PACKET_VISIT,

    BN_PACKET_MOUNTING,
    BN_PACKET_WELCOME,
    BN_PACKET_DONE,
    BN_PACKET_FAREWELL,
    BN_PACKET_STATE,
    BN_PACKET_REFUSED,
} BnPacketVerb;

/* The CAUSE of "refused". The first two are the BnErrorCode. */
typedef enum {
    BN_REFUSED_FAILED = 1,
    BN_REFUSED_USAGE,
    BN_REFUSED_SEED,
} BnRefusal;

/* A verb's numbers come before its words. */
typedef struct {
    BnPacketVerb verb;
    int numbers[3]; /* never negative */
    GStrv words;    /* to send, NULL stands for none */
} BnPacket;

void bn_packet_clear(BnPacket *packet);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnPacket, bn_packet_clear)

GString *bn_packet_format(const BnPacket *packet);
/* 0, -EMSGSIZE, -EPROTONOSUPPORT for another version, or -EBADMSG. */
int bn_packet_parse(const char *data, size_t size, BnPacket *out);

/* `fds` are as in fs/host/socket.h, but may always be NULL. Neither call waits. */
int bn_packet_send(int socket, const BnPacket *packet, const int *fds);
/* Also -EAGAIN, and -ECONNRESET at the end. */
int bn_packet_receive(int socket, BnPacket *out, int *fds);

void bn_packet_refuse(int socket, BnRefusal cause, const char *text);

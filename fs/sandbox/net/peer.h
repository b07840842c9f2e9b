/*
 * One side of a connection through the proxy, and moving bytes between two of them. Calls block,
 * and return 0 or a negative errno. One thread may read a peer while another writes to it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "fs/sandbox/net/parser.h"

#define BN_NO_DEADLINE 0
#define BN_UNTIL_END UINT64_MAX

typedef struct BnPeer BnPeer;

/* Takes over the TCP socket. A write fails if the peer reads nothing for `patience` seconds. */
BnPeer *bn_peer_new(int fd, unsigned patience);
void bn_peer_free(BnPeer *peer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnPeer, bn_peer_free)

/* Whether a write has failed for want of patience. */
bool bn_peer_stalled(const BnPeer *peer);

/* The next byte, which stays unread. -ENODATA at the end. `deadline` is in monotonic time. */
int bn_peer_peek(BnPeer *peer, gint64 deadline);

/*
 * Reads one item. -EBADMSG, and only that, comes with the parser's error. It gives up if `partner`,
 * which may be NULL, is cut off.
 */
int bn_peer_parse(BnPeer *peer, const BnPeer *partner, gint64 deadline, BnParser parser, void *out,
                  GError **error);

int bn_peer_send(BnPeer *peer, const void *data, size_t size);

/* Moves `count` bytes, or with BN_UNTIL_END all. -EPIPE if `to` takes no more. */
int bn_peer_copy(BnPeer *from, BnPeer *to, uint64_t count);

/* Fails every call that waits on the peer, or with it as the partner. */
void bn_peer_cut_off(const BnPeer *peer);

/* The same, but the peer sees a reset, and so does not take what came so far for all. */
void bn_peer_reset(const BnPeer *peer);

/* Ends the sending, and reads on briefly: closing on unread bytes could cost the peer our last. */
void bn_peer_linger(BnPeer *peer);

/*
 * Moves bytes both ways until both have ended. *outbound, which the caller has raised by one, is
 * lowered once all that `inside` sent has been passed on.
 */
void bn_peer_tunnel(BnPeer *inside, BnPeer *outside, int *outbound);

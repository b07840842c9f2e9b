/* Serves one client of the proxy: SOCKS5, CONNECT, or plain HTTP requests, each judged anew. */
#pragma once

#include "fs/sandbox/net/dial.h"

/* Takes over the socket, and returns at its end. `outbound` is as for bn_peer_tunnel(). */
void bn_client_serve(int fd, const BnDialer *dialer, int *outbound);

/* Tells a client that it is not served, and why, without waiting for it. */
void bn_client_turn_away(int fd, const char *why);

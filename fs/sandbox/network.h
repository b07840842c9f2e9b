/*
 * One run's network, as its supervisor sees it. It is the host's, or closed: an empty namespace,
 * with a proxy outside if hosts are allowed or ports are forwarded.
 */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"
#include "fs/sandbox/map.h"

typedef struct BnNetwork BnNetwork;

/* Whether the sandbox shares the host's network. */
bool bn_network_is_open(const BnSettings *settings);

/*
 * May fork, so call it before any thread is started. It adds to `map` and *environment what leads
 * programs to the proxy; the daemon need not know of those places. `workspace` is borrowed.
 */
BnNetwork *bn_network_start(const BnWorkspace *workspace, const BnSettings *settings, BnMap *map,
                            GStrv *environment, GError **error);

/* The first process's BN_INIT_FD_SOCKETS, or -1 if there is no proxy; borrowed. */
int bn_network_init_socket(const BnNetwork *network);

/* Once the first process is READY: waits until every port listens. */
bool bn_network_await(BnNetwork *network, GError **error);

/* Once the sandbox is gone: ends the proxy, and appends its lines for stderr to *closing. */
void bn_network_finish(BnNetwork *network, char **closing);

void bn_network_free(BnNetwork *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnNetwork, bn_network_free)

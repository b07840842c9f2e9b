/*
 * The process that is a closed sandbox's only way in or out. It alone holds the listening sockets,
 * so if it dies the network is closed. Each connection has a thread or two.
 */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"
#include "fs/sandbox/net/ports.h"

/* Its packets to the supervisor: one of these, then text. */
typedef enum {
    BN_PROXY_GONE,
    BN_PROXY_READY,
    BN_PROXY_FAILED,
    BN_PROXY_CLOSING, /* lines for stderr; sent once the supervisor has ended its sending */
} BnProxyReport;

#define BN_PROXY_MAX_REPORT 8192

typedef struct {
    const BnWorkspace *workspace; /* for its path and key; its root is not used */
    const BnSettings *settings;
    uint16_t port;            /* of the proxy in the sandbox; 0 if only ports are forwarded */
    const char *control_name; /* if there is a `port` */
    int supervisor;
    int init;
    BnMakeSocket make_socket;
} BnProxySetup;

/* For a new child of a process with no threads. It closes all other descriptors above 2. */
_Noreturn void bn_proxy_run(BnProxySetup setup);

/*
 * How `allow` and `why` reach running proxies. Each listens in the runtime directory, which no
 * sandbox sees, at proxies/WORKSPACE-KEY/PID-TOKEN.
 *
 * Either side sends "beneath-proxy 1" and more lines, a packet each, and then ends its sending. The
 * caller's lines are entries to add. The proxy's are "ok" or an error, and then "ENTRY ORIGIN" for
 * each rule.
 */
#pragma once

#include "fs/host/workspace.h"
#include "fs/sandbox/net/allowlist.h"

/* A new name for the socket of this process's proxy. */
char *bn_net_control_name(void);

/* Returns a listening socket, or -1. */
int bn_net_control_listen(const BnWorkspace *workspace, const char *name, GError **error);
void bn_net_control_remove(const BnWorkspace *workspace, const char *name);

/* Serves one accepted connection. */
void bn_net_control_serve(int fd, BnAllowList *list);

typedef struct {
    pid_t pid;        /* of its `beneath run` */
    GPtrArray *hosts; /* BnHostRule; NULL after a failure */
    GError *failure;
} BnRunningList;

/*
 * Adds the BnHostRules in `added`, which may be NULL, to each running sandbox of the workspace that
 * has an allow-list. Returns a BnRunningList for each, in no order.
 */
GPtrArray *bn_net_control_call(const BnWorkspace *workspace, const GPtrArray *added);

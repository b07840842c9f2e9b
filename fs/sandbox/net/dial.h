/*
 * The proxy's only way to a host: one call judges the name, looks it up once, judges the addresses
 * and connects to one of those. A name that is not allowed is never looked up.
 */
#pragma once

#include "fs/sandbox/net/allowlist.h"
#include "fs/sandbox/net/upstream.h"

typedef struct {
    BnAllowList *list;
    const BnUpstream *upstream;
    unsigned timeout; /* seconds */
} BnDialer;

/*
 * Returns a connected socket; -EACCES for a refusal, which is recorded; or -EHOSTUNREACH. The error
 * is the client's answer.
 *
 * For a plain HTTP request, pass `proxy_fields`. It is set if the socket leads not to the host but
 * to an upstream proxy, to the header lines which that needs.
 */
int bn_dial(const BnDialer *dialer, const BnEndpoint *endpoint, char **proxy_fields,
            GError **error);

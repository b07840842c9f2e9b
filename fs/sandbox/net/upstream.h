/* The user's own proxy, as http_proxy, https_proxy, all_proxy and no_proxy describe it. */
#pragma once

#include <gio/gio.h>

#include "fs/policy/endpoint.h"

typedef struct BnUpstream BnUpstream;

/* Reads our environment. It is kept for good. */
BnUpstream *bn_upstream_new(GError **error);

/* The URI of the proxy for a plain request, or else for a tunnel, to `endpoint`; NULL for none. */
GUri *bn_upstream_choose(const BnUpstream *upstream, const BnEndpoint *endpoint, bool plain);

bool bn_upstream_is_http(GUri *proxy);

/* The header lines that a plain request to an HTTP proxy needs; perhaps none. */
char *bn_upstream_fields(GUri *proxy);

/* Asks the proxy that `socket` is connected to for a tunnel. */
bool bn_upstream_tunnel(GUri *proxy, GSocket *socket, const BnEndpoint *endpoint, GError **error);

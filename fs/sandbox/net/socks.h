/* SOCKS5 (RFC 1928), as far as CONNECT without authentication. */
#pragma once

#include "fs/policy/endpoint.h"
#include "fs/sandbox/net/parser.h"

enum {
    BN_SOCKS_VERSION = 5,
    BN_SOCKS_NO_AUTHENTICATION = 0,
    BN_SOCKS_NO_METHOD = 0xff,
    BN_SOCKS_IPV4 = 1,
};

typedef enum {
    BN_SOCKS_GRANTED = 0,
    BN_SOCKS_FAILED = 1,
    BN_SOCKS_NOT_ALLOWED = 2,
    BN_SOCKS_UNREACHABLE = 4,
} BnSocksReply;

/* BnParsers. The first sets nothing, and the second a BnEndpoint. */
ssize_t bn_socks_parse_greeting(const char *data, size_t size, void *unused, GError **error);
ssize_t bn_socks_parse_request(const char *data, size_t size, void *endpoint, GError **error);

#include "fs/sandbox/net/socks.h"

#include <arpa/inet.h>
#include <string.h>

#include "fs/base/error.h"

enum {
    COMMAND_CONNECT = 1,
    TYPE_NAME = 3,
    TYPE_IPV6 = 4,
    ADDRESS_OFFSET = 4,
};

static ssize_t refuse(GError **error, const char *why)
{
    bn_fail(error, "%s", why);
    return -1;
}

ssize_t bn_socks_parse_greeting(const char *data, size_t size, G_GNUC_UNUSED void *unused,
                                GError **error)
{
    const uint8_t *bytes = (const uint8_t *)data;

    if (size < 2 || size < 2U + bytes[1])
        return 0;
    if (bytes[0] != BN_SOCKS_VERSION || !memchr(bytes + 2, BN_SOCKS_NO_AUTHENTICATION, bytes[1]))
        return refuse(error, "only SOCKS5 without authentication is served");
    return 2 + bytes[1];
}

ssize_t bn_socks_parse_request(const char *data, size_t size, void *endpoint, GError **error)
{
    const uint8_t *bytes = (const uint8_t *)data;
    BnEndpoint *out = endpoint;
    char text[INET6_ADDRSTRLEN];

    if (size <= ADDRESS_OFFSET)
        return 0;
    if (bytes[0] != BN_SOCKS_VERSION || bytes[1] != COMMAND_CONNECT)
        return refuse(error, "of SOCKS5's commands only CONNECT is served");

    uint8_t type = bytes[3];
    if (type != BN_SOCKS_IPV4 && type != TYPE_NAME && type != TYPE_IPV6)
        return refuse(error, "SOCKS5 has no such type of address");

    const char *host = data + ADDRESS_OFFSET + (type == TYPE_NAME);
    size_t length = type == TYPE_NAME ? bytes[ADDRESS_OFFSET] : type == TYPE_IPV6 ? 16 : 4;
    size_t port_offset = (size_t)(host - data) + length;
    if (size < port_offset + 2)
        return 0;
    if (type != TYPE_NAME) {
        host = inet_ntop(type == TYPE_IPV6 ? AF_INET6 : AF_INET, host, text, sizeof text);
        length = strlen(host);
    }
    if (!bn_endpoint_parse_host(host, length, out, error))
        return -1;
    out->port = (uint16_t)(bytes[port_offset] << 8 | bytes[port_offset + 1]);
    return out->port ? (ssize_t)port_offset + 2 : refuse(error, "0 is no port");
}

#include "fs/policy/endpoint.h"

#include <arpa/inet.h>
#include <string.h>

#include "fs/base/error.h"

enum {
    MAX_LABEL = 63,
    MAX_PORT_DIGITS = 5,
};

/* A mapped address is spelled as the IPv4 address that it is. */
static bool take_address(BnEndpoint *out, bool bracketed)
{
    struct in6_addr address;

    if (!bracketed && inet_pton(AF_INET, out->host, &address) == 1)
        return true;
    if (inet_pton(AF_INET6, out->host, &address) != 1)
        return false;
    if (IN6_IS_ADDR_V4MAPPED(&address))
        return inet_ntop(AF_INET, address.s6_addr + 12, out->host, sizeof out->host);
    return inet_ntop(AF_INET6, &address, out->host, sizeof out->host);
}

static bool check_name(const char *name, GError **error)
{
    for (const char *label = name;; label++) {
        size_t length = strspn(label, G_CSET_a_2_z G_CSET_DIGITS "-_");

        if (label[length] && label[length] != '.')
            return bn_fail(error, "a host's name has only letters, digits, \"-\", \"_\" and dots%s",
                           label[length] & 0x80 ? "; write it in its xn-- form" : "");
        if (length == 0 || length > MAX_LABEL || *label == '-')
            return bn_fail(error,
                           "each part of a host's name has 1 to %d characters, and starts "
                           "with no \"-\"",
                           MAX_LABEL);
        /* A resolver would take 127.1, 0x7f.1 and 2130706433 for addresses. */
        if (!label[length])
            return (strspn(label, G_CSET_DIGITS) < length && !g_str_has_prefix(label, "0x")) ||
                   bn_fail(error, "an IPv4 address is four plain numbers, and no name ends in one");
        label += length;
    }
}

bool bn_endpoint_parse_host(const char *text, size_t size, BnEndpoint *out, GError **error)
{
    bool bracketed = size >= 2 && text[0] == '[' && text[size - 1] == ']';

    *out = (BnEndpoint){0};
    if (bracketed) {
        text++;
        size -= 2;
    } else if (size > 0 && text[size - 1] == '.') {
        size--;
    }
    if (size == 0 || size > BN_HOST_MAX)
        return bn_fail(error, "a host's name has 1 to %d characters", BN_HOST_MAX);
    if (memchr(text, '\0', size))
        return bn_fail(error, "a host's name holds no NUL");
    for (size_t i = 0; i < size; i++)
        out->host[i] = g_ascii_tolower(text[i]);

    out->is_address = take_address(out, bracketed);
    if (!out->is_address && bracketed)
        return bn_fail(error, "only an IPv6 address, with no zone, stands in brackets");
    return out->is_address || check_name(out->host, error);
}

static bool parse_port(const char *text, size_t size, uint16_t *out, GError **error)
{
    unsigned number = 0;
    size_t digits = 0;

    for (; digits < MIN(size, MAX_PORT_DIGITS) && g_ascii_isdigit(text[digits]); digits++)
        number = number * 10 + (unsigned)g_ascii_digit_value(text[digits]);
    if (digits < size || number == 0 || number > UINT16_MAX)
        return bn_fail(error, "a port is a number from 1 to %u", UINT16_MAX);
    *out = (uint16_t)number;
    return true;
}

bool bn_endpoint_parse(const char *text, size_t size, BnEndpoint *out, GError **error)
{
    const char *colon = memrchr(text, ':', size);

    if (!colon || (colon != memchr(text, ':', size) && colon[-1] != ']'))
        return bn_endpoint_parse_host(text, size, out, error);

    size_t length = (size_t)(colon - text);
    return bn_endpoint_parse_host(text, length, out, error) &&
           parse_port(colon + 1, size - length - 1, &out->port, error);
}

char *bn_endpoint_text(const BnEndpoint *endpoint)
{
    GString *text = g_string_new(NULL);

    g_string_printf(text, strchr(endpoint->host, ':') ? "[%s]" : "%s", endpoint->host);
    if (endpoint->port)
        g_string_append_printf(text, ":%u", endpoint->port);
    return g_string_free(text, false);
}

struct in6_addr bn_endpoint_address(const BnEndpoint *endpoint)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    if (inet_pton(AF_INET, endpoint->host, address.s6_addr + 12) != 1)
        inet_pton(AF_INET6, endpoint->host, &address);
    return address;
}

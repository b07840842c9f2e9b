/*
 * The one parser of hosts and ports, for the allow-list and for what a client asks. Each host has
 * one spelling here, so the name that is judged is the name that is dialled.
 */
#pragma once

#include <glib.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#define BN_HOST_MAX 253

typedef struct {
    /* A name in lower case with no last dot, or an address as inet_ntop() writes it. */
    char host[BN_HOST_MAX + 1];
    bool is_address;
    uint16_t port; /* 0 if none was given */
} BnEndpoint;

/* A name, a dotted quad, or an IPv6 address with or without brackets. The port becomes 0. */
bool bn_endpoint_parse_host(const char *text, size_t size, BnEndpoint *out, GError **error);

/* HOST or HOST:PORT. An IPv6 address needs its brackets only before a port. */
bool bn_endpoint_parse(const char *text, size_t size, BnEndpoint *out, GError **error);

/* What bn_endpoint_parse() reads back. */
char *bn_endpoint_text(const BnEndpoint *endpoint);

/* The address of one that `is_address`; an IPv4 address in its mapped form. */
struct in6_addr bn_endpoint_address(const BnEndpoint *endpoint);

/* Which addresses a sandbox's proxy may dial. An IPv4 address is given in its mapped form. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

typedef enum {
    BN_ADDRESS_PUBLIC,
    BN_ADDRESS_PRIVATE, /* only for a host that is listed exactly */
    /* These never. */
    BN_ADDRESS_LOOPBACK,
    BN_ADDRESS_THIS_HOST,
    BN_ADDRESS_LINK_LOCAL,
    BN_ADDRESS_METADATA, /* a cloud's service for credentials, outside the link-local range */
    BN_ADDRESS_MULTICAST,
    BN_ADDRESS_RESERVED,
} BnAddressKind;

/* Whether packets to `address` would stay on this machine. */
typedef bool (*BnIsOwnAddress)(const struct in6_addr *address);

/* One that carries an IPv4 address, as for NAT64, is judged by that too. `is_own` may be NULL. */
BnAddressKind bn_address_kind(const struct in6_addr *address, BnIsOwnAddress is_own);

bool bn_address_may_dial(BnAddressKind kind, bool listed_exactly);

/* What follows "is" in a message: "a loopback address", ... */
const char *bn_address_words(BnAddressKind kind);

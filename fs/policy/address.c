#include "fs/policy/address.h"

#include <glib.h>
#include <string.h>

typedef struct {
    unsigned bits;
    uint8_t start[16];
} Range;

#define V6(bits_, ...)                                                                             \
    {                                                                                              \
        .bits = (bits_), .start = { __VA_ARGS__ }                                                  \
    }
#define V4(bits_, ...) V6(96 + (bits_), [10] = 0xff, 0xff, __VA_ARGS__)

/* The first that holds an address decides. */
static const struct {
    Range range;
    BnAddressKind kind;
} kinds[] = {
    {V4(8, 0), BN_ADDRESS_THIS_HOST},
    {V4(8, 127), BN_ADDRESS_LOOPBACK},
    {V4(16, 169, 254), BN_ADDRESS_LINK_LOCAL},
    {V4(32, 100, 100, 100, 200), BN_ADDRESS_METADATA},
    {V4(32, 168, 63, 129, 16), BN_ADDRESS_METADATA},
    {V4(24, 192, 0, 0), BN_ADDRESS_RESERVED},
    {V4(4, 224), BN_ADDRESS_MULTICAST},
    {V4(4, 240), BN_ADDRESS_RESERVED},
    {V4(8, 10), BN_ADDRESS_PRIVATE},
    {V4(10, 100, 64), BN_ADDRESS_PRIVATE},
    {V4(12, 172, 16), BN_ADDRESS_PRIVATE},
    {V4(16, 192, 168), BN_ADDRESS_PRIVATE},
    {V4(15, 198, 18), BN_ADDRESS_PRIVATE},
    {V4(0, 0), BN_ADDRESS_PUBLIC},

    {V6(128, 0), BN_ADDRESS_THIS_HOST},
    {V6(128, [15] = 1), BN_ADDRESS_LOOPBACK},
    {V6(10, 0xfe, 0x80), BN_ADDRESS_LINK_LOCAL},
    {V6(8, 0xff), BN_ADDRESS_MULTICAST},
    {V6(32, 0xfd, 0x00, 0x0e, 0xc2), BN_ADDRESS_METADATA},
    {V6(128, 0xfd, 0x20, 0x00, 0xce, [14] = 0x02, 0x54), BN_ADDRESS_METADATA},
    {V6(7, 0xfc), BN_ADDRESS_PRIVATE},
    {V6(10, 0xfe, 0xc0), BN_ADDRESS_PRIVATE},
    {V6(96, 0x00, 0x64, 0xff, 0x9b), BN_ADDRESS_PUBLIC},              /* NAT64 */
    {V6(48, 0x00, 0x64, 0xff, 0x9b, 0x00, 0x01), BN_ADDRESS_PRIVATE}, /* a site's own NAT64 */
    {V6(32, 0x20, 0x01), BN_ADDRESS_RESERVED},                        /* Teredo */
    {V6(3, 0x20), BN_ADDRESS_PUBLIC},
};

/* Ranges whose addresses stand for an IPv4 address, and the byte at which that starts. */
static const struct {
    Range range;
    unsigned offset;
} carriers[] = {
    {V6(32, 0x00, 0x64, 0xff, 0x9b), 12}, /* NAT64 */
    {V6(16, 0x20, 0x02), 2},              /* 6to4 */
};

static bool holds(const Range *range, const struct in6_addr *address)
{
    unsigned whole = range->bits / 8;
    unsigned rest = range->bits % 8;

    return memcmp(range->start, address->s6_addr, whole) == 0 &&
           (rest == 0 || (range->start[whole] ^ address->s6_addr[whole]) >> (8 - rest) == 0);
}

static BnAddressKind plain_kind(const struct in6_addr *address, BnIsOwnAddress is_own)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (holds(&kinds[i].range, address))
            return kinds[i].kind <= BN_ADDRESS_PRIVATE && is_own && is_own(address)
                       ? BN_ADDRESS_THIS_HOST
                       : kinds[i].kind;
    return BN_ADDRESS_RESERVED;
}

BnAddressKind bn_address_kind(const struct in6_addr *address, BnIsOwnAddress is_own)
{
    BnAddressKind kind = plain_kind(address, is_own);

    for (size_t i = 0; i < G_N_ELEMENTS(carriers); i++) {
        struct in6_addr carried = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

        if (!holds(&carriers[i].range, address))
            continue;
        memcpy(carried.s6_addr + 12, address->s6_addr + carriers[i].offset, 4);
        BnAddressKind inner = plain_kind(&carried, is_own);
        return MAX(kind, inner);
    }
    return kind;
}

bool bn_address_may_dial(BnAddressKind kind, bool listed_exactly)
{
    return kind == BN_ADDRESS_PUBLIC || (kind == BN_ADDRESS_PRIVATE && listed_exactly);
}

const char *bn_address_words(BnAddressKind kind)
{
    static const char *const words[] = {
        [BN_ADDRESS_PUBLIC] = "a public address",
        [BN_ADDRESS_PRIVATE] = "a private address",
        [BN_ADDRESS_LOOPBACK] = "a loopback address",
        [BN_ADDRESS_THIS_HOST] = "an address of this machine",
        [BN_ADDRESS_LINK_LOCAL] = "a link-local address",
        [BN_ADDRESS_METADATA] = "a cloud's metadata service",
        [BN_ADDRESS_MULTICAST] = "a multicast address",
        [BN_ADDRESS_RESERVED] = "a reserved address",
    };

    return words[kind];
}

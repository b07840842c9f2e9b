/*
 * The network's allow-list. An entry is HOST, *.DOMAIN (its subdomains, at any depth) or * (any
 * host), then :PORT or :* (any port); without either, 80 and 443 are meant. @NAME stands for the
 * entries of a set.
 */
#pragma once

#include "fs/policy/endpoint.h"

#define BN_HOSTS_MAX 10000

typedef struct {
    char *text;   /* in its one spelling */
    char *origin; /* "FILE:LINE" or the flag, after the set that it came by */
    bool wildcard;
    bool any_port;
    BnEndpoint endpoint; /* of a wildcard, the domain; "" for any */
} BnHostRule;

/* An array of BnHostRule, which it owns. */
GPtrArray *bn_hosts_new(void);

/* The one spelling of an entry; NULL if it is none, or names what could never be reached. */
char *bn_hosts_spell(const char *entry, GError **error);

/*
 * Adds an entry, unless it is there. `sets` maps each "@NAME" to an array of entries, and may be
 * NULL if there are none.
 */
bool bn_hosts_add(GPtrArray *hosts, const char *entry, const char *origin, GHashTable *sets,
                  GError **error);

/* The rule that allows `endpoint`, an exact one before a wildcard; or NULL. */
const BnHostRule *bn_hosts_match(const GPtrArray *hosts, const BnEndpoint *endpoint);

/* The shortest entry that would allow `endpoint`. */
char *bn_hosts_entry_for(const BnEndpoint *endpoint);

/* Whether it is "localhost", a name beneath that, or a loopback address. */
bool bn_hosts_is_local(const BnEndpoint *endpoint);

#include "fs/policy/hosts.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/text.h"
#include "fs/policy/address.h"

enum {
    PORT_HTTP = 80,
    PORT_HTTPS = 443,
};

static void rule_free(void *data)
{
    BnHostRule *rule = data;

    g_free(rule->text);
    g_free(rule->origin);
    g_free(rule);
}

GPtrArray *bn_hosts_new(void)
{
    return g_ptr_array_new_with_free_func(rule_free);
}

bool bn_hosts_is_local(const BnEndpoint *endpoint)
{
    if (!endpoint->is_address)
        return g_str_equal(endpoint->host, "localhost") ||
               g_str_has_suffix(endpoint->host, ".localhost");

    struct in6_addr address = bn_endpoint_address(endpoint);
    return bn_address_kind(&address, NULL) == BN_ADDRESS_LOOPBACK;
}

static bool check_reachable(const BnEndpoint *endpoint, GError **error)
{
    if (bn_hosts_is_local(endpoint))
        return bn_fail(error, "the proxy never dials this machine; --host-port PORT brings one of "
                              "its ports inside");
    if (!endpoint->is_address)
        return true;

    struct in6_addr address = bn_endpoint_address(endpoint);
    BnAddressKind kind = bn_address_kind(&address, NULL);
    return bn_address_may_dial(kind, true) ||
           bn_fail(error, "it is %s, which the proxy never dials", bn_address_words(kind));
}

static bool parse_parts(const char *entry, BnHostRule *rule, GError **error)
{
    g_autoptr(GString) rest = g_string_new(entry);

    if (strchr(entry, '/'))
        return bn_fail(error, "give NAME or NAME:PORT, with no scheme, path or mask");
    rule->any_port = g_str_has_suffix(entry, ":*");
    if (rule->any_port)
        g_string_truncate(rest, rest->len - 2);

    bool any_host = g_str_equal(rest->str, "*") || g_str_has_prefix(rest->str, "*:");
    rule->wildcard = any_host || g_str_has_prefix(rest->str, "*.");
    if (any_host)
        rest->str[0] = 'x';
    else if (rule->wildcard)
        g_string_erase(rest, 0, 2);
    if (strchr(rest->str, '*') || rest->str[0] == '.')
        return bn_fail(error, "subdomains are written *.example.org");
    if (!bn_endpoint_parse(rest->str, rest->len, &rule->endpoint, error))
        return false;
    if ((rule->any_port && rule->endpoint.port) || (rule->wildcard && rule->endpoint.is_address))
        return bn_fail(error, "give NAME, *.NAME or an address, and one port at most");
    if (any_host)
        rule->endpoint.host[0] = '\0';
    return check_reachable(&rule->endpoint, error);
}

/* Sets all but the origin. */
static bool parse(const char *entry, BnHostRule *rule, GError **error)
{
    *rule = (BnHostRule){0};
    if (!parse_parts(entry, rule, error)) {
        g_prefix_error(error, "\"%.80s\" cannot be allowed: ", entry);
        return false;
    }

    g_autofree char *endpoint = bn_endpoint_text(&rule->endpoint);
    const char *star = rule->endpoint.host[0] ? "*." : "*";
    rule->text =
        g_strconcat(rule->wildcard ? star : "", endpoint, rule->any_port ? ":*" : "", NULL);
    return true;
}

char *bn_hosts_spell(const char *entry, GError **error)
{
    BnHostRule rule;

    if (*entry == '@')
        return g_strdup(entry);
    return parse(entry, &rule, error) ? rule.text : NULL;
}

static gboolean has_text(const void *rule, const void *text)
{
    return g_str_equal(((const BnHostRule *)rule)->text, text);
}

static bool add_rule(GPtrArray *hosts, const char *entry, const char *origin, GError **error)
{
    BnHostRule rule;

    if (!parse(entry, &rule, error))
        return false;
    g_autofree char *text = rule.text;
    if (g_ptr_array_find_with_equal_func(hosts, text, has_text, NULL))
        return true;
    if (hosts->len >= BN_HOSTS_MAX)
        return bn_fail(error, "an allow-list holds at most %d entries", BN_HOSTS_MAX);
    rule.text = g_steal_pointer(&text);
    rule.origin = g_strdup(origin);
    g_ptr_array_add(hosts, g_memdup2(&rule, sizeof rule));
    return true;
}

static bool fail_unknown_set(const char *name, GHashTable *sets, GError **error)
{
    g_autofree const char **known =
        sets ? (const char **)g_hash_table_get_keys_as_array(sets, NULL) : NULL;
    const char *nearest = known ? bn_text_nearest(name, known) : NULL;

    if (nearest)
        return bn_fail(error, "unknown set \"%.80s\"; did you mean \"%s\"?", name, nearest);
    return bn_fail(error, "unknown set \"%.80s\"; define it in mount.conf as [hosts %.80s]", name,
                   name + 1);
}

bool bn_hosts_add(GPtrArray *hosts, const char *entry, const char *origin, GHashTable *sets,
                  GError **error)
{
    if (*entry != '@')
        return add_rule(hosts, entry, origin, error);

    /* Sets may name each other, even in a circle: each is taken once. */
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autofree char *by_set = g_strdup_printf("%s, %s", entry, origin);
    g_ptr_array_add(names, (char *)entry);
    for (guint i = 0; i < names->len; i++) {
        const GPtrArray *members = sets ? g_hash_table_lookup(sets, names->pdata[i]) : NULL;

        if (!members)
            return fail_unknown_set(names->pdata[i], sets, error);
        for (guint j = 0; j < members->len; j++) {
            char *member = members->pdata[j];

            if (*member != '@' && !add_rule(hosts, member, by_set, error))
                return false;
            if (*member == '@' &&
                !g_ptr_array_find_with_equal_func(names, member, g_str_equal, NULL))
                g_ptr_array_add(names, member);
        }
    }
    return true;
}

static bool is_web_port(uint16_t port)
{
    return port == PORT_HTTP || port == PORT_HTTPS;
}

static bool covers_host(const BnHostRule *rule, const BnEndpoint *endpoint)
{
    const char *listed = rule->endpoint.host;

    if (!rule->wildcard)
        return g_str_equal(listed, endpoint->host);
    if (!*listed)
        return !bn_hosts_is_local(endpoint);

    size_t length = strlen(endpoint->host);
    return length > strlen(listed) && g_str_has_suffix(endpoint->host, listed) &&
           endpoint->host[length - strlen(listed) - 1] == '.';
}

static bool covers_port(const BnHostRule *rule, uint16_t port)
{
    if (rule->any_port)
        return true;
    return rule->endpoint.port ? rule->endpoint.port == port : is_web_port(port);
}

const BnHostRule *bn_hosts_match(const GPtrArray *hosts, const BnEndpoint *endpoint)
{
    const BnHostRule *found = NULL;

    for (guint i = 0; i < hosts->len; i++) {
        const BnHostRule *rule = hosts->pdata[i];

        if (!covers_port(rule, endpoint->port) || !covers_host(rule, endpoint))
            continue;
        if (!rule->wildcard)
            return rule;
        if (!found)
            found = rule;
    }
    return found;
}

char *bn_hosts_entry_for(const BnEndpoint *endpoint)
{
    BnEndpoint shortest = *endpoint;

    if (is_web_port(shortest.port))
        shortest.port = 0;
    return bn_endpoint_text(&shortest);
}

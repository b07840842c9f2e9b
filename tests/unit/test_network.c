/* The allow-list's pure parts: hosts, entries, sets and the table of addresses. Nothing is dialled.
 */
#include <string.h>

#include "fs/policy/address.h"
#include "fs/policy/hosts.h"
#include "fs/policy/load.h"
#include "fs/sandbox/net/route.h"

static BnEndpoint endpoint_of(const char *text)
{
    BnEndpoint endpoint;

    g_assert_true(bn_endpoint_parse(text, strlen(text), &endpoint, NULL));
    return endpoint;
}

static struct in6_addr address_of(const char *text)
{
    BnEndpoint endpoint = endpoint_of(text);

    g_assert_true(endpoint.is_address);
    return bn_endpoint_address(&endpoint);
}

static bool is_own(const struct in6_addr *address)
{
    static const char *const own[] = {"198.51.100.7", "192.168.1.7", "2001:db8::7"};

    for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
        struct in6_addr each = address_of(own[i]);

        if (IN6_ARE_ADDR_EQUAL(&each, address))
            return true;
    }
    return false;
}

static void assert_kind(const char *text, BnAddressKind wanted)
{
    struct in6_addr address = address_of(text);
    g_autofree char *got =
        g_strconcat(text, " is ", bn_address_words(bn_address_kind(&address, is_own)), NULL);
    g_autofree char *right = g_strconcat(text, " is ", bn_address_words(wanted), NULL);

    g_assert_cmpstr(got, ==, right);
}

static void assert_kind_in_each_form(const char *text, BnAddressKind wanted)
{
    struct in6_addr address = address_of(text);
    const uint8_t *quad = address.s6_addr + 12;

    assert_kind(text, wanted);
    if (strchr(text, ':'))
        return;

    g_autofree char *mapped = g_strconcat("::ffff:", text, NULL);
    g_autofree char *nat64 = g_strconcat("64:ff9b::", text, NULL);
    g_autofree char *local_nat64 = g_strconcat("64:ff9b:1::", text, NULL);
    g_autofree char *six_to_four =
        g_strdup_printf("2002:%02x%02x:%02x%02x::1", quad[0], quad[1], quad[2], quad[3]);
    assert_kind(mapped, wanted);
    assert_kind(nat64, wanted);
    assert_kind(six_to_four, wanted);
    assert_kind(local_nat64, MAX(wanted, BN_ADDRESS_PRIVATE));
}

static void test_the_table_of_addresses(void)
{
    static const char *const table[] = {
        [BN_ADDRESS_PUBLIC] =
            "203.0.113.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 "
            "126.255.255.255 128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 "
            "172.32.0.0 192.167.255.255 192.169.0.0 223.255.255.255 2001:db8::1",
        [BN_ADDRESS_PRIVATE] = "10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 172.16.0.0 "
                               "172.31.255.255 192.168.0.0 198.19.0.1 fc00::1 fdff::1 fec0::1",
        [BN_ADDRESS_LOOPBACK] = "127.0.0.1 127.255.255.254 ::1",
        [BN_ADDRESS_THIS_HOST] = "0.0.0.0 0.1.2.3 :: 198.51.100.7 192.168.1.7 2001:db8::7",
        [BN_ADDRESS_LINK_LOCAL] = "169.254.0.0 169.254.169.254 fe80::1 febf::1",
        [BN_ADDRESS_METADATA] = "100.100.100.200 168.63.129.16 fd00:ec2::254 fd20:ce::254",
        [BN_ADDRESS_MULTICAST] = "224.0.0.1 239.255.255.255 ff02::1",
        [BN_ADDRESS_RESERVED] = "240.0.0.1 255.255.255.255 192.0.0.192 ::127.0.0.1 "
                                "::ffff:0:127.0.0.1 2001::1 100::1",
    };

    for (BnAddressKind kind = 0; kind < G_N_ELEMENTS(table); kind++) {
        g_auto(GStrv) addresses = g_strsplit(table[kind], " ", -1);

        for (char **address = addresses; *address; address++)
            assert_kind_in_each_form(*address, kind);
        g_assert_cmpint(bn_address_may_dial(kind, false), ==, kind == BN_ADDRESS_PUBLIC);
        g_assert_cmpint(bn_address_may_dial(kind, true), ==,
                        kind == BN_ADDRESS_PUBLIC || kind == BN_ADDRESS_PRIVATE);
    }
}

/* No interface has 127.1.2.3; a route makes it local. */
static void test_the_kernel_knows_its_own_addresses(void)
{
    struct in6_addr routed = address_of("127.1.2.3");
    struct in6_addr foreign = address_of("203.0.113.99");

    g_assert_true(bn_route_is_own(&routed));
    g_assert_false(bn_route_is_own(&foreign));
}

static void test_a_host_has_one_spelling(void)
{
    static const char *const same[][2] = {
        {"Example.TEST.", "example.test"}, {"a_b.xn--p1ai:00443", "a_b.xn--p1ai:443"},
        {"1.2.3.4.test", "1.2.3.4.test"},  {"[2001:DB8:0::1]:22", "[2001:db8::1]:22"},
        {"2001:db8::1", "[2001:db8::1]"},  {"[::ffff:c000:201]:1", "192.0.2.1:1"},
    };
    static const char *const wrong[] = {
        "",           ".",         "a..b",         ".a",
        "a..",        "-a.b",      "a b",          "a%2eb",
        "a@b",        "a/b",       "a\\b",         "\xc3\xa9.b",
        "127.1",      "0x7f.1",    "0x7f",         "1.2.3.0x4",
        "0177.0.0.1", "1.2.3.256", "1.2.3.4.5",    "2130706433",
        "[1.2.3.4]",  "[a.test]",  "[::1%lo]",     "[::1",
        "::1]:80",    "a:",        "a:0",          "a:65536",
        "a:+1",       "a:1:2",     "a:4294967376",
    };
    g_autofree char *long_label = g_strnfill(64, 'a');
    BnEndpoint endpoint;

    for (size_t i = 0; i < G_N_ELEMENTS(same); i++) {
        endpoint = endpoint_of(same[i][0]);
        g_autofree char *text = bn_endpoint_text(&endpoint);
        g_assert_cmpstr(text, ==, same[i][1]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        g_assert_cmpstr(bn_endpoint_parse(wrong[i], strlen(wrong[i]), &endpoint, NULL) ? wrong[i]
                                                                                       : NULL,
                        ==, NULL);
    g_assert_false(bn_endpoint_parse("a\0.b", 4, &endpoint, NULL));
    g_assert_false(bn_endpoint_parse(long_label, 64, &endpoint, NULL));
    g_assert_true(bn_endpoint_parse(long_label, 63, &endpoint, NULL));
}

static void test_what_could_never_be_reached_is_no_entry(void)
{
    static const char *const wrong[] = {
        "localhost", "*.localhost", "127.0.0.1:80", "[::1]",      "169.254.0.1",
        "224.0.0.1", "0.0.0.0",     "a.*.b",        "*a.b",       "**",
        "*.",        "*.1.2.3.4",   "a:1:*",        "10.0.0.0/8",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autofree char *spelled = bn_hosts_spell(wrong[i], NULL);

        g_assert_cmpstr(spelled, ==, NULL);
    }
}

static BnSettings *load(const char *text, GError **error)
{
    g_autoptr(GBytes) config = g_bytes_new_static(text, strlen(text));

    return bn_settings_load(&(BnSources){.config_path = "/c", .config = config}, error);
}

static const char *match(const BnSettings *settings, const char *text)
{
    BnEndpoint endpoint = endpoint_of(text);
    const BnHostRule *rule = bn_hosts_match(settings->hosts, &endpoint);

    return rule ? rule->text : NULL;
}

static void test_an_exact_entry_comes_before_a_wildcard(void)
{
    g_autoptr(BnSettings) settings =
        load("allow-host = *.A.test\nallow-host = *:22\nallow-host = x.a.test:*", NULL);

    g_assert_cmpstr(match(settings, "x.a.test:443"), ==, "x.a.test:*");
    g_assert_cmpstr(match(settings, "y.x.a.test:80"), ==, "*.a.test");
    g_assert_cmpstr(match(settings, "b.test:22"), ==, "*:22");
    g_assert_null(match(settings, "y.a.test:81"));
    g_assert_null(match(settings, "a.test:443"));
    g_assert_null(match(settings, "localhost:22"));
}

static void test_sets_nest_and_can_be_changed(void)
{
    g_autoptr(BnSettings) settings = load("allow-host = @a\n"
                                          "[hosts a]\nallow-host = @b\nallow-host = a.test\n"
                                          "[hosts b]\nallow-host = @a\nallow-host = @claude\n"
                                          "[hosts claude]\nallow-host -= claude.ai:443\n"
                                          "allow-host = c.test",
                                          NULL);

    g_assert_nonnull(match(settings, "a.test:80"));
    g_assert_nonnull(match(settings, "c.test:80"));
    g_assert_nonnull(match(settings, "api.anthropic.com:443"));
    g_assert_null(match(settings, "claude.ai:443"));
    g_assert_null(match(settings, "api.openai.com:443"));
}

static void test_each_agent_has_a_set_and_an_open_profile(void)
{
    static const char *const agents[][2] = {
        {"claude", "api.anthropic.com:443"},
        {"codex", "api.openai.com:443"},
        {"gemini", "generativelanguage.googleapis.com:443"},
        {"opencode", "opencode.ai:443"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(agents); i++) {
        g_autofree char *text = g_strconcat("allow-host = @", agents[i][0], NULL);
        g_autoptr(BnSettings) closed = load(text, NULL);
        g_autoptr(BnSettings) open = bn_settings_load(&(BnSources){.profile = agents[i][0]}, NULL);

        g_assert_nonnull(match(closed, agents[i][1]));
        g_assert_true(open->network && !open->hosts);
    }
}

static void test_a_fault_in_a_set_names_its_line(void)
{
    static const char *const faults[][2] = {
        {"[hosts]", "/c:1: *needs a name*"},
        {"[hosts a b]", "/c:1: *is no name*"},
        {"[hosts a]\nnetwork = no", "/c:2: a set holds only allow-host"},
        {"[hosts a]\nallow-host = a/b", "/c:2: *cannot be allowed*"},
        {"[hosts a]\nallow-host -= b", "/c:2: *not in the set*"},
        {"\nallow-host = @missing", "/c:2: unknown set*"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autoptr(GError) error = NULL;

        g_assert_null(load(faults[i][0], &error));
        g_assert_true(g_pattern_match_simple(faults[i][1], error->message));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/network/addresses", test_the_table_of_addresses);
    g_test_add_func("/network/own-addresses", test_the_kernel_knows_its_own_addresses);
    g_test_add_func("/network/spelling", test_a_host_has_one_spelling);
    g_test_add_func("/network/wrong-entries", test_what_could_never_be_reached_is_no_entry);
    g_test_add_func("/network/matching", test_an_exact_entry_comes_before_a_wildcard);
    g_test_add_func("/network/sets", test_sets_nest_and_can_be_changed);
    g_test_add_func("/network/agents", test_each_agent_has_a_set_and_an_open_profile);
    g_test_add_func("/network/faults", test_a_fault_in_a_set_names_its_line);
    return g_test_run();
}

/*
 * The proxy's parsers take any bytes. What they accept is one spelling of one host, and what is
 * written from a head reads back as the same, with nothing after it.
 */
#include <string.h>

#include "fs/policy/hosts.h"
#include "fs/sandbox/net/http.h"
#include "fs/sandbox/net/socks.h"
#include "tests/fuzz/fuzz.h"

static bool accepts(BnParser parser, const char *data, size_t size, void *out)
{
    g_autoptr(GError) error = NULL;
    ssize_t taken = parser(data, size, out, &error);

    g_assert_true(taken <= (ssize_t)size && (taken < 0) == (error != NULL));
    g_assert_true(taken != 0 || size < BN_MAX_HEAD);
    return taken > 0;
}

static void check_endpoint(const BnEndpoint *endpoint)
{
    g_autofree char *text = bn_endpoint_text(endpoint);
    BnEndpoint again;

    g_assert_true(strspn(text, G_CSET_a_2_z G_CSET_DIGITS "-_.:[]") == strlen(text));
    g_assert_true(bn_endpoint_parse(text, strlen(text), &again, NULL));
    g_assert_cmpstr(again.host, ==, endpoint->host);
    g_assert_true(again.port == endpoint->port && again.is_address == endpoint->is_address);
}

static void check_reads_back(BnParser parser, const GString *written, const BnHttpHead *head)
{
    g_auto(BnHttpHead) again = {0};

    if (written->len > BN_MAX_HEAD)
        return;
    g_assert_cmpint(parser(written->str, written->len, &again, NULL), ==, written->len);
    g_assert_cmpstr(again.endpoint.host, ==, head->endpoint.host);
    g_assert_cmpstr(again.path, ==, head->path);
    g_assert_cmpstr(again.fields->str, ==, head->fields->str);
    g_assert_true(again.endpoint.port == head->endpoint.port && again.status == head->status &&
                  again.body == head->body && again.length == head->length);
}

static void check_http(const char *data, size_t size)
{
    g_auto(BnHttpHead) request = {0};
    g_auto(BnHttpHead) response = {0};
    uint64_t length;

    if (accepts(bn_http_parse_request, data, size, &request)) {
        g_autoptr(GString) written = request.path ? bn_http_write_request(&request, "") : NULL;

        g_assert_true(request.endpoint.port);
        check_endpoint(&request.endpoint);
        if (written)
            check_reads_back(bn_http_parse_request, written, &request);
    }
    if (accepts(bn_http_parse_response, data, size, &response)) {
        g_autoptr(GString) written = bn_http_write_response(&response, false);

        check_reads_back(bn_http_parse_response, written, &response);
    }
    accepts(bn_http_parse_chunk_size, data, size, &length);
    accepts(bn_http_parse_chunk_end, data, size, NULL);
    accepts(bn_http_parse_trailers, data, size, NULL);
}

static void check_entry(const char *data, size_t size)
{
    g_autofree char *entry = g_strndup(size ? data : "", size);
    g_autofree char *spelled = bn_hosts_spell(entry, NULL);
    g_autofree char *again = spelled ? bn_hosts_spell(spelled, NULL) : NULL;

    g_assert_cmpstr(again, ==, spelled);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    BnEndpoint endpoint;

    check_http(bytes, size);
    check_entry(bytes, size);
    accepts(bn_socks_parse_greeting, bytes, size, NULL);
    if (accepts(bn_socks_parse_request, bytes, size, &endpoint))
        check_endpoint(&endpoint);
    return 0;
}

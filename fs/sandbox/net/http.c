#include "fs/sandbox/net/http.h"

#include <string.h>

#include "fs/base/error.h"

#define TOKEN G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~"
#define SCHEME "http://"

enum {
    PORT_HTTP = 80,
    MAX_CHUNK_DIGITS = 15,
};

void bn_http_head_clear(BnHttpHead *head)
{
    g_free(head->method);
    g_free(head->path);
    g_free(head->phrase);
    g_free(head->upgrade);
    if (head->fields)
        g_string_free(head->fields, true);
    *head = (BnHttpHead){0};
}

/* As a BnParser: takes one line, or all up to and with an empty one. */
static ssize_t measure(const char *data, size_t size, bool one_line, GError **error)
{
    size_t line = 0;

    for (size_t i = 0; i < MIN(size, BN_MAX_HEAD); i++) {
        bool after_return = i > 0 && data[i - 1] == '\r';

        if (data[i] == '\n') {
            if (one_line || i - line == after_return)
                return (ssize_t)i + 1;
            line = i + 1;
        } else if (after_return ||
                   (g_ascii_iscntrl(data[i]) && data[i] != '\r' && data[i] != '\t')) {
            bn_fail(error, "the header holds a control character; HTTP or SOCKS5 is expected");
            return -1;
        }
    }
    if (size < BN_MAX_HEAD)
        return 0;
    bn_fail(error, "the header is over %d bytes, the limit", BN_MAX_HEAD);
    return -1;
}

static bool lists(const char *value, const char *word)
{
    g_auto(GStrv) items = g_strsplit(value, ",", -1);

    for (char **item = items; *item; item++)
        if (g_ascii_strcasecmp(g_strstrip(*item), word) == 0)
            return true;
    return false;
}

static bool take_framing(BnHttpHead *head, bool chunked, const char *value, GError **error)
{
    guint64 length = 0;

    if (chunked && (g_ascii_strcasecmp(value, "chunked") != 0 || head->is_1_0))
        return bn_fail(error, "the only Transfer-Encoding is chunked, and that in HTTP/1.1");
    if (!chunked && !g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT64, &length, NULL))
        return bn_fail(error, "Content-Length is no number");
    if (head->body != BN_BODY_UNSTATED)
        return bn_fail(error, "the body's length is stated twice");
    head->body = chunked ? BN_BODY_CHUNKED : BN_BODY_COUNTED;
    head->length = length;
    return true;
}

static bool take_field(BnHttpHead *head, char *line, GError **error)
{
    static const char *const dropped[] = {"host", "keep-alive", "proxy-authorization", NULL};
    size_t length = strspn(line, TOKEN);

    if (length == 0 || line[length] != ':')
        return bn_fail(error, "a header line is not NAME: VALUE");
    line[length] = '\0';

    g_autofree char *name = g_ascii_strdown(line, -1);
    const char *value = g_strstrip(line + length + 1);
    bool chunked = g_str_equal(name, "transfer-encoding");
    if ((chunked || g_str_equal(name, "content-length")) &&
        !take_framing(head, chunked, value, error))
        return false;
    if (g_str_equal(name, "connection") || g_str_equal(name, "proxy-connection")) {
        head->closes |= lists(value, "close");
    } else if (g_str_equal(name, "upgrade")) {
        g_free(head->upgrade);
        head->upgrade = g_strdup(value);
    } else if (!g_strv_contains(dropped, name)) {
        g_string_append_printf(head->fields, "%s: %s\r\n", line, value);
    }
    return true;
}

static bool take_version(BnHttpHead *head, const char *word, GError **error)
{
    head->closes = head->is_1_0 = g_str_equal(word, "HTTP/1.0");
    return head->is_1_0 || g_str_equal(word, "HTTP/1.1") ||
           bn_fail(error, "only HTTP/1.0 and HTTP/1.1 are served");
}

static bool take_target(BnHttpHead *head, const char *target, GError **error)
{
    if (g_str_equal(head->method, "CONNECT"))
        return bn_endpoint_parse(target, strlen(target), &head->endpoint, error) &&
               (head->endpoint.port || bn_fail(error, "CONNECT needs HOST:PORT"));
    if (g_ascii_strncasecmp(target, SCHEME, strlen(SCHEME)) != 0)
        return bn_fail(error, "this proxy takes whole http:// URLs, and CONNECT for all else");

    const char *authority = target + strlen(SCHEME);
    const char *path = authority + strcspn(authority, "/?");
    if (!bn_endpoint_parse(authority, (size_t)(path - authority), &head->endpoint, error))
        return false;
    if (!head->endpoint.port)
        head->endpoint.port = PORT_HTTP;
    head->path = g_strconcat(*path == '/' ? "" : "/", path, NULL);
    return true;
}

static bool take_request_line(BnHttpHead *head, const char *line, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(line, " \t", 4);

    if (g_strv_length(words) != 3 || !*words[0] || words[0][strspn(words[0], TOKEN)])
        return bn_fail(error, "the first line is not METHOD TARGET VERSION");
    head->method = g_strdup(words[0]);
    return take_version(head, words[2], error) && take_target(head, words[1], error);
}

static bool take_status_line(BnHttpHead *head, const char *line, GError **error)
{
    g_auto(GStrv) words = g_strsplit(line, " ", 3);
    guint64 status;

    if (g_strv_length(words) < 2 ||
        !g_ascii_string_to_unsigned(words[1], 10, 100, 999, &status, NULL))
        return bn_fail(error, "the first line is not VERSION STATUS PHRASE");
    head->status = (unsigned)status;
    head->phrase = g_strdup(words[2] ? words[2] : "");
    return take_version(head, words[0], error);
}

static ssize_t parse_head(const char *data, size_t size, BnHttpHead *head,
                          bool (*take_first)(BnHttpHead *, const char *, GError **), GError **error)
{
    ssize_t length = measure(data, size, false, error);

    if (length <= 0)
        return length;

    g_autofree char *text = g_strndup(data, (size_t)length);
    char *rest = text;
    head->fields = g_string_new(NULL);
    const char *first = strtok_r(text, "\r\n", &rest);
    if (!take_first(head, first ? first : "", error))
        return -1;
    for (char *line; (line = strtok_r(NULL, "\r\n", &rest));)
        if (!take_field(head, line, error))
            return -1;
    return length;
}

ssize_t bn_http_parse_request(const char *data, size_t size, void *head, GError **error)
{
    return parse_head(data, size, head, take_request_line, error);
}

ssize_t bn_http_parse_response(const char *data, size_t size, void *head, GError **error)
{
    return parse_head(data, size, head, take_status_line, error);
}

ssize_t bn_http_parse_chunk_size(const char *data, size_t size, void *length, GError **error)
{
    ssize_t taken = measure(data, size, true, error);
    uint64_t number = 0;
    size_t digits = 0;

    if (taken <= 0)
        return taken;
    for (; digits < MAX_CHUNK_DIGITS && g_ascii_isxdigit(data[digits]); digits++)
        number = number * 16 + (uint64_t)g_ascii_xdigit_value(data[digits]);
    if (digits == 0 || !strchr("; \t\r\n", data[digits])) {
        bn_fail(error, "a chunk's size is no number");
        return -1;
    }
    *(uint64_t *)length = number;
    return taken;
}

ssize_t bn_http_parse_chunk_end(const char *data, size_t size, G_GNUC_UNUSED void *unused,
                                GError **error)
{
    if (size < 2)
        return 0;
    if (memcmp(data, "\r\n", 2) == 0)
        return 2;
    bn_fail(error, "a chunk is longer than its size");
    return -1;
}

ssize_t bn_http_parse_trailers(const char *data, size_t size, G_GNUC_UNUSED void *unused,
                               GError **error)
{
    return measure(data, size, false, error);
}

static GString *finish_head(GString *text, const char *upgrade, bool closes)
{
    if (upgrade)
        g_string_append_printf(text, "Upgrade: %s\r\nConnection: upgrade\r\n", upgrade);
    else if (closes)
        g_string_append(text, "Connection: close\r\n");
    return g_string_append(text, "\r\n");
}

GString *bn_http_write_request(const BnHttpHead *request, const char *proxy_fields)
{
    GString *text = g_string_new(NULL);
    BnEndpoint shortest = request->endpoint;

    if (shortest.port == PORT_HTTP)
        shortest.port = 0;
    g_autofree char *host = bn_endpoint_text(&shortest);
    g_string_printf(text, "%s %s%s%s HTTP/1.%d\r\nHost: %s\r\n%s%s", request->method,
                    proxy_fields ? SCHEME : "", proxy_fields ? host : "", request->path,
                    !request->is_1_0, host, request->fields->str, proxy_fields ? proxy_fields : "");
    return finish_head(text, request->upgrade, true);
}

GString *bn_http_write_response(const BnHttpHead *response, bool closes)
{
    GString *text = g_string_new(NULL);

    g_string_printf(text, "HTTP/1.1 %u %s\r\n%s", response->status, response->phrase,
                    response->fields->str);
    return finish_head(text, response->status == 101 ? response->upgrade : NULL, closes);
}

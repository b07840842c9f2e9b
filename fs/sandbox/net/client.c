#include "fs/sandbox/net/client.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/text.h"
#include "fs/sandbox/net/http.h"
#include "fs/sandbox/net/peer.h"
#include "fs/sandbox/net/socks.h"

enum {
    /* For a whole head, however it trickles; and between two requests. */
    MAX_HEAD_SECONDS = 10,
    SWITCHING_PROTOCOLS = 101,
    OK = 200,
    NO_CONTENT = 204,
    NOT_MODIFIED = 304,
    BAD_REQUEST = 400,
    FORBIDDEN = 403,
    REQUEST_TIMEOUT = 408,
    BAD_GATEWAY = 502,
    UNAVAILABLE = 503,
};

typedef struct {
    const BnDialer *dialer;
    int *outbound;
    BnPeer *peer;
    BnEndpoint endpoint; /* the last that it asked for */
} Client;

/* Many clients show only a failed CONNECT's first line, so the words stand there too. */
static char *error_response(unsigned status, const char *words)
{
    g_autofree char *escaped = bn_text_escape(words);
    g_autofree char *ascii = g_str_to_ascii(escaped, "C");
    g_autofree char *text = g_strconcat("beneath: ", ascii, NULL);

    return g_strdup_printf("HTTP/1.1 %u %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                           "Connection: close\r\n\r\n%s\n",
                           status, text, strlen(text) + 1, text);
}

void bn_client_turn_away(int fd, const char *why)
{
    g_autofree char *response = error_response(UNAVAILABLE, why);

    send(fd, response, strlen(response), MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(fd, SHUT_WR);
}

static void answer_error(const Client *client, unsigned status, const char *words)
{
    g_autofree char *response = error_response(status, words);

    bn_peer_send(client->peer, response, strlen(response));
}

static unsigned head_seconds(const Client *client)
{
    return MIN(client->dialer->timeout, MAX_HEAD_SECONDS);
}

static gint64 head_deadline(const Client *client)
{
    return g_get_monotonic_time() + (gint64)head_seconds(client) * G_USEC_PER_SEC;
}

/* As bn_peer_parse(), but every failure has its error and is recorded. */
static int read_request(const Client *client, BnParser parser, void *out, GError **error)
{
    int result = bn_peer_parse(client->peer, NULL, head_deadline(client), parser, out, error);

    if (result == -ETIME)
        bn_fail(error, "the header was not whole after %u s, the limit", head_seconds(client));
    else if (result < 0 && result != -EBADMSG)
        bn_fail(error, "the header was cut short");
    if (result < 0)
        bn_allow_list_refused(client->dialer->list, NULL, BN_REASON_PROXY, (*error)->message);
    return result;
}

static void tunnel(const Client *client, BnPeer *server, const void *consent, size_t size)
{
    g_atomic_int_inc(client->outbound);
    bn_peer_send(client->peer, consent, size);
    bn_peer_tunnel(client->peer, server, client->outbound);
}

static void serve_socks(Client *client)
{
    uint8_t reply[10] = {BN_SOCKS_VERSION, BN_SOCKS_NO_AUTHENTICATION, 0, BN_SOCKS_IPV4};
    g_autoptr(GError) error = NULL;

    if (read_request(client, bn_socks_parse_greeting, NULL, &error) < 0)
        reply[1] = BN_SOCKS_NO_METHOD;
    if (bn_peer_send(client->peer, reply, 2) < 0 || error)
        return;

    bool understood = read_request(client, bn_socks_parse_request, &client->endpoint, &error) == 0;
    int fd = understood ? bn_dial(client->dialer, &client->endpoint, NULL, &error) : -EBADMSG;
    if (fd >= 0) {
        g_autoptr(BnPeer) server = bn_peer_new(fd, 0);

        reply[1] = BN_SOCKS_GRANTED;
        tunnel(client, server, reply, sizeof reply);
        return;
    }
    reply[1] = !understood     ? BN_SOCKS_FAILED
               : fd == -EACCES ? BN_SOCKS_NOT_ALLOWED
                               : BN_SOCKS_UNREACHABLE;
    bn_peer_send(client->peer, reply, sizeof reply);
}

/* Extensions and trailers are dropped. */
static int copy_chunks(BnPeer *from, BnPeer *to, GError **error)
{
    uint64_t length = 1;
    int result = 0;

    while (length > 0 && result == 0) {
        char line[sizeof "ffffffffffffffff\r\n"];

        result = bn_peer_parse(from, to, BN_NO_DEADLINE, bn_http_parse_chunk_size, &length, error);
        if (result == 0)
            result = bn_peer_send(
                to, line, g_snprintf(line, sizeof line, "%" G_GINT64_MODIFIER "x\r\n", length));
        if (result == 0)
            result = bn_peer_copy(from, to, length);
        if (result == 0)
            result = bn_peer_parse(from, to, BN_NO_DEADLINE,
                                   length ? bn_http_parse_chunk_end : bn_http_parse_trailers, NULL,
                                   error);
        if (result == 0)
            result = bn_peer_send(to, "\r\n", 2);
    }
    return result;
}

static int copy_body(BnPeer *from, BnPeer *to, const BnHttpHead *head, GError **error)
{
    if (head->body == BN_BODY_CHUNKED)
        return copy_chunks(from, to, error);
    return bn_peer_copy(from, to, head->body == BN_BODY_COUNTED ? head->length : BN_UNTIL_END);
}

/* One plain request and its response, on a connection to the server that is made for it. */
typedef struct {
    const Client *client;
    BnPeer *server;
    const BnHttpHead *request;
    int uploaded; /* the upload's result; read once its thread is joined */
} Exchange;

/* In a thread of its own, since a server may answer before it has the whole body. */
static void *upload(void *data)
{
    Exchange *exchange = data;
    const Client *client = exchange->client;
    g_autoptr(GError) error = NULL;

    exchange->uploaded = copy_body(client->peer, exchange->server, exchange->request, &error);
    if (error)
        bn_allow_list_refused(client->dialer->list, NULL, BN_REASON_PROXY, error->message);
    if (exchange->uploaded < 0 && exchange->uploaded != -EPIPE)
        bn_peer_cut_off(exchange->server);
    return NULL;
}

/* Reads the response's head, and passes on the interim ones before it. */
static bool await_response(const Exchange *exchange, BnHttpHead *response)
{
    const Client *client = exchange->client;
    g_autoptr(GError) error = NULL;

    while (bn_peer_parse(exchange->server, client->peer, BN_NO_DEADLINE, bn_http_parse_response,
                         response, &error) == 0) {
        if (response->status == SWITCHING_PROTOCOLS && !exchange->request->upgrade)
            break;
        if (response->status >= OK || response->status == SWITCHING_PROTOCOLS)
            return true;

        g_autoptr(GString) interim = bn_http_write_response(response, false);
        if (bn_peer_send(client->peer, interim->str, interim->len) < 0)
            return false;
        bn_http_head_clear(response);
    }
    g_autofree char *host = bn_endpoint_text(&client->endpoint);
    g_autofree char *words = g_strdup_printf("%s gave no proper response%s%s", host,
                                             error ? ": " : "", error ? error->message : "");
    answer_error(client, BAD_GATEWAY, words);
    return false;
}

/* Returns whether the client's connection can take another request. */
static bool download(const Exchange *exchange)
{
    const Client *client = exchange->client;
    g_auto(BnHttpHead) response = {0};

    if (!await_response(exchange, &response))
        return false;

    bool has_body = !g_str_equal(exchange->request->method, "HEAD") &&
                    response.status != NO_CONTENT && response.status != NOT_MODIFIED;
    bool closes = exchange->request->closes || (has_body && response.body == BN_BODY_UNSTATED);
    g_autoptr(GString) head = bn_http_write_response(&response, closes);
    if (response.status == SWITCHING_PROTOCOLS) {
        tunnel(client, exchange->server, head->str, head->len);
        return false;
    }
    int result = bn_peer_send(client->peer, head->str, head->len);
    if (result == 0 && has_body)
        result = copy_body(exchange->server, client->peer, &response, NULL);
    if (result < 0)
        bn_peer_reset(client->peer);
    return result == 0 && !closes;
}

static bool forward(const Client *client, BnPeer *server, BnHttpHead *request,
                    const char *proxy_fields)
{
    Exchange exchange = {.client = client, .server = server, .request = request};
    bool has_body = request->body == BN_BODY_CHUNKED || request->length > 0;

    /* A tunnel to an upstream proxy itself would carry requests that nobody has judged. */
    if (proxy_fields || has_body)
        g_clear_pointer(&request->upgrade, g_free);

    g_autoptr(GString) head = bn_http_write_request(request, proxy_fields);
    bn_peer_send(server, head->str, head->len);
    GThread *uploader = has_body ? g_thread_try_new("upload", upload, &exchange, NULL) : NULL;
    if (has_body && !uploader) {
        answer_error(client, UNAVAILABLE, "the proxy cannot start a thread");
        return false;
    }
    bool reusable = download(&exchange);
    bn_peer_cut_off(server);
    if (uploader)
        g_thread_join(uploader);
    return reusable && exchange.uploaded == 0;
}

/* Returns whether the client's connection can take another request. */
static bool serve_http(Client *client)
{
    g_auto(BnHttpHead) request = {0};
    g_autoptr(GError) error = NULL;
    g_autofree char *proxy_fields = NULL;
    int result = read_request(client, bn_http_parse_request, &request, &error);

    if (result < 0) {
        answer_error(client, result == -ETIME ? REQUEST_TIMEOUT : BAD_REQUEST, error->message);
        return false;
    }
    client->endpoint = request.endpoint;
    int fd =
        bn_dial(client->dialer, &request.endpoint, request.path ? &proxy_fields : NULL, &error);
    if (fd < 0) {
        answer_error(client, fd == -EACCES ? FORBIDDEN : BAD_GATEWAY, error->message);
        return false;
    }

    g_autoptr(BnPeer) server = bn_peer_new(fd, 0);
    if (request.path)
        return forward(client, server, &request, proxy_fields);

    static const char consent[] = "HTTP/1.1 200 Connection established\r\n\r\n";
    tunnel(client, server, consent, strlen(consent));
    return false;
}

void bn_client_serve(int fd, const BnDialer *dialer, int *outbound)
{
    g_autoptr(BnPeer) peer = bn_peer_new(fd, dialer->timeout);
    Client client = {.dialer = dialer, .outbound = outbound, .peer = peer};
    int first = bn_peer_peek(peer, head_deadline(&client));

    if (first == BN_SOCKS_VERSION)
        serve_socks(&client);
    else
        while (first >= 0 && serve_http(&client))
            first = bn_peer_peek(peer, head_deadline(&client));

    if (bn_peer_stalled(peer)) {
        g_autofree char *detail =
            g_strdup_printf("the client read nothing for %u s, the proxy-timeout", dialer->timeout);

        bn_allow_list_refused(dialer->list, &client.endpoint, BN_REASON_PROXY, detail);
    } else if (first >= 0) {
        bn_peer_linger(peer);
    }
}

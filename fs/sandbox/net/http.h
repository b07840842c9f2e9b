/*
 * HTTP/1 messages, as a proxy reads them. Whatever two readers could take differently is refused,
 * and a head is written anew from what was understood, never passed on as it came.
 */
#pragma once

#include "fs/policy/endpoint.h"
#include "fs/sandbox/net/parser.h"

typedef enum {
    BN_BODY_UNSTATED, /* none in a request; in a response, all until the connection ends */
    BN_BODY_COUNTED,
    BN_BODY_CHUNKED,
} BnBodyKind;

/* All zero before it is parsed. */
typedef struct {
    /* Of a request. */
    char *method;
    BnEndpoint endpoint;
    char *path; /* NULL for CONNECT */

    /* Of a response. */
    unsigned status;
    char *phrase;

    bool is_1_0;
    bool closes;
    GString *fields; /* whole lines, less Host and those for one hop */
    char *upgrade;   /* or NULL */
    BnBodyKind body;
    uint64_t length;
} BnHttpHead;

void bn_http_head_clear(BnHttpHead *head);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnHttpHead, bn_http_head_clear)

/* BnParsers that set a BnHttpHead. */
ssize_t bn_http_parse_request(const char *data, size_t size, void *head, GError **error);
ssize_t bn_http_parse_response(const char *data, size_t size, void *head, GError **error);

/* BnParsers for a chunked body. The first sets a uint64_t, and the others nothing. */
ssize_t bn_http_parse_chunk_size(const char *data, size_t size, void *length, GError **error);
ssize_t bn_http_parse_chunk_end(const char *data, size_t size, void *unused, GError **error);
ssize_t bn_http_parse_trailers(const char *data, size_t size, void *unused, GError **error);

/*
 * The head to send on, which asks that the connection end after the response. `proxy_fields` is
 * NULL for the host itself, and else the lines for an upstream proxy.
 */
GString *bn_http_write_request(const BnHttpHead *request, const char *proxy_fields);
GString *bn_http_write_response(const BnHttpHead *response, bool closes);

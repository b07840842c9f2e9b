#include "fs/sandbox/net/upstream.h"

#include <string.h>

#include "fs/base/error.h"

#define DIRECT "direct://"

enum {
    DEFAULT_HTTP_PORT = 80,
    DEFAULT_SOCKS_PORT = 1080,
};

struct BnUpstream {
    GUri *plain; /* each may be NULL */
    GUri *tunnels;
    GProxyResolver *exceptions; /* NULL if there is no proxy */
};

/* As for curl, lower case comes first. */
static const char *variable(const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    const char *value = g_getenv(name);

    if (!value || !*value)
        value = g_getenv(upper);
    return value && *value ? value : NULL;
}

/* GIO's name for the protocol, or NULL. */
static const char *protocol_of(const char *scheme)
{
    static const char *const protocols[][2] = {
        {"http", "http"},      {"socks", "socks5"},   {"socks5", "socks5"},
        {"socks5h", "socks5"}, {"socks4", "socks4a"}, {"socks4a", "socks4a"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++)
        if (g_str_equal(protocols[i][0], scheme))
            return protocols[i][1];
    return NULL;
}

/* The value may hold a password, so no message shows it. */
static bool read_proxy(const char *name, GUri **out, GError **error)
{
    const char *chosen = variable(name) ? name : "all_proxy";
    const char *value = variable(chosen);

    if (!value)
        return true;

    g_autofree char *text = g_strconcat(strstr(value, "://") ? "" : "http://", value, NULL);
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_HAS_PASSWORD, NULL);
    const char *protocol = uri ? protocol_of(g_uri_get_scheme(uri)) : NULL;
    if (!protocol || !g_uri_get_host(uri) || !*g_uri_get_host(uri))
        return bn_fail(error,
                       "the variable %s names no proxy that can be used. Give http://HOST:PORT or "
                       "socks5://HOST:PORT, or unset it.",
                       chosen);

    int port = g_uri_get_port(uri);
    if (port < 0)
        port = g_str_equal(protocol, "http") ? DEFAULT_HTTP_PORT : DEFAULT_SOCKS_PORT;
    *out = g_uri_build_with_user(G_URI_FLAGS_HAS_PASSWORD, protocol, g_uri_get_user(uri),
                                 g_uri_get_password(uri), NULL, g_uri_get_host(uri), port, "", NULL,
                                 NULL);
    return true;
}

BnUpstream *bn_upstream_new(GError **error)
{
    const char *exceptions = variable("no_proxy");
    g_auto(GStrv) words = g_strsplit_set(exceptions ? exceptions : "", ", \t", -1);
    g_autoptr(GPtrArray) ignored = g_ptr_array_new_null_terminated(1, NULL, true);
    BnUpstream *upstream = g_new0(BnUpstream, 1);

    if (g_strv_contains((const char *const *)words, "*"))
        return upstream;
    if (!read_proxy("http_proxy", &upstream->plain, error) ||
        !read_proxy("https_proxy", &upstream->tunnels, error)) {
        g_clear_pointer(&upstream->plain, g_uri_unref);
        g_free(upstream);
        return NULL;
    }
    for (char **word = words; *word; word++)
        if (**word)
            g_ptr_array_add(ignored, *word);
    /* The resolver is asked only whether a host is an exception. */
    if (upstream->plain || upstream->tunnels)
        upstream->exceptions = g_simple_proxy_resolver_new("http://any", (char **)ignored->pdata);
    return upstream;
}

GUri *bn_upstream_choose(const BnUpstream *upstream, const BnEndpoint *endpoint, bool plain)
{
    GUri *proxy = plain ? upstream->plain : upstream->tunnels;

    if (!proxy)
        return NULL;

    g_autofree char *text = bn_endpoint_text(endpoint);
    g_autofree char *uri = g_strconcat("none://", text, NULL);
    g_auto(GStrv) ways = g_proxy_resolver_lookup(upstream->exceptions, uri, NULL, NULL);
    return ways && g_str_equal(ways[0], DIRECT) ? NULL : proxy;
}

bool bn_upstream_is_http(GUri *proxy)
{
    return g_str_equal(g_uri_get_scheme(proxy), "http");
}

static const char *password_of(GUri *proxy)
{
    const char *password = g_uri_get_password(proxy);

    return password || !g_uri_get_user(proxy) ? password : "";
}

char *bn_upstream_fields(GUri *proxy)
{
    if (!g_uri_get_user(proxy))
        return g_strdup("");

    g_autofree char *pair = g_strconcat(g_uri_get_user(proxy), ":", password_of(proxy), NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    return g_strdup_printf("Proxy-Authorization: Basic %s\r\n", encoded);
}

bool bn_upstream_tunnel(GUri *proxy, GSocket *socket, const BnEndpoint *endpoint, GError **error)
{
    const char *protocol = g_uri_get_scheme(proxy);
    g_autoptr(GSocketAddress) remote = g_socket_get_remote_address(socket, error);
    if (!remote)
        return false;

    /* GIO writes the host into CONNECT as it is given. */
    BnEndpoint bare = *endpoint;
    bare.port = 0;
    g_autofree char *host =
        bn_upstream_is_http(proxy) ? bn_endpoint_text(&bare) : g_strdup(endpoint->host);
    g_autoptr(GSocketAddress) address = g_proxy_address_new(
        g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(remote)), g_uri_get_port(proxy),
        protocol, host, endpoint->port, g_uri_get_user(proxy), password_of(proxy));
    g_autoptr(GProxy) speaker = g_proxy_get_default_for_protocol(protocol);
    g_autoptr(GSocketConnection) connection = g_socket_connection_factory_create_connection(socket);
    g_autoptr(GIOStream) tunnel =
        g_proxy_connect(speaker, G_IO_STREAM(connection), G_PROXY_ADDRESS(address), NULL, error);
    return tunnel != NULL;
}

#include "fs/sandbox/signpost.h"

#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/sandbox/protocol.h"

#define LOCAL_HOSTS "localhost,.localhost,127.0.0.1,::1"

enum {
    MAX_SSH_CONFIG = 1 << 20
};

extern const char bn_fetch_script[];

static void set(GStrv *environment, const char *name, const char *value)
{
    *environment = g_environ_setenv(*environment, name, value, true);
}

static void add_text(BnMap *map, const char *path, char *text)
{
    const BnPlace *cover = bn_map_find(map, path);
    BnPlace *place = bn_map_add(map, BN_PLACE_TEXT, path);

    place->cover = cover;
    place->is_file = true;
    place->text = text;
}

static void set_proxy_variables(GStrv *environment, const char *url)
{
    /* all_proxy is no SOCKS URL, since Python's libraries would want a further package for it. */
    static const char *const usual[] = {"http_proxy",  "HTTP_PROXY", "https_proxy",
                                        "HTTPS_PROXY", "all_proxy",  "ALL_PROXY"};
    /* These tools ignore the above, or may have the user's own proxy in a file that is shown. */
    static const char *const special[] = {"CARGO_HTTP_PROXY", "YARN_HTTP_PROXY",
                                          "YARN_HTTPS_PROXY"};
    /* These would come first. */
    static const char *const overriding[] = {"npm_config_proxy", "npm_config_https_proxy",
                                             "npm_config_noproxy", "PIP_PROXY"};

    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        set(environment, usual[i], url);
    for (size_t i = 0; i < G_N_ELEMENTS(special); i++)
        set(environment, special[i], url);
    for (size_t i = 0; i < G_N_ELEMENTS(overriding); i++) {
        g_autofree char *upper = g_ascii_strup(overriding[i], -1);

        *environment = g_environ_unsetenv(g_environ_unsetenv(*environment, upper), overriding[i]);
    }
    set(environment, "no_proxy", LOCAL_HOSTS);
    set(environment, "NO_PROXY", LOCAL_HOSTS);
}

/* A sandbox within ours has a /dev of its own, and Node.js dies of a script that is missing. */
static void lead_node(BnMap *map, GStrv *environment)
{
    static const char *const dirs[] = {"/var/tmp", "/tmp"};

    set(environment, "NODE_USE_ENV_PROXY", "1");
    for (size_t i = 0; i < G_N_ELEMENTS(dirs); i++) {
        g_autofree char *path = bn_path_join(dirs[i], ".beneath-fetch.cjs");
        const BnPlace *place = bn_map_find(map, path);

        if (!place || place->kind != BN_PLACE_SCRATCH)
            continue;

        const char *given = g_environ_getenv(*environment, "NODE_OPTIONS");
        g_autofree char *options = g_strdup_printf("--require=%s %s", path, given ? given : "");
        add_text(map, path, g_strdup(bn_fetch_script));
        set(environment, "NODE_OPTIONS", g_strchomp(options));
        return;
    }
}

/* The system's file serves ssh however it is called, and leaves the user's own settings first. */
static void lead_ssh(uint16_t port, BnMap *map, GStrv *environment)
{
    g_autofree char *command = g_strdup_printf(BN_INIT_PATH " " BN_INIT_TUNNEL " %u %%h %%p", port);
    g_autofree char *path = bn_map_resolve_trusted(map, "/etc/ssh/ssh_config");
    const BnPlace *place = path ? bn_map_find(map, path) : NULL;
    g_autoptr(GBytes) content = NULL;
    struct stat st;

    if (place && (place->kind == BN_PLACE_READ_ONLY || place->kind == BN_PLACE_PUBLIC) &&
        bn_host_stat(path, false, &st) == 0 && S_ISREG(st.st_mode) && (st.st_mode & S_IROTH) &&
        bn_host_read(path, MAX_SSH_CONFIG, &content) == 0) {
        add_text(map, path,
                 g_strdup_printf("Host * !localhost !127.* !::1\n    ProxyCommand %s\nHost *\n%s",
                                 command,
                                 st.st_size ? (char *)g_bytes_get_data(content, NULL) : ""));
        return;
    }
    g_autofree char *for_git = g_strdup_printf("ssh -o 'ProxyCommand %s'", command);
    *environment = g_environ_setenv(*environment, "GIT_SSH_COMMAND", for_git, false);
}

void bn_signpost_proxy(uint16_t port, BnMap *map, GStrv *environment)
{
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%u", port);

    set_proxy_variables(environment, url);
    lead_node(map, environment);
    lead_ssh(port, map, environment);
}

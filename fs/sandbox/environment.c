#include "fs/sandbox/environment.h"

#include "fs/base/error.h"
#include "fs/host/host.h"

const char *const bn_temporary_variables[] = {"TMPDIR", "TMP", "TEMP", NULL};

/* What --clear-env leaves: enough to find programs, the home and the terminal. */
static const char *const basics[] = {"HOME", "LANG", "LOGNAME", "PATH", "TERM", "USER", NULL};

/* These lead to a socket or a process of the host without spelling out a socket's path. */
static const char *const host_services[] = {
    "GPG_AGENT_INFO", "GPG_TTY",   "SESSION_MANAGER", "SSH_AGENT_PID",   "SSH_TTY", "STY",
    "TMUX",           "TMUX_PANE", "XAUTHORITY",      "WAYLAND_DISPLAY", NULL,
};

static bool is_exposed(const BnMap *map, const char *path)
{
    g_autofree char *canonical = NULL;

    return bn_host_resolve(path, &canonical) == 0 && bn_place_is_bound(bn_map_find(map, canonical));
}

static bool is_hidden_socket(const BnMap *map, const char *name, const char *value)
{
    static const char *const schemes[] = {"unix://", "unix:path=", "unix:"};
    struct stat st;

    if (g_str_equal(name, "DISPLAY"))
        return *value == ':' && !is_exposed(map, "/tmp/.X11-unix");
    if (g_str_equal(name, "SSH_AUTH_SOCK"))
        return !is_exposed(map, value);
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++) {
        if (g_str_has_prefix(value, schemes[i])) {
            const char *address = value + strlen(schemes[i]);
            g_autofree char *path = g_strndup(address, strcspn(address, ",;"));
            return !is_exposed(map, path);
        }
    }
    return *value == '/' && bn_host_stat(value, true, &st) == 0 && S_ISSOCK(st.st_mode) &&
           !is_exposed(map, value);
}

static bool passes(const BnSettings *settings, const BnMap *map, const char *name,
                   const char *value)
{
    if (settings->clear_env)
        return g_strv_contains(basics, name) ||
               (settings->ssh_agent && g_str_equal(name, "SSH_AUTH_SOCK"));
    return !g_strv_contains(host_services, name) && !is_hidden_socket(map, name, value);
}

static bool takes_temporary_files(const BnMap *map, const char *path)
{
    g_autofree char *canonical = NULL;

    if (bn_host_resolve(path, &canonical) < 0)
        return false;
    const BnPlace *place = bn_map_find(map, canonical);
    return place && (place->kind == BN_PLACE_WORKSPACE || place->kind == BN_PLACE_WRITABLE ||
                     (place->kind == BN_PLACE_SCRATCH && g_str_equal(place->path, canonical)));
}

static GStrv settle_tmpdir(GStrv variables, const BnMap *map, bool quiet)
{
    for (const char *const *name = bn_temporary_variables; *name; name++) {
        const char *given = g_environ_getenv(variables, *name);

        /* The other two may mean something else. */
        if (given && (*given == '/' || name == bn_temporary_variables) &&
            !takes_temporary_files(map, given))
            variables = g_environ_unsetenv(variables, *name);
    }
    if (takes_temporary_files(map, "/tmp"))
        return variables;
    variables = g_environ_setenv(variables, "TMPDIR", "/var/tmp", false);
    if (!quiet)
        bn_say("/tmp is not writable in this sandbox, since it is exposed or is the workspace's "
               "parent; TMPDIR is %s",
               g_environ_getenv(variables, "TMPDIR"));
    return variables;
}

/* NAME=VALUE sets a variable; NAME lets ours through. */
static GStrv apply_setting(GStrv variables, const char *setting)
{
    const char *equals = strchr(setting, '=');
    g_autofree char *name = g_strndup(setting, strcspn(setting, "="));
    const char *value = equals ? equals + 1 : g_getenv(name);

    return value ? g_environ_setenv(variables, name, value, true) : variables;
}

GStrv bn_sandbox_environment(const BnWorkspace *workspace, const char *directory,
                             const BnSettings *settings, const BnMap *map)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();

    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));

        if (equals && passes(settings, map, name, equals + 1))
            g_strv_builder_add(kept, *entry);
    }
    GStrv variables = settle_tmpdir(g_strv_builder_end(kept), map, settings->quiet);
    variables = g_environ_setenv(variables, "PWD", directory, true);
    variables = g_environ_setenv(variables, "BENEATH_WORKSPACE", workspace->path, true);
    variables = settings->draft
                    ? g_environ_setenv(variables, "BENEATH_DRAFT", settings->draft, true)
                    : g_environ_unsetenv(variables, "BENEATH_DRAFT");
    for (guint i = 0; i < settings->env->len; i++)
        variables = apply_setting(variables, settings->env->pdata[i]);
    return variables;
}

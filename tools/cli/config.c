#include "tools/cli/config.h"

#include <errno.h>
#include <string.h>

#include "fs/host/host.h"
#include "fs/policy/ini.h"
#include "fs/policy/value.h"

/* Only what is surely absent is passed over: a dangling link or a closed door may hide rules. */
static bool is_absent(const char *path)
{
    struct stat info;
    int result = bn_host_stat(path, false, &info);

    return result == -ENOENT || result == -ENOTDIR;
}

static char *find_file(void)
{
    static const char system[] = BN_SYSCONFDIR "/beneath/mount.conf";
    g_autofree char *user = bn_settings_user_path();

    if (!is_absent(user))
        return g_steal_pointer(&user);
    return is_absent(system) ? NULL : g_strdup(system);
}

static bool read_file(const char *path, GBytes **content, GError **error)
{
    int result = bn_host_read(path, BN_INI_MAX_BYTES, content);

    if (result == -EFBIG)
        return bn_fail(error, "%s is over %zu bytes, the limit for settings", path,
                       BN_INI_MAX_BYTES);
    return result >= 0 || bn_fail_errno(error, result, "cannot read the settings in %s", path);
}

static const BnRule *find_prefix(const BnRules *rules, const char *text)
{
    for (unsigned i = 0;; i++) {
        const BnRule *rule = bn_rules_at(rules, i);

        if (!rule || g_str_has_prefix(rule->pattern, text))
            return rule;
    }
}

/*
 * --hide "$PWD/.env" would hide nothing, and say nothing, since a pattern's leading slash is the
 * workspace's root. A workspace /src that has a directory src of its own is another matter.
 */
static bool refuse_host_paths(const BnSettings *settings, const char *workspace, GError **error)
{
    const BnRules *lists[] = {settings->hide, settings->deny, settings->protect,
                              settings->protect_untracked};
    g_autofree char *prefix = g_strconcat(workspace, "/", NULL);
    g_autofree char *meant = g_strconcat(workspace, workspace, NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const BnRule *rule = find_prefix(lists[i], prefix);

        if (rule && is_absent(meant))
            return (rule->origin[0] == '-' ? bn_fail_usage : bn_fail)(
                error,
                "%s: %s looks like a host path, but a pattern starts at the workspace; "
                "write %s (or .%s, if that is what you mean)",
                rule->origin, rule->pattern, rule->pattern + strlen(workspace), rule->pattern);
    }
    return true;
}

static bool check_patterns(const BnCommandLine *line, const BnSettings *settings, GError **error)
{
    const char *named =
        line->verb->takes & BN_TAKES_MOUNT ? line->arguments->pdata[0] : line->workspace;
    g_autofree char *given = g_canonicalize_filename(named ? named : ".", NULL);
    g_autofree char *real = NULL;

    return refuse_host_paths(settings, given, error) &&
           (bn_host_resolve(given, &real) < 0 || refuse_host_paths(settings, real, error));
}

BnSettings *bn_config_load(const BnCommandLine *line, GError **error)
{
    g_autofree char *cwd = g_get_current_dir();
    g_autofree char *path = line->config ? bn_value_path(line->config, cwd, error) : find_file();
    g_autoptr(GBytes) content = NULL;

    if (path ? !read_file(path, &content, error) : line->config != NULL)
        return NULL;

    BnSources sources = {
        .config_path = path,
        .config = content,
        .profile = line->profile,
        .flags = (const BnFlag *)line->flags->data,
        .n_flags = line->flags->len,
        .cwd = cwd,
        .auto_opens = line->verb->takes & BN_TAKES_RUN ? BN_OPENS_CACHED : BN_OPENS_CHECKED,
    };
    g_autoptr(BnSettings) settings = bn_settings_load(&sources, error);
    return settings && check_patterns(line, settings, error) ? g_steal_pointer(&settings) : NULL;
}

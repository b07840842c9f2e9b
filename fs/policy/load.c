#include "fs/policy/load.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/text.h"
#include "fs/policy/builder.h"
#include "fs/policy/ini.h"
#include "fs/policy/value.h"

#define FORMAT_VERSION "1"
#define PROFILE "profile "
#define HOSTS "hosts "

typedef struct {
    GPtrArray *lines; /* BnIniLine */
    char *base;
} Layer;

static void layer_clear(Layer *layer)
{
    g_clear_pointer(&layer->lines, g_ptr_array_unref);
    g_free(layer->base);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layer, layer_clear)

static const char *profile_of(const BnIniLine *line)
{
    return g_str_has_prefix(line->section, PROFILE) ? line->section + strlen(PROFILE) : NULL;
}

static const char *set_of(const BnIniLine *line)
{
    return g_str_has_prefix(line->section, HOSTS) ? line->section + strlen(HOSTS) : NULL;
}

static bool is_for_checker(const BnIniLine *line)
{
    return strcmp(line->section, "check") == 0 || g_str_has_prefix(line->section, "check ");
}

static bool is_version(const BnIniLine *line)
{
    return line->key && g_ascii_strcasecmp(line->key, "version") == 0;
}

static const BnKey *key_of(const BnIniLine *line)
{
    g_autofree char *name = g_strdelimit(g_ascii_strdown(line->key, -1), "_", '-');

    return bn_key_find(name);
}

static bool fail_unknown(GError **error, const char *what, const char *typed,
                         const char *const *known)
{
    g_autofree char *lower = g_ascii_strdown(typed, (gssize)strnlen(typed, 80));
    const char *nearest = bn_text_nearest(lower, known);

    if (nearest)
        return bn_fail(error, "unknown %s \"%.80s\"; did you mean \"%s\"?", what, typed, nearest);
    return bn_fail(error, "unknown %s \"%.80s\"; see beneath-mount.conf(5)", what, typed);
}

static bool check_section(const BnIniLine *line, GError **error)
{
    static const char *const sections[] = {"rules",   "view",   "mount", "run", "draft",
                                           "history", "export", "check", NULL};

    if (strcmp(line->section, "profile") == 0)
        return bn_fail(error, "a profile needs a name: [profile NAME]");
    if (strcmp(line->section, "hosts") == 0)
        return bn_fail(error, "a set of hosts needs a name: [hosts NAME]");
    return profile_of(line) || set_of(line) || is_for_checker(line) ||
           g_strv_contains(sections, line->section) ||
           fail_unknown(error, "section", line->section, sections);
}

static bool check_key(const BnIniLine *line, const BnKey *key, GError **error)
{
    if (!key) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, true);

        for (key = bn_keys; key->name; key++)
            if (key->section)
                g_ptr_array_add(names, (char *)key->name);
        return fail_unknown(error, "key", line->key, (const char *const *)names->pdata);
    }
    if (!key->section)
        return bn_fail(error, "%s is no key; give --%s on the command line", key->name, key->name);
    if (set_of(line))
        return key->type == BN_KEY_HOSTS || bn_fail(error, "a set holds only allow-host");
    if (*line->section && !profile_of(line) && strcmp(line->section, key->section) != 0)
        return bn_fail(error, "%s belongs in [%s], not [%s]", key->name, key->section,
                       line->section);
    if (line->unclear && key->type == BN_KEY_PATTERNS)
        return bn_fail(error, "it is unclear where this pattern ends; put it in straight quotes, "
                              "and give each pattern a line of its own");
    return true;
}

/* `seen` maps each single-valued key, by profile, to where it was set. */
static bool check_line(const BnIniLine *line, GHashTable *seen, GError **error)
{
    if (!line->key)
        return check_section(line, error);
    if (is_for_checker(line))
        return !line->removes || bn_fail(error, "[check] has no -=; see corpus.remove");
    if (is_version(line))
        return !*line->section || bn_fail(error, "version belongs above the first section");

    const BnKey *key = key_of(line);
    if (!check_key(line, key, error))
        return false;
    if (bn_key_is_list(key))
        return true;

    g_autofree char *id = g_strjoin(" ", key->name, profile_of(line), NULL);
    const char *earlier = g_hash_table_lookup(seen, id);
    if (earlier)
        return bn_fail(error, "%s is already set at %s; keep one of them", key->name, earlier);
    g_hash_table_insert(seen, g_steal_pointer(&id), line->origin);
    return true;
}

/* First, since another version's keys would only give misleading errors. */
static bool check_version(const Layer *layer, GError **error)
{
    for (unsigned i = 0; i < layer->lines->len; i++) {
        const BnIniLine *line = layer->lines->pdata[i];

        if (is_version(line) && !*line->section && strcmp(line->value, FORMAT_VERSION) != 0)
            return bn_fail(error,
                           "%s: this file is of version \"%.80s\", and this beneath reads "
                           "version " FORMAT_VERSION "; upgrade beneath",
                           line->origin, line->value);
    }
    return true;
}

static bool layer_parse(Layer *layer, const char *name, const char *text, size_t size,
                        GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    layer->base = *name == '/' ? g_path_get_dirname(name) : g_strdup("/");
    layer->lines = bn_ini_parse(name, text, size, error);
    if (!layer->lines || !check_version(layer, error))
        return false;

    for (unsigned i = 0; i < layer->lines->len; i++) {
        const BnIniLine *line = layer->lines->pdata[i];

        if (!check_line(line, seen, error)) {
            g_prefix_error(error, "%s: ", line->origin);
            return false;
        }
    }
    return true;
}

static bool assign_line(BnBuilder *builder, const Layer *layer, const BnIniLine *line, bool removes,
                        GError **error)
{
    BnAssignment assignment = {key_of(line), line->value, line->origin, layer->base, removes};

    if (bn_builder_assign(builder, &assignment, error))
        return true;
    g_prefix_error(error, "%s: %s: ", line->origin, assignment.key->name);
    return false;
}

static bool assign_to_set(BnBuilder *builder, const BnIniLine *line, GError **error)
{
    BnAssignment assignment = {line->key ? key_of(line) : NULL, line->value, line->origin, NULL,
                               line->removes};

    if (bn_builder_assign_to_set(builder, set_of(line), line->key ? &assignment : NULL, error))
        return true;
    g_prefix_error(error, "%s: ", line->origin);
    return false;
}

/* Applies the lines of one profile, or with NULL those outside any. */
static bool apply_layer(BnBuilder *builder, const Layer *layer, const char *profile, GError **error)
{
    for (unsigned i = 0; i < layer->lines->len; i++) {
        const BnIniLine *line = layer->lines->pdata[i];

        if (set_of(line) && !profile && !assign_to_set(builder, line, error))
            return false;
        if (!line->key || set_of(line) || g_strcmp0(profile_of(line), profile) != 0)
            continue;
        if (is_for_checker(line)) {
            g_autofree char *key = g_ascii_strdown(line->key, -1);

            bn_builder_add_check_line(
                builder, &(BnSettingLine){line->section, key, line->value, line->origin});
        } else if (!is_version(line) && !assign_line(builder, layer, line, line->removes, error)) {
            return false;
        }
    }
    return true;
}

/* So that a bad value shows when it is written, not on the day that its profile is used. */
static bool try_profiles(const Layer *layer, GError **error)
{
    g_autoptr(BnBuilder) scratch = bn_builder_new();

    for (unsigned i = 0; i < layer->lines->len; i++) {
        const BnIniLine *line = layer->lines->pdata[i];

        if (line->key && profile_of(line) && !assign_line(scratch, layer, line, false, error))
            return false;
    }
    return true;
}

static GStrv list_profiles(const Layer *built_in, const Layer *file)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (const Layer *const *layer = (const Layer *[]){built_in, file, NULL}; *layer; layer++) {
        for (unsigned i = 0; i < (*layer)->lines->len; i++) {
            const BnIniLine *line = (*layer)->lines->pdata[i];

            if (!line->key && profile_of(line))
                g_strv_builder_add(names, profile_of(line));
        }
    }
    return g_strv_builder_end(names);
}

static bool apply_profile(BnBuilder *builder, const Layer *built_in, const Layer *file,
                          const char *profile, GError **error)
{
    g_auto(GStrv) names = list_profiles(built_in, file);

    if (!g_strv_contains((const char *const *)names, profile)) {
        g_autoptr(GError) unknown = NULL;

        fail_unknown(&unknown, "profile", profile, (const char *const *)names);
        return bn_fail_usage(error, "%s", unknown->message);
    }
    return apply_layer(builder, built_in, profile, error) &&
           apply_layer(builder, file, profile, error);
}

static bool apply_flags(BnBuilder *builder, const BnSources *sources, GError **error)
{
    for (size_t i = 0; i < sources->n_flags; i++) {
        const BnFlag *flag = &sources->flags[i];
        g_autofree char *origin = g_strconcat("--", flag->key->name, NULL);
        BnAssignment assignment = {flag->key, flag->value, origin, sources->cwd, false};
        g_autoptr(GError) cause = NULL;

        /* Most likely an unset variable: --draft "$name" must not write to the workspace. */
        if (!*flag->value)
            return bn_fail_usage(error, "%s: the value is empty", origin);
        if (!bn_builder_assign(builder, &assignment, &cause))
            return bn_fail_usage(error, "%s: %s", origin, cause->message);
    }
    return true;
}

BnSettings *bn_settings_load(const BnSources *sources, GError **error)
{
    g_autoptr(BnBuilder) builder = bn_builder_new();
    g_auto(Layer) built_in = {0};
    g_auto(Layer) file = {0};
    size_t size = 0;
    const char *text = sources->config ? g_bytes_get_data(sources->config, &size) : NULL;

    if (!layer_parse(&built_in, "built-in mount.conf", bn_default_settings,
                     strlen(bn_default_settings), error) ||
        !layer_parse(&file, sources->config_path ? sources->config_path : "", text, size, error) ||
        !apply_layer(builder, &built_in, NULL, error) ||
        !apply_layer(builder, &file, NULL, error) || !try_profiles(&file, error))
        return NULL;
    if (sources->profile && !apply_profile(builder, &built_in, &file, sources->profile, error))
        return NULL;
    if (!apply_flags(builder, sources, error))
        return NULL;

    BnSettings *settings = bn_builder_finish(builder, sources->auto_opens, error);
    if (!settings)
        return NULL;
    settings->config_path = g_strdup(sources->config_path);
    settings->profile = g_strdup(sources->profile);
    settings->profiles = list_profiles(&built_in, &file);
    return settings;
}

char *bn_settings_user_path(void)
{
    return bn_value_path("$XDG_CONFIG_HOME/beneath/mount.conf", "/", NULL);
}

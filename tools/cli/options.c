#include "tools/cli/options.h"

#include <string.h>

#include "fs/base/text.h"

bool bn_verb_takes_settings(const BnVerb *verb)
{
    return verb->takes & (BN_TAKES_CONFIG | BN_TAKES_RULES | BN_TAKES_DRAFT | BN_TAKES_SEEDS |
                          BN_TAKES_MOUNT | BN_TAKES_RUN);
}

static unsigned groups_of(BnTakes takes)
{
    return (takes & BN_TAKES_RULES ? BN_GROUP_RULES : 0) |
           (takes & BN_TAKES_DRAFT ? BN_GROUP_DRAFT : 0) |
           (takes & BN_TAKES_SEEDS ? BN_GROUP_SEEDS : 0) |
           (takes & BN_TAKES_HOSTS ? BN_GROUP_HOSTS : 0) |
           (takes & BN_TAKES_MOUNT ? BN_GROUP_MOUNT : 0) |
           (takes & BN_TAKES_RUN ? BN_GROUP_RUN : 0);
}

const BnOption *bn_command_line_find(const BnCommandLine *line, const char *name, char letter)
{
    for (unsigned i = 0; i < line->options->len; i++) {
        const BnOption *option = &g_array_index(line->options, BnOption, i);

        if (name ? strcmp(option->name, name) == 0 : option->short_name == letter)
            return option;
    }
    return NULL;
}

static void add_option(BnCommandLine *line, const char *prefix, const char *name, BnOption option)
{
    option.name = g_strconcat(prefix, name, NULL);
    if (bn_command_line_find(line, option.name, 0))
        g_free(option.name);
    else
        g_array_append_val(line->options, option);
}

static void add_entry(BnCommandLine *line, GOptionEntry entry)
{
    BnOption option = {.short_name = entry.short_name, .entry = entry};

    if (entry.arg != G_OPTION_ARG_NONE)
        option.argument = entry.arg_description ? entry.arg_description : "VALUE";
    if (!(entry.flags & G_OPTION_FLAG_HIDDEN))
        option.help = entry.description;
    add_option(line, "", entry.long_name, option);
}

static void add_key(BnCommandLine *line, const BnKey *key)
{
    BnOption option = {.argument = key->argument, .key = key, .implied = "yes"};

    option.help = key->on_by_default ? NULL : key->help;
    add_option(line, "", key->name, option);

    /* Whatever the file can turn on, a flag can turn off. */
    if (key->type == BN_KEY_SWITCH && key->section) {
        option.help = key->on_by_default ? key->help : NULL;
        option.implied = "no";
        add_option(line, "no-", key->name, option);
    }
}

static void option_clear(void *data)
{
    g_free(((BnOption *)data)->name);
}

BnCommandLine *bn_command_line_new(const BnVerb *verb)
{
    BnCommandLine *line = g_new0(BnCommandLine, 1);

    line->verb = verb;
    line->options = g_array_new(false, false, sizeof(BnOption));
    g_array_set_clear_func(line->options, option_clear);
    line->flags = g_array_new(false, false, sizeof(BnFlag));
    line->arguments = g_ptr_array_new_null_terminated(1, NULL, true);

    for (const GOptionEntry *entry = verb->options; entry && entry->long_name; entry++)
        add_entry(line, *entry);
    if (verb->takes & BN_TAKES_WORKSPACE)
        add_entry(line, (GOptionEntry){"workspace", 'C', 0, G_OPTION_ARG_FILENAME, &line->workspace,
                                       "The workspace, if not the current directory", "DIR"});
    if (verb->takes & BN_TAKES_JSON)
        add_entry(line, (GOptionEntry){"json", 0, 0, G_OPTION_ARG_NONE, &line->json,
                                       "Print JSON, for programs", NULL});
    for (const BnKey *key = bn_keys; key->name; key++)
        if (key->groups & groups_of(verb->takes))
            add_key(line, key);
    if (bn_verb_takes_settings(verb)) {
        add_entry(line, (GOptionEntry){"config", 0, 0, G_OPTION_ARG_FILENAME, &line->config,
                                       "Read this file, not your mount.conf", "FILE"});
        add_entry(line, (GOptionEntry){"profile", 0, 0, G_OPTION_ARG_STRING, &line->profile,
                                       "Apply [profile NAME] of mount.conf", "NAME"});
    }
    add_entry(line, (GOptionEntry){"help", 'h', 0, G_OPTION_ARG_NONE, &line->help,
                                   "Print this help", NULL});
    return line;
}

void bn_command_line_free(BnCommandLine *line)
{
    g_array_unref(line->options);
    g_array_unref(line->flags);
    g_ptr_array_unref(line->arguments);
    g_free(line->config);
    g_free(line->profile);
    g_free(line->workspace);
    g_free(line);
}

static void append_string(char ***strings, const char *value)
{
    size_t count = *strings ? g_strv_length(*strings) : 0;

    *strings = g_renew(char *, *strings, count + 2);
    (*strings)[count] = g_strdup(value);
    (*strings)[count + 1] = NULL;
}

static void store_entry(const GOptionEntry *entry, const char *value)
{
    switch (entry->arg) {
    case G_OPTION_ARG_NONE:
        *(gboolean *)entry->arg_data = TRUE;
        break;
    case G_OPTION_ARG_STRING:
    case G_OPTION_ARG_FILENAME:
        g_free(*(char **)entry->arg_data);
        *(char **)entry->arg_data = g_strdup(value);
        break;
    case G_OPTION_ARG_STRING_ARRAY:
    case G_OPTION_ARG_FILENAME_ARRAY:
        append_string(entry->arg_data, value);
        break;
    default:
        g_assert_not_reached();
    }
}

/* `value` is what was joined to the option; without one it may take the argument at `*rest`. */
static bool take_option(BnCommandLine *line, const BnOption *option, const char *value,
                        char ***rest, GError **error)
{
    if (!option->argument && value)
        return bn_fail_usage(error, "--%s takes no value", option->name);
    /* A forgotten value must not swallow the next option, which may be a restriction. */
    if (option->argument && !value && **rest && !g_str_has_prefix(**rest, "--"))
        value = *(*rest)++;
    if (option->argument && (!value || !*value))
        return bn_fail_usage(error, "--%s needs a value: %s", option->name, option->argument);

    if (option->key) {
        BnFlag flag = {option->key, value ? value : option->implied};

        g_array_append_val(line->flags, flag);
    } else {
        store_entry(&option->entry, value);
    }
    return true;
}

static bool fail_unknown(const BnCommandLine *line, const char *dashes, const char *name,
                         GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);
    const char *verb = line->verb->name;

    for (unsigned i = 0; i < line->options->len; i++)
        g_ptr_array_add(names, g_array_index(line->options, BnOption, i).name);

    const char *nearest = bn_text_nearest(name, (const char *const *)names->pdata);
    if (nearest)
        return bn_fail_usage(error, "%s has no option %s%s; did you mean --%s?", verb, dashes, name,
                             nearest);
    return bn_fail_usage(error, "%s has no option %s%s; see `beneath %s --help`", verb, dashes,
                         name, verb);
}

static bool take_long(BnCommandLine *line, const char *text, char ***rest, GError **error)
{
    const char *equals = strchrnul(text, '=');
    g_autofree char *name = g_strndup(text, equals - text);
    const BnOption *option = bn_command_line_find(line, name, 0);

    if (!option)
        return fail_unknown(line, "--", name, error);
    return take_option(line, option, *equals ? equals + 1 : NULL, rest, error);
}

static bool take_short(BnCommandLine *line, const char *letters, char ***rest, GError **error)
{
    for (const char *p = letters; *p; p++) {
        const BnOption *option = bn_command_line_find(line, NULL, *p);

        if (!option || (p[1] && bn_command_line_find(line, letters, 0)))
            return fail_unknown(line, "-", letters, error);
        if (option->argument)
            return take_option(line, option, p[1] ? p + 1 : NULL, rest, error);
        if (!take_option(line, option, NULL, rest, error))
            return false;
    }
    return true;
}

static bool check_count(const BnCommandLine *line, GError **error)
{
    const BnVerb *verb = line->verb;
    int count = (int)line->arguments->len;

    if (count < verb->min_args)
        return bn_fail_usage(error, "%s needs %s; see `beneath %s --help`", verb->name,
                             verb->arguments, verb->name);
    if (verb->max_args >= 0 && count > verb->max_args)
        return bn_fail_usage(error, "\"%s\" is one argument too many; see `beneath %s --help`",
                             (char *)line->arguments->pdata[verb->max_args], verb->name);
    return true;
}

bool bn_command_line_parse(BnCommandLine *line, char **argv, GError **error)
{
    bool in_options = true;

    while (*argv && !line->help) {
        char *word = *argv++;

        if (!in_options || word[0] != '-' || !word[1]) {
            g_ptr_array_add(line->arguments, word);
            if (line->verb->takes & BN_TAKES_COMMAND)
                in_options = false;
        } else if (strcmp(word, "--") == 0) {
            in_options = false;
        } else if (word[1] == '-' ? !take_long(line, word + 2, &argv, error)
                                  : !take_short(line, word + 1, &argv, error)) {
            return false;
        }
    }
    return line->help || check_count(line, error);
}

#include "fs/policy/builder.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/policy/hosts.h"
#include "fs/policy/pattern.h"
#include "fs/policy/value.h"

#define MAX_NAME_BYTES 128

G_STATIC_ASSERT(sizeof(BnLinksMode) == sizeof(unsigned) && sizeof(BnOpensMode) == sizeof(unsigned));

typedef struct {
    const BnKey *key;
    char *value;
    char *origin;
    bool dropped;
} Item;

/* The items of all lists wait here until the end, since a later layer may drop one. */
struct BnBuilder {
    BnSettings *settings;
    GPtrArray *items;
    GHashTable *standing; /* "KEY=VALUE" -> the Item that is not dropped */
};

static void *field_of(BnSettings *settings, const BnKey *key)
{
    return G_STRUCT_MEMBER_P(settings, key->offset);
}

static void item_free(void *data)
{
    Item *item = data;

    g_free(item->value);
    g_free(item->origin);
    g_free(item);
}

static void check_line_free(void *data)
{
    BnSettingLine *line = data;

    g_free(line->section);
    g_free(line->key);
    g_free(line->value);
    g_free(line->origin);
    g_free(line);
}

static BnSettings *settings_new(void)
{
    BnSettings *settings = g_new0(BnSettings, 1);

    for (const BnKey *key = bn_keys; key->name; key++) {
        if (key->type == BN_KEY_PATTERNS)
            *(BnRules **)field_of(settings, key) = bn_rules_new();
        else if (bn_key_is_list(key))
            *(GPtrArray **)field_of(settings, key) =
                g_ptr_array_new_null_terminated(1, g_free, true);
    }
    settings->host_sets =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    settings->flagged = g_hash_table_new(g_str_hash, g_str_equal);
    settings->check_lines = g_ptr_array_new_with_free_func(check_line_free);
    return settings;
}

void bn_settings_free(BnSettings *settings)
{
    if (!settings)
        return;
    for (const BnKey *key = bn_keys; key->name; key++) {
        if (key->type == BN_KEY_PATTERNS)
            bn_rules_free(*(BnRules **)field_of(settings, key));
        else if (bn_key_is_list(key))
            g_ptr_array_unref(*(GPtrArray **)field_of(settings, key));
        else if (key->type == BN_KEY_TEXT || key->type == BN_KEY_NAME || key->type == BN_KEY_PATH)
            g_free(*(char **)field_of(settings, key));
    }
    g_hash_table_unref(settings->host_sets);
    g_hash_table_unref(settings->flagged);
    g_clear_pointer(&settings->hosts, g_ptr_array_unref);
    g_ptr_array_unref(settings->check_lines);
    g_free(settings->config_path);
    g_free(settings->profile);
    g_strfreev(settings->profiles);
    g_free(settings);
}

BnBuilder *bn_builder_new(void)
{
    BnBuilder *builder = g_new0(BnBuilder, 1);

    builder->settings = settings_new();
    builder->items = g_ptr_array_new_with_free_func(item_free);
    builder->standing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return builder;
}

void bn_builder_free(BnBuilder *builder)
{
    bn_settings_free(builder->settings);
    g_hash_table_unref(builder->standing);
    g_ptr_array_unref(builder->items);
    g_free(builder);
}

/* Beside bad syntax, refuses what git would take literally though nobody means it so. */
static bool check_pattern(const char *text, GError **error)
{
    const char *body = text + (*text == '!');
    const char *brace = strchr(body, '{');

    if (g_str_has_prefix(body, "~/") || g_str_has_prefix(body, "$HOME/"))
        return bn_fail(error, "\"%.80s\" would match nothing: a pattern starts at the workspace",
                       text);
    if (brace && (brace == body || brace[-1] != '\\') && strchr(brace, ',') && strchr(brace, '}'))
        return bn_fail(error, "patterns have no {a,b}; give one for each, or write \\{");

    g_autoptr(BnPattern) pattern = bn_pattern_new(text, error);
    return pattern != NULL;
}

static bool check_name(const char *text, GError **error)
{
    size_t length = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-");

    if (text[length] || length > MAX_NAME_BYTES || *text == '.' || *text == '-')
        return bn_fail(error,
                       "\"%.80s\" is no name: use up to %d letters, digits, _, and after the first "
                       "also . and -",
                       text, MAX_NAME_BYTES);
    return true;
}

static bool check_variable(const char *text, GError **error)
{
    size_t length = strcspn(text, "= \t");

    if (length == 0 || (text[length] && text[length] != '='))
        return bn_fail(error, "expected NAME or NAME=VALUE, not \"%.80s\"", text);
    return true;
}

static bool check_words(const BnKey *key, const char *text, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, " ", (int)key->min);

    return (g_strv_length(words) >= key->min && !g_strv_contains((const char **)words, "")) ||
           key->min == 0 ||
           bn_fail(error, "expected %s, one space apart, not \"%.80s\"", key->argument, text);
}

static char *read_port(const char *text, GError **error)
{
    unsigned port;

    return bn_value_number(text, 1, UINT16_MAX, &port, error) ? g_strdup_printf("%u", port) : NULL;
}

static char *read_string(const BnAssignment *assignment, GError **error)
{
    const char *text = assignment->value;

    switch (assignment->key->type) {
    case BN_KEY_PATH:
    case BN_KEY_PATHS:
        return bn_value_path(text, assignment->base, error);
    case BN_KEY_NAME:
        return check_name(text, error) ? g_strdup(text) : NULL;
    case BN_KEY_ENV:
        return check_variable(text, error) ? g_strdup(text) : NULL;
    case BN_KEY_HOSTS:
        return bn_hosts_spell(text, error);
    case BN_KEY_PORTS:
        return read_port(text, error);
    case BN_KEY_PATTERNS:
        return check_pattern(text, error) ? g_strdup(text) : NULL;
    default:
        return check_words(assignment->key, text, error) ? g_strdup(text) : NULL;
    }
}

/* A repeated item moves to the end, which changes nothing that a list means. */
static bool assign_item(BnBuilder *builder, const BnAssignment *assignment, GError **error)
{
    g_autofree char *value = read_string(assignment, error);
    if (!value)
        return false;

    g_autofree char *id = g_strconcat(assignment->key->name, "=", value, NULL);
    Item *earlier = g_hash_table_lookup(builder->standing, id);
    if (earlier)
        earlier->dropped = true;
    if (assignment->removes)
        return g_hash_table_remove(builder->standing, id) ||
               bn_fail(error, "\"%.200s\" is not in the list, so it cannot be taken out", value);

    Item *item = g_new(Item, 1);
    *item = (Item){assignment->key, g_steal_pointer(&value), g_strdup(assignment->origin), false};
    g_ptr_array_add(builder->items, item);
    g_hash_table_replace(builder->standing, g_steal_pointer(&id), item);
    return true;
}

bool bn_builder_assign(BnBuilder *builder, const BnAssignment *assignment, GError **error)
{
    const BnKey *key = assignment->key;
    const char *text = assignment->value;
    void *field = field_of(builder->settings, key);
    unsigned position;

    if (assignment->removes && (!bn_key_is_list(key) || !*text))
        return bn_fail(error, "-= takes one named entry out of a list");
    if (g_str_has_prefix(assignment->origin, "--"))
        g_hash_table_add(builder->settings->flagged, (char *)key->name);
    if (bn_key_is_list(key))
        return !*text || assign_item(builder, assignment, error);

    switch (key->type) {
    case BN_KEY_SWITCH:
        return bn_value_switch(text, field, error);
    case BN_KEY_CHOICE:
        return bn_value_choice(text, key->argument, field, error);
    case BN_KEY_EITHER:
        if (!bn_value_choice(text, key->argument, &position, error))
            return false;
        *(bool *)field = position;
        return true;
    case BN_KEY_NUMBER:
        return bn_value_number(text, key->min, key->max, field, error);
    case BN_KEY_SIZE:
        return bn_value_size(text, field, error) &&
               (*(uint64_t *)field >= key->min || bn_fail(error, "the least is %u", key->min));
    default:
        g_free(*(char **)field);
        *(char **)field = *text ? read_string(assignment, error) : NULL;
        return !*text || *(char **)field;
    }
}

bool bn_builder_assign_to_set(BnBuilder *builder, const char *name, const BnAssignment *assignment,
                              GError **error)
{
    g_autofree char *id = g_strconcat("@", name, NULL);
    GPtrArray *members = g_hash_table_lookup(builder->settings->host_sets, id);
    guint position;

    if (!check_name(name, error))
        return false;
    if (!members) {
        members = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(builder->settings->host_sets, g_steal_pointer(&id), members);
    }
    if (!assignment || !*assignment->value)
        return true;

    g_autofree char *value = read_string(assignment, error);
    if (!value)
        return false;
    bool present = g_ptr_array_find_with_equal_func(members, value, g_str_equal, &position);
    if (assignment->removes && !present)
        return bn_fail(error, "\"%.200s\" is not in the set, so it cannot be taken out", value);
    if (assignment->removes)
        g_ptr_array_remove_index(members, position);
    else if (members->len >= BN_HOSTS_MAX)
        return bn_fail(error, "a set holds at most %d entries", BN_HOSTS_MAX);
    else if (!present)
        g_ptr_array_add(members, g_steal_pointer(&value));
    return true;
}

void bn_builder_add_check_line(BnBuilder *builder, const BnSettingLine *line)
{
    BnSettingLine *copy = g_new(BnSettingLine, 1);

    *copy = (BnSettingLine){g_strdup(line->section), g_strdup(line->key), g_strdup(line->value),
                            g_strdup(line->origin)};
    g_ptr_array_add(builder->settings->check_lines, copy);
}

/* Even an entry that was dropped makes the list, so that taking out the last one opens nothing. */
static bool add_host(BnSettings *settings, const Item *item, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (!settings->hosts)
        settings->hosts = bn_hosts_new();
    if (item->dropped ||
        bn_hosts_add(settings->hosts, item->value, item->origin, settings->host_sets, &cause))
        return true;
    return (item->origin[0] == '-' ? bn_fail_usage : bn_fail)(error, "%s: %s", item->origin,
                                                              cause->message);
}

BnSettings *bn_builder_finish(BnBuilder *builder, BnOpensMode auto_opens, GError **error)
{
    BnSettings *settings = builder->settings;

    for (unsigned i = 0; i < builder->items->len; i++) {
        Item *item = builder->items->pdata[i];
        void *field = field_of(settings, item->key);

        if (item->key->type == BN_KEY_HOSTS && !add_host(settings, item, error))
            return NULL;
        if (item->dropped)
            continue;
        if (item->key->type != BN_KEY_PATTERNS) {
            g_ptr_array_add(*(GPtrArray **)field, g_steal_pointer(&item->value));
        } else if (!bn_rules_add(*(BnRules **)field, item->value, item->origin, error)) {
            g_prefix_error(error, "%s: ", item->origin);
            return NULL;
        }
    }
    bn_rules_open_ways(&settings->protect_untracked);
    /* A program that maps a denied file, as git does, is killed unless its open is refused. */
    if (settings->opens != BN_OPENS_CHECKED && settings->opens != BN_OPENS_CACHED)
        settings->opens = bn_rules_empty(settings->deny) ? auto_opens : BN_OPENS_CHECKED;
    return g_steal_pointer(&builder->settings);
}

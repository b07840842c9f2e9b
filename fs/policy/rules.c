#include "fs/policy/rules.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/policy/index.h"

typedef struct {
    BnRule rule;
    BnPattern *pattern;
} Entry;

struct BnRules {
    GPtrArray *entries; /* in the index's numbering */
    BnIndex *index;
    GPtrArray *ways; /* directories in which only a pattern that spells them out takes back */
};

typedef struct {
    const BnRules *rules;
    const char *path;
    bool is_dir;
    unsigned trying;
    GArray *winners; /* by depth: 1 + the latest entry that matches there; NULL until one does */
} Match;

static void entry_free(void *data)
{
    Entry *entry = data;

    g_free((char *)entry->rule.pattern);
    g_free((char *)entry->rule.origin);
    bn_pattern_free(entry->pattern);
    g_free(entry);
}

BnRules *bn_rules_new(void)
{
    BnRules *rules = g_new0(BnRules, 1);

    rules->entries = g_ptr_array_new_with_free_func(entry_free);
    rules->index = bn_index_new();
    rules->ways = g_ptr_array_new_with_free_func(g_free);
    return rules;
}

void bn_rules_free(BnRules *rules)
{
    if (!rules)
        return;
    g_ptr_array_unref(rules->entries);
    bn_index_free(rules->index);
    g_ptr_array_unref(rules->ways);
    g_free(rules);
}

bool bn_rules_add(BnRules *rules, const char *pattern, const char *origin, GError **error)
{
    g_autoptr(BnPattern) compiled = bn_pattern_new(pattern, error);

    if (!compiled || !bn_index_add(rules->index, compiled, error))
        return false;

    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){{g_strdup(pattern), g_strdup(origin)}, g_steal_pointer(&compiled)};
    g_ptr_array_add(rules->entries, entry);
    return true;
}

bool bn_rules_empty(const BnRules *rules)
{
    return rules->entries->len == 0;
}

const BnRule *bn_rules_at(const BnRules *rules, unsigned index)
{
    return index < rules->entries->len ? &((Entry *)rules->entries->pdata[index])->rule : NULL;
}

/* Whether the entry being tried would take back a name in a way that it does not spell out. */
static bool strays(const Match *match, size_t depth)
{
    const BnPattern *pattern = ((Entry *)match->rules->entries->pdata[match->trying])->pattern;

    for (unsigned i = 0; pattern->negated && i < match->rules->ways->len; i++) {
        const char *way = match->rules->ways->pdata[i];
        size_t names = 1;

        for (const char *slash = way; (slash = strchr(slash, '/')); slash++)
            names++;
        if (names == depth && bn_path_below(way, match->path) &&
            !bn_path_below(way, pattern->prefix->str))
            return true;
    }
    return false;
}

static void note_winner(void *data, size_t depth)
{
    Match *match = data;

    if (strays(match, depth))
        return;
    if (!match->winners)
        match->winners = g_array_sized_new(false, true, sizeof(unsigned), depth + 1);
    if (match->winners->len <= depth)
        g_array_set_size(match->winners, depth + 1);

    unsigned *winner = &g_array_index(match->winners, unsigned, depth);
    *winner = MAX(*winner, match->trying + 1);
}

static void try_entry(void *data, unsigned number)
{
    Match *match = data;
    const Entry *entry = match->rules->entries->pdata[number];

    match->trying = number;
    bn_pattern_match(entry->pattern, match->path, match->is_dir, note_winner, match);
}

const BnRule *bn_rules_match(const BnRules *rules, const char *path, bool is_dir)
{
    Match match = {.rules = rules, .path = path, .is_dir = is_dir};

    if (bn_rules_empty(rules))
        return NULL;
    bn_index_search(rules->index, path, try_entry, &match);

    /* As in git, nothing is taken back beneath a directory that is covered. */
    g_autoptr(GArray) winners = match.winners;
    for (unsigned depth = 0; winners && depth < winners->len; depth++) {
        unsigned winner = g_array_index(winners, unsigned, depth);
        const Entry *entry = winner ? rules->entries->pdata[winner - 1] : NULL;

        if (entry && !entry->pattern->negated)
            return &entry->rule;
    }
    return NULL;
}

bool bn_rules_may_match_beneath(const BnRules *rules, const char *dir)
{
    for (unsigned i = 0; i < rules->entries->len; i++) {
        const Entry *entry = rules->entries->pdata[i];

        if (!entry->pattern->negated && bn_pattern_may_match_beneath(entry->pattern, dir))
            return true;
    }
    return bn_rules_match(rules, dir, true) != NULL;
}

const BnRule *bn_rules_lead_through(const BnRules *rules, const char *dir)
{
    for (unsigned i = rules->entries->len; i-- > 0;) {
        const Entry *entry = rules->entries->pdata[i];

        if (!entry->pattern->negated && bn_pattern_leads_through(entry->pattern, dir))
            return &entry->rule;
    }
    return NULL;
}

char *bn_rules_literal(const char *path)
{
    GString *pattern = g_string_new("/");

    for (; *path; path++) {
        if (strchr("\\*?[ ", *path))
            g_string_append_c(pattern, '\\');
        g_string_append_c(pattern, *path);
    }
    return g_string_free(pattern, false);
}

BnRules *bn_rules_for_paths(const char *root, const char *const *paths, const char *origin)
{
    BnRules *rules = bn_rules_new();

    for (; paths && *paths; paths++) {
        const char *inside = bn_path_below(root, *paths);
        if (!inside)
            continue;
        g_autofree char *pattern = *inside ? bn_rules_literal(inside) : g_strdup("*");
        bn_rules_add(rules, pattern, origin, NULL);
    }
    return rules;
}

/* Uncovers `dir`, and covers what it holds. The order keeps it covered if either cannot be added.
 */
static void open_way(BnRules *rules, const char *dir, const BnRule *cover)
{
    g_autofree char *literal = bn_rules_literal(dir);
    g_autofree char *content = g_strconcat(literal, "/*", NULL);
    g_autofree char *itself = g_strconcat("!", literal, "/", NULL);

    g_ptr_array_add(rules->ways, g_strdup(dir));
    if (bn_rules_add(rules, content, cover->origin, NULL))
        bn_rules_add(rules, itself, cover->origin, NULL);
}

void bn_rules_open_ways(BnRules **rules)
{
    g_autoptr(BnRules) opened = bn_rules_new();

    for (unsigned i = 0; i < (*rules)->entries->len; i++) {
        const Entry *entry = (*rules)->entries->pdata[i];
        const char *spelt = entry->pattern->prefix->str;

        for (const char *end = spelt; entry->pattern->negated && *end;) {
            end = strchrnul(end + 1, '/');
            g_autofree char *dir = g_strndup(spelt, (size_t)(end - spelt));
            const BnRule *cover = bn_rules_match(opened, dir, true);

            if (cover && bn_rules_match(*rules, dir, true) &&
                bn_pattern_leads_through(entry->pattern, dir))
                open_way(opened, dir, cover);
        }
        if (!bn_rules_add(opened, entry->rule.pattern, entry->rule.origin, NULL))
            return;
    }
    bn_rules_free(*rules);
    *rules = g_steal_pointer(&opened);
}

#include "fs/draft/protected.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/line.h"

/* A file of the draft: a header, then a line of patterns for each list. */
typedef struct {
    const char *name;
    const char *header;
    const char *option;
} Lists;

static const Lists protected = {"protected", "beneath-protected 1\n", "--protect"};
static const Lists hidden = {"hidden", "beneath-hidden 1\n", "--hide"};
static const Lists denied = {"denied", "beneath-denied 1\n", "--deny"};

static GString *read_file(BnRoot *draft, const Lists *file, GError **error)
{
    const char *dir = bn_root_path(draft);
    g_autoptr(GBytes) bytes = NULL;
    int result = bn_root_read(draft, file->name, G_MAXSSIZE, &bytes);

    if (result == -ENOENT || (result == 0 && g_bytes_get_size(bytes) == 0))
        return g_string_new(file->header);
    if (result < 0) {
        bn_fail_errno(error, result, "cannot read %s/%s", dir, file->name);
        return NULL;
    }
    if (!g_str_has_prefix(g_bytes_get_data(bytes, NULL), file->header)) {
        bn_fail(error,
                "%s/%s is in a format that this beneath does not know. Use the beneath that made "
                "it.",
                dir, file->name);
        return NULL;
    }
    return g_string_new_len(g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
}

static void add_list(GString *text, const BnRules *rules)
{
    g_autoptr(GString) line = g_string_new("\n");
    size_t start = bn_line_begin(line);
    const BnRule *rule;

    for (unsigned i = 0; (rule = bn_rules_at(rules, i)); i++)
        bn_line_add_text(line, rule->pattern);
    bn_line_end(line, start);
    if (!bn_rules_empty(rules) && !strstr(text->str, line->str))
        g_string_append(text, line->str + start);
}

/* `defaults` may be NULL. */
static bool remember(BnRoot *draft, const Lists *file, const BnRules *rules,
                     const BnRules *defaults, GError **error)
{
    g_autoptr(GString) text = read_file(draft, file, error);

    if (!text)
        return false;
    size_t known = text->len;
    add_list(text, rules);
    if (defaults)
        add_list(text, defaults);
    if (text->len == known)
        return true;
    /* Most drafts have only the defaults, and making one should not wait for the disk. */
    int result = bn_root_replace(draft, file->name, text->str, text->len, S_IRUSR | S_IWUSR,
                                 !bn_rules_empty(rules));
    return result == 0 ||
           bn_fail_errno(error, result, "cannot write %s/%s", bn_root_path(draft), file->name);
}

static bool read_list(char *fields, void *lists)
{
    BnRules *rules = bn_rules_new();
    const char *pattern;

    g_ptr_array_add(lists, rules);
    while (*fields) {
        if (!bn_line_take_text(&fields, &pattern) || !pattern ||
            !bn_rules_add(rules, pattern, "the draft", NULL))
            return false;
    }
    return true;
}

static GPtrArray *load(BnRoot *draft, const Lists *file, GError **error)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)bn_rules_free);
    g_autoptr(GString) text = read_file(draft, file, error);
    size_t header = strlen(file->header);
    size_t length;

    if (!text)
        return NULL;
    if (bn_lines_read(text->str + header, text->len - header, read_list, lists, &length) &&
        length == text->len - header)
        return g_steal_pointer(&lists);
    bn_fail(error,
            "%s/%s is damaged. Remove it, and give the %s options that the draft was mounted with.",
            bn_root_path(draft), file->name, file->option);
    return NULL;
}

GPtrArray *bn_draft_protected(BnRoot *draft, GError **error)
{
    g_autoptr(GPtrArray) lists = load(draft, &protected, error);
    GPtrArray *more = lists ? bn_draft_concealed(draft, error) : NULL;

    if (!more)
        return NULL;
    g_ptr_array_extend_and_steal(lists, more);
    return g_steal_pointer(&lists);
}

GPtrArray *bn_draft_concealed(BnRoot *draft, GError **error)
{
    g_autoptr(GPtrArray) lists = load(draft, &hidden, error);
    GPtrArray *more = lists ? load(draft, &denied, error) : NULL;

    if (!more)
        return NULL;
    g_ptr_array_extend_and_steal(lists, more);
    return g_steal_pointer(&lists);
}

static bool has_pattern(const BnRules *rules, const char *pattern)
{
    const BnRule *rule;

    for (unsigned i = 0; (rule = bn_rules_at(rules, i)); i++) {
        if (g_str_equal(rule->pattern, pattern))
            return true;
    }
    return false;
}

/* Adds to `lapsed` the options for the file's patterns that neither `now` nor `stricter` has. */
static bool find_lapsed(BnRoot *draft, const Lists *file, const BnRules *now,
                        const BnRules *stricter, GString *lapsed, GError **error)
{
    g_autoptr(GPtrArray) lists = load(draft, file, error);
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    const BnRule *rule;

    for (guint i = 0; lists && i < lists->len; i++) {
        for (unsigned j = 0; (rule = bn_rules_at(lists->pdata[i], j)); j++) {
            if (*rule->pattern == '!' || has_pattern(now, rule->pattern) ||
                has_pattern(stricter, rule->pattern) ||
                !g_hash_table_add(told, (char *)rule->pattern))
                continue;
            g_autofree char *quoted = g_shell_quote(rule->pattern);
            g_string_append_printf(lapsed, " %s %s", file->option, quoted);
        }
    }
    return lists != NULL;
}

bool bn_draft_remember_rules(BnRoot *draft, const char *name, const BnSettings *settings,
                             GError **error)
{
    g_autoptr(GString) lapsed = g_string_new(NULL);

    if (!find_lapsed(draft, &hidden, settings->hide, settings->hide, lapsed, error) ||
        !find_lapsed(draft, &denied, settings->deny, settings->hide, lapsed, error))
        return false;
    if (lapsed->len > 0)
        bn_say("the draft %s was used with%s. That is not given now, so those files can be read.",
               name, lapsed->str);
    return remember(draft, &protected, settings->protect, settings->protect_untracked, error) &&
           remember(draft, &hidden, settings->hide, NULL, error) &&
           remember(draft, &denied, settings->deny, NULL, error);
}

int bn_draft_copy_rules(BnRoot *from, BnRoot *to)
{
    const Lists *const files[] = {&protected, &hidden, &denied};
    int result = 0;

    for (size_t i = 0; result == 0 && i < G_N_ELEMENTS(files); i++) {
        g_autoptr(GString) text = read_file(from, files[i], NULL);

        result = text ? bn_root_replace(to, files[i]->name, text->str, text->len, S_IRUSR | S_IWUSR,
                                        false)
                      : -EBADMSG;
    }
    return result;
}

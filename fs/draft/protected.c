#include "fs/draft/protected.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/line.h"

#define FILE_NAME "protected"
#define HEADER "beneath-protected 1\n"

static GString *read_file(const BnDraft *draft, GError **error)
{
    const char *dir = bn_root_path(bn_draft_dir(draft));
    g_autoptr(GBytes) bytes = NULL;
    int result = bn_root_read(bn_draft_dir(draft), FILE_NAME, G_MAXSSIZE, &bytes);

    if (result == -ENOENT || (result == 0 && g_bytes_get_size(bytes) == 0))
        return g_string_new(HEADER);
    if (result < 0) {
        bn_fail_errno(error, result, "cannot read %s/" FILE_NAME, dir);
        return NULL;
    }
    if (!g_str_has_prefix(g_bytes_get_data(bytes, NULL), HEADER)) {
        bn_fail(error,
                "%s/" FILE_NAME " is in a format that this beneath does not know. Use the beneath "
                "that made it.",
                dir);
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

bool bn_draft_remember_protected(const BnDraft *draft, const BnSettings *settings, GError **error)
{
    BnRoot *dir = bn_draft_dir(draft);
    g_autoptr(GString) text = read_file(draft, error);

    if (!text)
        return false;
    size_t known = text->len;
    add_list(text, settings->protect);
    add_list(text, settings->protect_untracked);
    if (text->len == known)
        return true;
    /* Most drafts have only the defaults, and making one should not wait for the disk. */
    int result = bn_root_replace(dir, FILE_NAME, text->str, text->len, S_IRUSR | S_IWUSR,
                                 !bn_rules_empty(settings->protect));
    return result == 0 ||
           bn_fail_errno(error, result, "cannot write %s/" FILE_NAME, bn_root_path(dir));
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

GPtrArray *bn_draft_protected(const BnDraft *draft, GError **error)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)bn_rules_free);
    g_autoptr(GString) text = read_file(draft, error);
    size_t length;

    if (!text)
        return NULL;
    size_t size = text->len - strlen(HEADER);
    if (bn_lines_read(text->str + strlen(HEADER), size, read_list, lists, &length) &&
        length == size)
        return g_steal_pointer(&lists);
    bn_fail(error,
            "%s/" FILE_NAME " is damaged. Remove it, and give apply the --protect options that the "
            "draft was mounted with.",
            bn_root_path(bn_draft_dir(draft)));
    return NULL;
}

int bn_draft_copy_protected(const BnDraft *from, BnRoot *to)
{
    g_autoptr(GString) text = read_file(from, NULL);

    return text ? bn_root_replace(to, FILE_NAME, text->str, text->len, S_IRUSR | S_IWUSR, false)
                : -EBADMSG;
}

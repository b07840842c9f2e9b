#include "fs/log/closing.h"

#include "fs/base/path.h"
#include "fs/base/text.h"

enum {
    MAX_NAMED = 5,
    MAX_COUNTED = 1000,
};

typedef struct {
    GHashTable *seen;
    GString *lines; /* of the first few */
} Section;

struct BnClosing {
    Section refused;
    Section allowed;
};

/* Refusals that a tool expects, and takes in its stride. Fields are globs; NULL is any. */
static const struct {
    BnReason reason;
    const char *command;
    const char *operation;
    const char *name;
    const char *detail;
} routine[] = {
    /* Every venv makes some. */
    {BN_REASON_NEW_OUTWARD_LINK, .operation = NULL},
    /* Looking at what a link leads to, for a colour or a file type. */
    {BN_REASON_OUTWARD_LINK, .command = "git*", .detail = BN_DETAIL_INSPECT},
    {BN_REASON_OUTWARD_LINK, .command = "jj", .detail = BN_DETAIL_INSPECT},
    {BN_REASON_OUTWARD_LINK, .command = "ls", .detail = BN_DETAIL_INSPECT},
    /* `ls -l` asks every file for its ACL, and `cp -a` tries to carry labels over. */
    {BN_REASON_DENY, .operation = "*xattr*"},
    {BN_REASON_SPECIAL, .detail = "security.*"},
    /* git touches an object that it has already, and writes it anew if it cannot. */
    {BN_REASON_HARD_LINK, .command = "git*", .operation = "utimes"},
    /* pnpm tries each directory from the root down, for one that can hold its store. */
    {BN_REASON_GUARD, .name = "_tmp_*_*"},
    /* `git gc` prunes the records of worktrees that it cannot see. */
    {BN_REASON_PROTECT, .command = "git", .operation = "unlink", .detail = BN_DETAIL_WORKTREE},
    {BN_REASON_PROTECT, .command = "git", .operation = "rmdir", .detail = BN_DETAIL_WORKTREE},
};

static bool fits(const char *glob, const char *text)
{
    if (!glob || !text)
        return !glob;

    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_pattern_match_simple(glob, valid);
}

static bool is_routine(const BnAuditRecord *record)
{
    for (size_t i = 0; i < G_N_ELEMENTS(routine); i++) {
        if (g_str_equal(bn_reason_word(routine[i].reason), record->reason) &&
            fits(routine[i].command, record->command) &&
            fits(routine[i].operation, record->operation) &&
            fits(routine[i].name, bn_path_name(record->path)) &&
            fits(routine[i].detail, record->detail))
            /* Making such a link is routine only where it is allowed. */
            return record->allowed == (routine[i].reason == BN_REASON_NEW_OUTWARD_LINK);
    }
    return false;
}

static Section section_new(void)
{
    return (Section){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     g_string_new(NULL)};
}

static void section_clear(Section *section)
{
    g_hash_table_unref(section->seen);
    g_string_free(section->lines, TRUE);
}

BnClosing *bn_closing_new(void)
{
    BnClosing *closing = g_new(BnClosing, 1);

    *closing = (BnClosing){section_new(), section_new()};
    return closing;
}

void bn_closing_free(BnClosing *closing)
{
    section_clear(&closing->refused);
    section_clear(&closing->allowed);
    g_free(closing);
}

void bn_closing_add(BnClosing *closing, const BnAuditRecord *record)
{
    Section *section = record->allowed ? &closing->allowed : &closing->refused;

    if (is_routine(record) || g_hash_table_size(section->seen) >= MAX_COUNTED)
        return;

    char *line = g_strdup_printf("%s (%s%s%s)", record->path, record->reason,
                                 record->detail ? ": " : "", record->detail ? record->detail : "");
    g_autofree char *escaped = bn_text_escape(line);
    if (g_hash_table_add(section->seen, line) && g_hash_table_size(section->seen) <= MAX_NAMED)
        g_string_append_printf(section->lines, "  %s\n", escaped);
}

static void append_section(GString *message, const Section *section, const char *heading)
{
    guint count = g_hash_table_size(section->seen);

    if (count > 0)
        g_string_append_printf(message, "beneath: %s:\n%s", heading, section->lines->str);
    if (count > MAX_NAMED)
        g_string_append_printf(message, "  and %s%u more\n", count < MAX_COUNTED ? "" : "at least ",
                               count - MAX_NAMED);
}

char *bn_closing_message(const BnClosing *closing)
{
    g_autoptr(GString) message = g_string_new(NULL);

    append_section(message, &closing->refused, "refused");
    append_section(message, &closing->allowed, "changed, and the host may run it");
    if (message->len == 0)
        return NULL;
    return g_strconcat(message->str, "beneath: see `beneath log`, and `beneath why PATH`.\n", NULL);
}

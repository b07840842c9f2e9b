#include "fs/log/closing.h"

#include "fs/base/path.h"
#include "fs/base/text.h"

enum {
    MAX_NAMED = 5,
    MAX_COUNTED = 1000,
    MAX_LINE_BYTES = 4096,
};

typedef struct {
    gint64 time; /* monotonic */
    char *text;
} Line;

typedef struct {
    GHashTable *seen;
    GArray *lines; /* the first few */
    guint more;
} Section;

enum {
    REFUSED,
    ALLOWED,
    WARNED,
    LOST,
    SECTIONS,
};

static const struct {
    const char *name;
    const char *heading;
} titles[SECTIONS] = {
    {"refused", "refused"},
    {"allowed", "changed, and the host may run it"},
    {"warned", "warning"},
    {"lost", "written through a mapping, and lost"},
};

struct BnClosing {
    Section sections[SECTIONS];
    BnClues *clues;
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
    /* git passes over a hook that it cannot reach, and says nothing. */
    if (bn_record_is(record, BN_REASON_OUTWARD_LINK) && fits("git*", record->command) &&
        strstr(record->path, "hooks"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(routine); i++) {
        if (bn_record_is(record, routine[i].reason) && fits(routine[i].command, record->command) &&
            fits(routine[i].operation, record->operation) &&
            fits(routine[i].name, bn_path_name(record->path)) &&
            fits(routine[i].detail, record->detail))
            /* Making such a link is routine only where it is allowed. */
            return record->allowed == (routine[i].reason == BN_REASON_NEW_OUTWARD_LINK);
    }
    return false;
}

static void line_clear(void *line)
{
    g_free(((Line *)line)->text);
}

static Section section_new(void)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(Line));

    g_array_set_clear_func(lines, line_clear);
    return (Section){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), lines, 0};
}

static void section_clear(Section *section)
{
    g_hash_table_unref(section->seen);
    g_array_unref(section->lines);
}

BnClosing *bn_closing_new(void)
{
    BnClosing *closing = g_new(BnClosing, 1);

    for (int i = 0; i < SECTIONS; i++)
        closing->sections[i] = section_new();
    closing->clues = bn_clues_new();
    return closing;
}

void bn_closing_free(BnClosing *closing)
{
    for (int i = 0; i < SECTIONS; i++)
        section_clear(&closing->sections[i]);
    bn_clues_free(closing->clues);
    g_free(closing);
}

BnClues *bn_closing_clues(const BnClosing *closing)
{
    return closing->clues;
}

static void add_line(Section *section, gint64 time, const char *text)
{
    guint at = section->lines->len;

    if (g_hash_table_size(section->seen) >= MAX_COUNTED ||
        !g_hash_table_add(section->seen, g_strdup(text)))
        return;
    while (at > 0 && g_array_index(section->lines, Line, at - 1).time > time)
        at--;
    g_array_insert_vals(section->lines, at, &(Line){time, g_strdup(text)}, 1);
    if (section->lines->len > MAX_NAMED) {
        g_array_remove_index(section->lines, MAX_NAMED);
        section->more++;
    }
}

static int section_of(const BnAuditRecord *record)
{
    if (bn_record_is(record, BN_REASON_SHARED_WAL) || bn_record_is(record, BN_REASON_UNWATCHED))
        return WARNED;
    if (bn_record_is(record, BN_REASON_LOST_WRITE))
        return LOST;
    return record->allowed ? ALLOWED : REFUSED;
}

void bn_closing_add(BnClosing *closing, const BnAuditRecord *record)
{
    if (is_routine(record))
        return;
    if (!record->allowed)
        bn_clues_add(closing->clues, record);
    if (bn_record_is(record, BN_REASON_NOT_SHOWN))
        return;

    g_autofree char *text = g_strdup_printf(
        "%.*s (%s%s%.*s)", MAX_LINE_BYTES, record->path, record->reason, record->detail ? ": " : "",
        MAX_LINE_BYTES / 4, record->detail ? record->detail : "");
    add_line(&closing->sections[section_of(record)], g_get_monotonic_time(), text);
}

/* In threes: the section, a line's time and its text; or a count of further lines, and no text. */
static void export_one(GStrvBuilder *words, const char *name, gint64 number, const char *text)
{
    g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, number);

    g_strv_builder_add_many(words, name, digits, text, NULL);
}

static void export_section(GStrvBuilder *words, const Section *section, const char *name)
{
    for (guint i = 0; i < section->lines->len; i++) {
        const Line *line = &g_array_index(section->lines, Line, i);
        export_one(words, name, line->time, line->text);
    }
    export_one(words, name, section->more, "");
}

GStrv bn_closing_export(const BnClosing *closing)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    for (int i = 0; i < SECTIONS; i++)
        export_section(words, &closing->sections[i], titles[i].name);
    return g_strv_builder_end(words);
}

void bn_closing_import(BnClosing *closing, char *const *words)
{
    for (; words[0] && words[1] && words[2]; words += 3) {
        int i = SECTIONS - 1;
        while (i > 0 && !g_str_equal(words[0], titles[i].name))
            i--;
        Section *section = &closing->sections[i];
        gint64 number = g_ascii_strtoll(words[1], NULL, 10);

        if (*words[2])
            add_line(section, number, words[2]);
        else
            section->more += (guint)CLAMP(number, 0, MAX_COUNTED);
    }
}

static void append_section(GString *message, const Section *section, const char *heading)
{
    if (section->lines->len == 0)
        return;
    g_string_append_printf(message, "beneath: %s:\n", heading);
    for (guint i = 0; i < section->lines->len; i++) {
        g_autofree char *escaped = bn_text_escape(g_array_index(section->lines, Line, i).text);
        g_string_append_printf(message, "  %s\n", escaped);
    }
    if (section->more > 0)
        g_string_append_printf(message, "  and %s%u more\n",
                               section->more + MAX_NAMED < MAX_COUNTED ? "" : "at least ",
                               section->more);
}

char *bn_closing_message(const BnClosing *closing)
{
    g_autoptr(GString) message = g_string_new(NULL);

    for (int i = 0; i < SECTIONS; i++)
        append_section(message, &closing->sections[i], titles[i].heading);
    if (message->len == 0)
        return NULL;
    return g_strconcat(message->str, "beneath: see `beneath log`, and `beneath why PATH`.\n", NULL);
}

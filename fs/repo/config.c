#include "fs/repo/config.h"

#include <string.h>
#include <sys/mman.h>

#include "fs/base/fd.h"
#include "fs/host/libgit2.h"

typedef struct {
    const char *at;
    const char *end;
} Reader;

static void setting_free(void *data)
{
    BnGitSetting *setting = data;

    g_free(setting->key);
    g_free(setting->value);
    g_free(setting);
}

static void add_setting(GPtrArray *settings, const char *key, const char *value)
{
    BnGitSetting *setting = g_new(BnGitSetting, 1);

    *setting = (BnGitSetting){g_strdup(key), g_strdup(value)};
    g_ptr_array_add(settings, setting);
}

/* CRLF reads as a newline, and so does the end. */
static char next(Reader *reader)
{
    if (reader->end - reader->at >= 2 && memcmp(reader->at, "\r\n", 2) == 0)
        reader->at++;
    if (reader->at == reader->end)
        return '\n';
    return *reader->at++;
}

static void skip_line(Reader *reader)
{
    while (next(reader) != '\n')
        continue;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static bool is_name_char(char c)
{
    return g_ascii_isalnum(c) || c == '-';
}

static bool read_subsection(Reader *reader, GString *section)
{
    char c = next(reader);

    while (is_blank(c))
        c = next(reader);
    if (c != '"')
        return false;
    g_string_append_c(section, '.');
    while ((c = next(reader)) != '"') {
        if (c == '\\')
            c = next(reader);
        if (c == '\n')
            return false;
        g_string_append_c(section, c);
    }
    return next(reader) == ']';
}

static bool read_section(Reader *reader, GString *section)
{
    char c;

    g_string_truncate(section, 0);
    while (is_name_char(c = next(reader)) || c == '.')
        g_string_append_c(section, g_ascii_tolower(c));
    return is_blank(c) ? read_subsection(reader, section) : c == ']' && section->len > 0;
}

static bool read_escape(Reader *reader, GString *value)
{
    static const char written[] = "tbn\\\"";
    static const char meant[] = "\t\b\n\\\"";
    char c = next(reader);
    const char *known = strchr(written, c);

    if (known)
        g_string_append_c(value, meant[known - written]);
    return known || c == '\n';
}

static bool read_value(Reader *reader, GString *value)
{
    bool quoted = false;
    size_t kept = 0; /* the length less trailing blanks */

    for (char c; (c = next(reader)) != '\n';) {
        if (!quoted && (c == '#' || c == ';')) {
            skip_line(reader);
            break;
        }
        if (!quoted && is_blank(c)) {
            if (value->len > 0)
                g_string_append_c(value, c);
            continue;
        }
        if (c == '"')
            quoted = !quoted;
        else if (c != '\\')
            g_string_append_c(value, c);
        else if (!read_escape(reader, value))
            return false;
        kept = value->len;
    }
    g_string_truncate(value, kept);
    return !quoted;
}

static bool read_setting(Reader *reader, char c, const GString *section, GPtrArray *settings)
{
    g_autoptr(GString) key = g_string_new(section->str);
    g_autoptr(GString) value = g_string_new(NULL);

    if (section->len > 0)
        g_string_append_c(key, '.');
    for (; is_name_char(c); c = next(reader))
        g_string_append_c(key, g_ascii_tolower(c));
    while (c == ' ' || c == '\t')
        c = next(reader);
    if (c != '\n' && (c != '=' || !read_value(reader, value)))
        return false;
    add_setting(settings, key->str, c == '=' ? value->str : NULL);
    return true;
}

GPtrArray *bn_git_config_parse(GBytes *text, bool *valid)
{
    GPtrArray *settings = g_ptr_array_new_with_free_func(setting_free);
    g_autoptr(GString) section = g_string_new(NULL);
    size_t size = g_bytes_get_size(text);
    const char *start = size > 0 ? g_bytes_get_data(text, NULL) : "";
    /* git cuts a key short at a NUL, which can turn a harmless one into any other. */
    Reader reader = {start, start + strnlen(start, size)};
    bool good = true;

    if (size >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0)
        reader.at += 3;
    while (good && reader.at < reader.end) {
        char c = next(&reader);

        if (c == '#' || c == ';')
            skip_line(&reader);
        else if (c == '[')
            good = read_section(&reader, section);
        else if (g_ascii_isalpha(c))
            good = read_setting(&reader, c, section, settings);
        else
            good = c == '\n' || is_blank(c);
    }
    if (valid)
        *valid = good && reader.end == start + size;
    return settings;
}

/* libgit2 would open whatever an include names, the mount that waits for this verdict included. */
static GString *without_includes(GBytes *text)
{
    static const char word[] = "include";
    size_t size;
    const char *bytes = g_bytes_get_data(text, &size);
    GString *out = g_string_sized_new(size);

    for (size_t i = 0; i < size; i++) {
        g_string_append_c(out, bytes[i]);
        if (bytes[i] == '[' && size - i > strlen(word) &&
            g_ascii_strncasecmp(bytes + i + 1, word, strlen(word)) == 0)
            g_string_append(out, "x-");
    }
    return out;
}

static int add_entry(const git_config_entry *entry, void *settings)
{
    add_setting(settings, entry->name, entry->value);
    return 0;
}

bool bn_git_config_parse_libgit2(GBytes *text, GPtrArray **out)
{
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(setting_free);
    g_autoptr(GString) copy = without_includes(text);
    bn_autofd int fd = memfd_create("config", MFD_CLOEXEC);
    const BnLibgit2 *library = bn_libgit2();

    /* Never shut down: only the first start is slow. */
    if (!library || fd < 0 || bn_write_all(fd, copy->str, copy->len) < 0 ||
        library->git_libgit2_init() < 0)
        return false;

    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    git_config *config = NULL;
    int result = library->git_config_open_ondisk(&config, path);
    if (result == 0)
        result = library->git_config_foreach(config, add_entry, settings);
    const git_error *cause = result == 0 ? NULL : library->git_error_last();
    bool rejected = cause && cause->klass == GIT_ERROR_CONFIG;
    library->git_config_free(config);
    if (result == 0)
        *out = g_steal_pointer(&settings);
    return result == 0 || rejected;
}

bool bn_git_setting_includes(const BnGitSetting *setting)
{
    return setting->value && (g_str_equal(setting->key, "include.path") ||
                              (g_str_has_prefix(setting->key, "includeif.") &&
                               g_str_has_suffix(setting->key, ".path")));
}

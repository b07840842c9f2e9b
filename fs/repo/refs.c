#include "fs/repo/refs.h"

#include <string.h>

#include "fs/base/path.h"

#define REF_LIMIT 4096
#define PACKED_LIMIT ((size_t)1 << 30)

static int read_text(BnStore *store, const char *path, size_t limit, char **text)
{
    g_autoptr(GBytes) bytes = NULL;
    int result = bn_store_read(store, path, limit, &bytes);

    if (result == 0)
        *text = g_strdup(g_bytes_get_size(bytes) ? g_bytes_get_data(bytes, NULL) : "");
    return result == -ENOTDIR || result == -EISDIR ? -ENOENT : result;
}

int bn_git_loose_ref(BnStore *store, const char *path, char **value)
{
    int result = read_text(store, path, REF_LIMIT, value);

    if (result == 0)
        g_strchomp(*value);
    return result;
}

int bn_git_read_packed(BnStore *store, const char *dir, char **text)
{
    g_autofree char *path = bn_path_join(dir, "packed-refs");
    int result = read_text(store, path, PACKED_LIMIT, text);

    if (result == -ENOENT)
        *text = g_strdup("");
    return result == -ENOENT ? 0 : result;
}

static int make_parents(BnStore *store, const char *path)
{
    g_autofree char *above = g_strdup(path);

    for (char *slash = above; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        int result = store->ops->make(store, above, &(BnMake){.mode = S_IFDIR | 0755}, NULL, NULL);
        if (result < 0 && result != -EEXIST)
            return result;
    }
    return 0;
}

static int write_all(BnFile *file, const char *text)
{
    for (off_t done = 0, size = (off_t)strlen(text); done < size;) {
        const BnAlter write = {BN_ALTER_WRITE, text + done, done, .length = size - done};
        int result = file->store->ops->alter(file, &write, NULL);
        if (result < 0)
            return result;
        done += result;
    }
    return 0;
}

int bn_git_write(BnStore *store, const char *path, const char *text)
{
    /* Should a crash leave it, git and apply both pass over a name that ends so. */
    g_autofree char *temporary = g_strconcat(path, ".beneath.lock", NULL);
    g_autoptr(BnFile) file = NULL;
    int result = make_parents(store, path);

    store->ops->remove(store, temporary, false);
    if (result == 0)
        result = store->ops->make(store, temporary, &(BnMake){.mode = S_IFREG | 0644}, NULL, &file);
    if (result == 0)
        result = write_all(file, text);
    if (result == 0)
        result = store->ops->sync(file, true);
    return result < 0 ? result : store->ops->rename(store, temporary, path, 0);
}

/* One line of packed-refs. A comment, or the peeled value of the ref before, has no name. */
typedef struct {
    const char *start;
    const char *name;
    const char *end;
} Line;

static bool next_line(const char **text, Line *line)
{
    line->start = *text;
    line->end = strchrnul(*text, '\n');
    line->name = NULL;
    if (g_ascii_isxdigit(**text)) {
        const char *space = memchr(*text, ' ', (size_t)(line->end - *text));
        line->name = space ? space + 1 : NULL;
    }
    *text = *line->end ? line->end + 1 : line->end;
    return *line->start;
}

static char *name_of(const Line *line)
{
    return g_strndup(line->name, (size_t)(line->end - line->name));
}

static char *value_of(const Line *line)
{
    return g_strndup(line->start, (size_t)(line->name - line->start) - 1);
}

GHashTable *bn_git_parse_packed(const char *text)
{
    GHashTable *refs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    for (Line line; next_line(&text, &line);) {
        if (line.name)
            g_hash_table_insert(refs, name_of(&line), value_of(&line));
    }
    return refs;
}

char *bn_git_packed_ref(const char *text, const char *name)
{
    size_t length = strlen(name);

    for (Line line; next_line(&text, &line);) {
        if (line.name && (size_t)(line.end - line.name) == length &&
            memcmp(line.name, name, length) == 0)
            return value_of(&line);
    }
    return g_strdup("");
}

char *bn_git_packed_without(const char *text, GHashTable *names)
{
    GString *kept = g_string_new(NULL);
    bool keep = true;

    for (Line line; next_line(&text, &line);) {
        if (line.name) {
            g_autofree char *name = name_of(&line);
            keep = !g_hash_table_contains(names, name);
        }
        if (keep)
            g_string_append_len(kept, line.start, text - line.start);
    }
    return g_string_free(kept, FALSE);
}

static GStrv lines_of(GBytes *bytes)
{
    g_autofree char *text = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));

    return g_strsplit(text ? text : "", "\n", -1);
}

GBytes *bn_git_merge_reflogs(GBytes *host, GBytes *draft)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(GStrv) theirs = lines_of(host);
    g_auto(GStrv) ours = lines_of(draft);
    GString *merged = g_string_new(NULL);

    for (char **line = theirs; *line; line++) {
        g_hash_table_add(known, *line);
        if (**line)
            g_string_append_printf(merged, "%s\n", *line);
    }
    for (char **line = ours; *line; line++) {
        if (**line && !g_hash_table_contains(known, *line))
            g_string_append_printf(merged, "%s\n", *line);
    }
    return g_string_free_to_bytes(merged);
}

#include "fs/repo/index.h"

#include <stdint.h>
#include <string.h>

#include "fs/base/text.h"

/* See gitformat-index(5). */
enum {
    HEADER_BYTES = 12,
    CTIME_AT = 0,
    MTIME_AT = 8,
    INODE_AT = 20,
    MODE_AT = 24,
    SIZE_AT = 36,
    STAT_BYTES = 40,
    EXTENSION_HEADER_BYTES = 8,
    SHA1_BYTES = 20,
    SHA256_BYTES = 32,
    FLAG_EXTENDED = 0x4000,
    FLAG_STAGE = 0x3000,
    FLAG_SKIPPED = 0x4000, /* among the extended ones */
    FLAG_LENGTH = 0x0fff,
    VERSION_COMPRESSED = 4,
};

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    uint32_t version;
    size_t hash_bytes;

    /* Each may be NULL. */
    BnVisitPath visit;
    void *data;
    GString *content;
    char **shared;
    char **tree;
    GHashTable *entries;
} Cursor;

static uint32_t big_endian(const uint8_t *bytes, size_t count)
{
    uint32_t value = 0;

    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* How much of the previous name this one shares. */
static bool read_shared(Cursor *cursor, GString *name)
{
    size_t dropped = 0;

    while (cursor->at < cursor->end && dropped <= name->len) {
        uint8_t byte = *cursor->at++;

        dropped = dropped << 7 | (byte & 0x7f);
        if (!(byte & 0x80) && dropped <= name->len) {
            g_string_truncate(name, name->len - dropped);
            return true;
        }
        dropped++;
    }
    return false;
}

static void add_entry(const Cursor *cursor, const uint8_t *start, const char *name)
{
    const uint8_t *flags = start + STAT_BYTES + cursor->hash_bytes;
    g_autofree char *id = bn_text_hex(start + STAT_BYTES, cursor->hash_bytes);
    BnIndexEntry entry = {
        .mode = big_endian(start + MODE_AT, 4),
        .ino = big_endian(start + INODE_AT, 4),
        .size = big_endian(start + SIZE_AT, 4),
        .changed = {big_endian(start + CTIME_AT, 4), big_endian(start + CTIME_AT + 4, 4)},
        .modified = {big_endian(start + MTIME_AT, 4), big_endian(start + MTIME_AT + 4, 4)},
        .unmerged = big_endian(flags, 2) & FLAG_STAGE,
        .skipped = big_endian(flags, 2) & FLAG_EXTENDED && big_endian(flags + 2, 2) & FLAG_SKIPPED,
    };

    g_strlcpy(entry.id, id, sizeof entry.id);
    g_hash_table_insert(cursor->entries, g_strdup(name), g_memdup2(&entry, sizeof entry));
}

static bool read_entry(Cursor *cursor, GString *name)
{
    const uint8_t *start = cursor->at;
    size_t flags_at = STAT_BYTES + cursor->hash_bytes;

    if ((size_t)(cursor->end - start) < flags_at + 4)
        return false;
    uint32_t flags = big_endian(start + flags_at, 2);
    cursor->at += flags_at + (flags & FLAG_EXTENDED ? 4 : 2);
    if (cursor->version != VERSION_COMPRESSED)
        g_string_truncate(name, 0);
    else if (!read_shared(cursor, name))
        return false;

    const uint8_t *nul = memchr(cursor->at, 0, cursor->end - cursor->at);
    if (!nul)
        return false;
    g_string_append(name, (const char *)cursor->at);
    size_t size = nul + 1 - start;
    if (cursor->content) {
        g_string_append_len(cursor->content, (const char *)start + MODE_AT, 4);
        g_string_append_len(cursor->content, (const char *)start + STAT_BYTES,
                            (gssize)size - STAT_BYTES);
    }
    /* In a split index, an entry that replaces a shared one has no name. */
    if (cursor->visit && name->len > 0)
        cursor->visit(name->str, cursor->data);
    if (cursor->entries && name->len > 0)
        add_entry(cursor, start, name->str);
    if (cursor->version != VERSION_COMPRESSED)
        size = (size + 7) & ~(size_t)7;
    cursor->at = start + MIN(size, (size_t)(cursor->end - start));
    return MIN(name->len, FLAG_LENGTH) == (flags & FLAG_LENGTH);
}

static bool read_extension(Cursor *cursor)
{
    const uint8_t *start = cursor->at;

    if (cursor->end - start < EXTENSION_HEADER_BYTES)
        return false;
    size_t size = big_endian(start + 4, 4);
    const uint8_t *body = start + EXTENSION_HEADER_BYTES;
    if (size > (size_t)(cursor->end - body))
        return false;
    cursor->at = body + size;

    /* One that starts with a capital is a cache, which git can do without. */
    if (cursor->content && !g_ascii_isupper(*start))
        g_string_append_len(cursor->content, (const char *)start, cursor->at - start);
    if (cursor->shared && !*cursor->shared && memcmp(start, "link", 4) == 0 &&
        size >= cursor->hash_bytes) {
        g_autofree char *id = bn_text_hex(body, cursor->hash_bytes);
        *cursor->shared = g_strconcat("sharedindex.", id, NULL);
    }

    /* The root's record is first: an empty name, two counts, a newline. -1 says it is outdated. */
    const uint8_t *line_end = size > 2 ? memchr(body, '\n', size) : NULL;
    if (cursor->tree && !*cursor->tree && memcmp(start, "TREE", 4) == 0 && line_end && !body[0] &&
        body[1] != '-' && (size_t)(cursor->at - line_end) > cursor->hash_bytes)
        *cursor->tree = bn_text_hex(line_end + 1, cursor->hash_bytes);
    return true;
}

static bool scan(GBytes *index, size_t hash_bytes, Cursor cursor)
{
    g_autoptr(GString) name = g_string_new(NULL);
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(index, &size);

    if (size < HEADER_BYTES + hash_bytes || memcmp(bytes, "DIRC", 4) != 0)
        return false;
    cursor.at = bytes + HEADER_BYTES;
    cursor.end = bytes + size - hash_bytes;
    cursor.version = big_endian(bytes + 4, 4);
    cursor.hash_bytes = hash_bytes;
    for (uint32_t left = big_endian(bytes + 8, 4); left > 0; left--) {
        if (!read_entry(&cursor, name))
            return false;
    }
    while (cursor.at < cursor.end) {
        if (!read_extension(&cursor))
            return false;
    }
    return true;
}

/* The file does not say which hash it uses; with the wrong one, the lengths do not add up. */
static bool read_index(GBytes *index, Cursor wanted)
{
    if (scan(index, SHA1_BYTES, (Cursor){0}))
        return scan(index, SHA1_BYTES, wanted);
    return scan(index, SHA256_BYTES, (Cursor){0}) && scan(index, SHA256_BYTES, wanted);
}

bool bn_git_index_each(GBytes *index, BnVisitPath visit, void *data, char **shared)
{
    return read_index(index, (Cursor){.visit = visit, .data = data, .shared = shared});
}

GBytes *bn_git_index_content(GBytes *index)
{
    g_autoptr(GString) content = g_string_new(NULL);

    if (!read_index(index, (Cursor){.content = content}))
        return NULL;
    return g_string_free_to_bytes(g_steal_pointer(&content));
}

char *bn_git_index_tree(GBytes *index)
{
    char *tree = NULL;

    read_index(index, (Cursor){.tree = &tree});
    return tree;
}

GHashTable *bn_git_index_entries(GBytes *index)
{
    GHashTable *entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    if (index)
        read_index(index, (Cursor){.entries = entries});
    return entries;
}

char *bn_git_blob_id(GChecksumType hash, const void *data, size_t size)
{
    g_autoptr(GChecksum) sum = g_checksum_new(hash);
    g_autofree char *header = g_strdup_printf("blob %zu", size);

    g_checksum_update(sum, (const guchar *)header, (gssize)strlen(header) + 1);
    g_checksum_update(sum, data, (gssize)size);
    return g_strdup(g_checksum_get_string(sum));
}

#include "fs/repo/index.h"

#include <stdint.h>
#include <string.h>

#include "fs/base/path.h"

/* See gitformat-index(5). */
enum {
    HEADER_BYTES = 12,
    STAT_BYTES = 40,
    SHA1_BYTES = 20,
    SHA256_BYTES = 32,
    FLAG_EXTENDED = 0x4000,
    FLAG_LENGTH = 0x0fff,
    VERSION_COMPRESSED = 4,
};

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    uint32_t version;
    size_t hash_bytes;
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
    if (cursor->version != VERSION_COMPRESSED)
        size = (size + 7) & ~(size_t)7;
    cursor->at = start + MIN(size, (size_t)(cursor->end - start));
    return name->len > 0 && MIN(name->len, FLAG_LENGTH) == (flags & FLAG_LENGTH);
}

/* `visit` may be NULL. */
static bool scan(const uint8_t *bytes, size_t size, size_t hash_bytes,
                 void (*visit)(const char *path, void *data), void *data)
{
    Cursor cursor = {bytes + HEADER_BYTES, bytes + size, big_endian(bytes + 4, 4), hash_bytes};
    g_autoptr(GString) name = g_string_new(NULL);

    for (uint32_t left = big_endian(bytes + 8, 4); left > 0; left--) {
        if (!read_entry(&cursor, name))
            return false;
        if (visit)
            visit(name->str, data);
    }
    return true;
}

bool bn_git_index_each(GBytes *index, void (*visit)(const char *path, void *data), void *data)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(index, &size);

    if (size < HEADER_BYTES || memcmp(bytes, "DIRC", 4) != 0)
        return false;
    /* The file does not say which hash it uses; with the wrong one, the lengths do not add up. */
    if (scan(bytes, size, SHA1_BYTES, NULL, NULL))
        return scan(bytes, size, SHA1_BYTES, visit, data);
    return scan(bytes, size, SHA256_BYTES, NULL, NULL) &&
           scan(bytes, size, SHA256_BYTES, visit, data);
}

typedef struct {
    const char *path;
    bool found;
} Search;

static void compare(const char *path, void *data)
{
    Search *search = data;

    search->found = search->found || bn_path_below(search->path, path);
}

bool bn_git_index_has(GBytes *index, const char *path)
{
    Search search = {path, false};

    return bn_git_index_each(index, compare, &search) && search.found;
}

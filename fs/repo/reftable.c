#include "fs/repo/reftable.h"

#include "fs/base/path.h"
#include "fs/base/text.h"

#define MAX_TABLE_BYTES ((size_t)1 << 30)

/* See "reftable" in git's technical documentation. */
enum {
    BLOCK_SIZE_AT = 5,
    HEADER_BYTES = 24, /* version 2 adds four, which name the hash */
    VALUE_DELETED = 0,
    VALUE_SYMBOLIC = 3,
    MAX_NAME_BYTES = 4096,
};

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
} Cursor;

static size_t three_bytes(const uint8_t *at)
{
    return (size_t)at[0] << 16 | (size_t)at[1] << 8 | at[2];
}

static bool read_number(Cursor *cursor, uint64_t *number)
{
    for (*number = 0; cursor->at < cursor->end; ++*number) {
        *number = *number << 7 | (*cursor->at & 0x7f);
        if (!(*cursor->at++ & 0x80))
            return true;
    }
    return false;
}

static bool read_bytes(Cursor *cursor, uint64_t count, GString *out)
{
    if (count > (size_t)(cursor->end - cursor->at))
        return false;
    g_string_append_len(out, (const char *)cursor->at, (gssize)count);
    cursor->at += count;
    return true;
}

/* `name` holds the previous record's, whose start this one shares. */
static bool read_record(Cursor *cursor, size_t hash_bytes, GString *name, GString *value,
                        unsigned *type)
{
    uint64_t shared;
    uint64_t rest;
    uint64_t update;

    if (!read_number(cursor, &shared) || shared > name->len || !read_number(cursor, &rest) ||
        !read_bytes(cursor, rest >> 3, g_string_truncate(name, shared)) ||
        !read_number(cursor, &update))
        return false;
    *type = rest & 7;
    uint64_t size = *type * hash_bytes;
    return (*type != VALUE_SYMBOLIC || read_number(cursor, &size)) &&
           read_bytes(cursor, size, g_string_truncate(value, 0));
}

/* Names are sorted, and few come before "HEAD", so it is in the first block if anywhere. */
bool bn_reftable_find_head(GBytes *table, char **head)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) value = g_string_new(NULL);
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(table, &size);

    if (size < HEADER_BYTES + 8 || memcmp(bytes, "REFT", 4) != 0)
        return false;
    const uint8_t *block = bytes + HEADER_BYTES + (bytes[4] == 2 ? 4 : 0);
    size_t hash_bytes = bytes[4] == 2 && memcmp(block - 4, "s256", 4) == 0 ? 32 : 20;
    size_t length = three_bytes(block + 1);
    if (*block != 'r')
        return true;
    if (length < HEADER_BYTES || length > size)
        return false;

    size_t restarts = 2 + 3 * (three_bytes(bytes + length - 3) & 0xffff);
    for (Cursor cursor = {block + 4, bytes + length - MIN(restarts, length)};
         cursor.at < cursor.end;) {
        unsigned type;

        if (!read_record(&cursor, hash_bytes, name, value, &type))
            return false;
        int order = strcmp(name->str, "HEAD");
        if (order == 0) {
            g_free(*head);
            *head = g_base64_encode((const guchar *)value->str, value->len);
        }
        if (order >= 0)
            return name->len == strlen(name->str);
    }
    /* A block that is far from full is the last. */
    return length < three_bytes(bytes + BLOCK_SIZE_AT) / 2;
}

static bool play_block(Cursor cursor, size_t hash_bytes, GHashTable *refs)
{
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) value = g_string_new(NULL);
    unsigned type;

    while (cursor.at < cursor.end) {
        if (!read_record(&cursor, hash_bytes, name, value, &type) || name->len > MAX_NAME_BYTES)
            return false;
        if (type == VALUE_DELETED)
            g_hash_table_remove(refs, name->str);
        else
            g_hash_table_insert(refs, g_strdup(name->str),
                                type == VALUE_SYMBOLIC ? g_strconcat("ref: ", value->str, NULL)
                                                       : bn_text_hex(value->str, hash_bytes));
    }
    return true;
}

bool bn_reftable_play(GBytes *table, GHashTable *refs)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(table, &size);

    if (size < HEADER_BYTES + 8 || memcmp(bytes, "REFT", 4) != 0)
        return false;

    size_t at = HEADER_BYTES + (bytes[4] == 2 ? 4 : 0);
    size_t hash_bytes = bytes[4] == 2 && memcmp(bytes + at - 4, "s256", 4) == 0 ? 32 : 20;
    /* The first block's length counts the file's header. Blocks of refs come before all others. */
    for (size_t start = 0; at + 4 <= size && bytes[at] == 'r'; start = at) {
        size_t end = start + three_bytes(bytes + at + 1);
        if (end > size || end < at + 4 + 2)
            return false;
        size_t restarts = 2 + 3 * (three_bytes(bytes + end - 3) & 0xffff);
        if (restarts > end - at - 4 ||
            !play_block((Cursor){bytes + at + 4, bytes + end - restarts}, hash_bytes, refs))
            return false;
        for (at = end; at < size && bytes[at] == 0;)
            at++;
    }
    return true;
}

GStrv bn_reftable_names(GBytes *list)
{
    g_autofree char *text =
        g_strndup(list ? g_bytes_get_data(list, NULL) : NULL, list ? g_bytes_get_size(list) : 0);

    return g_strsplit(text ? g_strchomp(text) : "", "\n", -1);
}

char *bn_reftable_head(BnStore *store, const char *dir, GBytes *list)
{
    g_auto(GStrv) names = bn_reftable_names(list);
    g_autofree char *head = NULL;

    for (char **name = names; *name; name++) {
        g_autofree char *path = bn_path_join(dir, *name);
        g_autoptr(GBytes) table = NULL;

        if (bn_store_read(store, path, MAX_TABLE_BYTES, &table) < 0 ||
            !bn_reftable_find_head(table, &head))
            return NULL;
    }
    return g_steal_pointer(&head);
}

GPtrArray *bn_reftable_paths(BnStore *store, const char *git_dir)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = bn_path_join(git_dir, BN_REFTABLE_LIST);
    g_autofree char *dir = bn_path_parent(path);
    g_autoptr(GBytes) list = NULL;

    bn_store_read(store, path, MAX_TABLE_BYTES, &list);
    g_auto(GStrv) names = bn_reftable_names(list);
    for (char **name = names; *name; name++) {
        if (bn_name_check(*name) == 0)
            g_ptr_array_add(paths, bn_path_join(dir, *name));
    }
    return paths;
}

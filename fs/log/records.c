#include "fs/log/records.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/log/audit.h"
#include "fs/root/root.h"

enum {
    CHUNK_BYTES = 65536,
    MAX_LINE_BYTES = 1 << 20,
    MAX_SKIP_BYTES = 128 << 20,
};

struct BnRecords {
    char *path;
    BnHandle part; /* the file that is being read */
    BnId id;
    GString *unread;
    size_t taken;  /* of `unread` */
    GString *last; /* the line that was taken last */
    unsigned damaged;
};

BnRecords *bn_records_new(const char *path)
{
    BnRecords *records = g_new(BnRecords, 1);

    *records = (BnRecords){g_strdup(path), BN_NO_HANDLE, .unread = g_string_new(NULL),
                           .last = g_string_new(NULL)};
    return records;
}

void bn_records_free(BnRecords *records)
{
    bn_handle_close(&records->part);
    g_string_free(records->unread, TRUE);
    g_string_free(records->last, TRUE);
    g_free(records->path);
    g_free(records);
}

unsigned bn_records_damaged(const BnRecords *records)
{
    return records->damaged;
}

/* Opens the part that comes after the present one; -ENOENT if there is none yet. */
static int open_next_part(const BnRecords *records, BnHandle *out, BnStat *stat)
{
    g_autofree char *parent = bn_path_parent(records->path);
    const char *name = bn_path_name(records->path);
    g_autofree char *older_name = g_strconcat(name, BN_AUDIT_OLDER_SUFFIX, NULL);
    g_autoptr(BnRoot) dir = NULL;
    g_auto(BnHandle) newer = BN_NO_HANDLE;
    g_auto(BnHandle) older = BN_NO_HANDLE;
    BnStat older_stat;
    int result = bn_root_new(parent, &dir);

    if (result < 0)
        return result;
    result = bn_root_open(dir, name, BN_OPEN_READ, &newer, stat);
    if (result == 0 && bn_id_equal(&stat->id, &records->id))
        return -ENOENT;
    if (bn_root_open(dir, older_name, BN_OPEN_READ, &older, &older_stat) == 0 &&
        !bn_id_equal(&older_stat.id, &records->id)) {
        *out = bn_handle_steal(&older);
        *stat = older_stat;
        return 0;
    }
    *out = bn_handle_steal(&newer);
    return result;
}

static int read_chunk(BnRecords *records)
{
    char chunk[CHUNK_BYTES];
    int count = records->part.fd < 0 ? 0 : bn_check(read(records->part.fd, chunk, sizeof chunk));

    if (count > 0)
        g_string_append_len(records->unread, chunk, count);
    return count;
}

/* A rotation may copy the part that we have read into a new file. */
static int skip_what_was_read(BnRecords *records)
{
    GString *unread = records->unread;
    int result = 0;

    if (records->last->len == 0 || unread->len > 0)
        return 1;
    while (unread->len < MAX_SKIP_BYTES && (result = read_chunk(records)) > 0)
        continue;
    const char *seen = memmem(unread->str, unread->len, records->last->str, records->last->len);
    if (seen)
        records->taken = (size_t)(seen - unread->str) + records->last->len;
    return result < 0 ? result : 1;
}

/* Positive if it is worth looking for a line again. */
static int read_more(BnRecords *records)
{
    g_auto(BnHandle) next = BN_NO_HANDLE;
    BnStat stat;

    g_string_erase(records->unread, 0, (gssize)records->taken);
    records->taken = 0;
    if (records->unread->len > MAX_LINE_BYTES)
        g_string_truncate(records->unread, 0);

    int result = read_chunk(records);
    if (result != 0)
        return result;
    result = open_next_part(records, &next, &stat);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    /* A last line may have come just before the rotation. */
    result = read_chunk(records);
    if (result != 0)
        return result;

    if (records->unread->len > 0)
        g_string_append_c(records->unread, '\n');
    bn_handle_close(&records->part);
    records->part = bn_handle_steal(&next);
    records->id = stat.id;
    return skip_what_was_read(records);
}

static JsonObject *parse(const char *line, size_t length)
{
    g_autoptr(JsonParser) parser = json_parser_new_immutable();

    if (!json_parser_load_from_data(parser, line, (gssize)length, NULL))
        return NULL;
    JsonNode *root = json_parser_get_root(parser);
    if (!root || !JSON_NODE_HOLDS_OBJECT(root) ||
        !json_object_has_member(json_node_get_object(root), "version"))
        return NULL;
    return json_node_dup_object(root);
}

JsonObject *bn_records_next(BnRecords *records, GError **error)
{
    while (true) {
        const char *line = records->unread->str + records->taken;
        const char *end = memchr(line, '\n', records->unread->len - records->taken);

        if (!end) {
            int result = read_more(records);
            if (result < 0)
                bn_fail_errno(error, result, "cannot read the log %s", records->path);
            if (result <= 0)
                return NULL;
            continue;
        }
        records->taken += end + 1 - line;

        g_autoptr(JsonObject) record = parse(line, end - line);
        if (!record) {
            records->damaged++;
        } else if (bn_record_number(record, "version") == BN_AUDIT_VERSION) {
            g_string_append_len(g_string_truncate(records->last, 0), line, end + 1 - line);
            return g_steal_pointer(&record);
        } else {
            bn_fail(error,
                    "the log %s holds a record of another version than %d. Read it with the "
                    "beneath that wrote it.",
                    records->path, BN_AUDIT_VERSION);
            return NULL;
        }
    }
}

static JsonNode *member_of_type(JsonObject *record, const char *key, GType type)
{
    JsonNode *node = json_object_get_member(record, key);

    return node && json_node_get_value_type(node) == type ? node : NULL;
}

char *bn_record_text(JsonObject *record, const char *key)
{
    g_autofree char *hex_key = g_strconcat(key, "_hex", NULL);
    JsonNode *exact = member_of_type(record, hex_key, G_TYPE_STRING);
    JsonNode *plain = member_of_type(record, key, G_TYPE_STRING);

    if (!exact)
        return plain ? json_node_dup_string(plain) : NULL;

    GString *bytes = g_string_new(NULL);
    for (const char *hex = json_node_get_string(exact);
         g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]); hex += 2)
        g_string_append_c(bytes,
                          (char)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1])));
    return g_string_free(bytes, FALSE);
}

gint64 bn_record_number(JsonObject *record, const char *key)
{
    JsonNode *node = json_object_get_member(record, key);

    return node && JSON_NODE_HOLDS_VALUE(node) ? json_node_get_int(node) : 0;
}

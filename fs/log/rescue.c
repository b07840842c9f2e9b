#include "fs/log/rescue.h"

#include <string.h>

#include "fs/base/json.h"

#define UP_TO_MINUTE "%Y-%m-%dT%H:%M"

enum {
    MOST_OF_A_BURST = 32,
    MOST_DAYS = 7,
    MINUTE_LENGTH = sizeof "2000-01-01T00:00" - 1,
};

typedef struct {
    const char *text;
    size_t length;
    unsigned rank; /* among those of its reason */
} Line;

static const char *text_of(JsonObject *record, const char *key)
{
    JsonNode *node = json_object_get_member(record, key);
    bool is_text =
        node && JSON_NODE_HOLDS_VALUE(node) && json_node_get_value_type(node) == G_TYPE_STRING;

    return is_text ? json_node_get_string(node) : "";
}

/* Takes over `key`. */
static unsigned count(GHashTable *counts, char *key)
{
    unsigned seen = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1;

    g_hash_table_replace(counts, key, GUINT_TO_POINTER(seen));
    return seen;
}

/* 0 for a line that is not to be kept. */
static unsigned rank(const Line *line, const char *earliest, GHashTable *counts)
{
    g_autoptr(JsonParser) parser = json_parser_new();

    if (!json_parser_load_from_data(parser, line->text, (gssize)line->length, NULL))
        return 0;
    JsonNode *root = json_parser_get_root(parser);
    if (!root || !JSON_NODE_HOLDS_OBJECT(root))
        return 0;

    JsonObject *record = json_node_get_object(root);
    const char *time = text_of(record, "time");
    const char *reason = text_of(record, "reason");
    if (strcmp(time, earliest) < 0 ||
        count(counts, g_strdup_printf("%.*s %s %s %s", MINUTE_LENGTH, time, reason,
                                      text_of(record, "operation"), text_of(record, "command"))) >
            MOST_OF_A_BURST)
        return 0;
    return count(counts, g_strdup(reason));
}

static int by_place(const void *a, const void *b)
{
    return (((const Line *)a)->text > ((const Line *)b)->text) -
           (((const Line *)a)->text < ((const Line *)b)->text);
}

static int by_rank(const void *a, const void *b)
{
    return (int)((const Line *)a)->rank - (int)((const Line *)b)->rank;
}

GString *bn_log_rescue(GBytes *part, size_t room, gint64 now)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GDateTime) since =
        g_date_time_new_from_unix_utc((now - MOST_DAYS * G_TIME_SPAN_DAY) / G_USEC_PER_SEC);
    g_autofree char *earliest = g_date_time_format(since, UP_TO_MINUTE);
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
    gsize left;
    const char *text = g_bytes_get_data(part, &left);

    for (const char *end; left > 0 && (end = memchr(text, '\n', left)); text = end + 1) {
        Line line = {text, (size_t)(end + 1 - text), 0};

        left -= line.length;
        if ((line.rank = rank(&line, earliest, counts)))
            g_array_append_val(lines, line);
    }

    guint taken = 0;
    g_array_sort(lines, by_rank);
    for (guint i = 0; i < lines->len; i++) {
        Line line = g_array_index(lines, Line, i);

        if (line.length <= room) {
            room -= line.length;
            g_array_index(lines, Line, taken++) = line;
        }
    }
    g_array_set_size(lines, taken);
    g_array_sort(lines, by_place);

    GString *rescued = g_string_new(NULL);
    for (guint i = 0; i < taken; i++)
        g_string_append_len(rescued, g_array_index(lines, Line, i).text,
                            (gssize)g_array_index(lines, Line, i).length);
    return rescued;
}

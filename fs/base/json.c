#include "fs/base/json.h"

#include <stdio.h>

#include "fs/base/text.h"

enum {
    MAX_DEPTH = 200,
};

void bn_json_text(JsonBuilder *builder, const char *key, const char *bytes)
{
    json_builder_set_member_name(builder, key);
    if (!bytes) {
        json_builder_add_null_value(builder);
        return;
    }
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    json_builder_add_string_value(builder, valid);
    if (g_str_equal(valid, bytes))
        return;

    g_autofree char *hex_key = g_strconcat(key, "_hex", NULL);
    g_autoptr(GString) hex = g_string_new(NULL);
    for (const char *byte = bytes; *byte; byte++)
        g_string_append_printf(hex, "%02x", (unsigned char)*byte);
    json_builder_set_member_name(builder, hex_key);
    json_builder_add_string_value(builder, hex->str);
}

void bn_json_int(JsonBuilder *builder, const char *key, gint64 value)
{
    json_builder_set_member_name(builder, key);
    json_builder_add_int_value(builder, value);
}

void bn_json_bool(JsonBuilder *builder, const char *key, bool value)
{
    json_builder_set_member_name(builder, key);
    json_builder_add_boolean_value(builder, value);
}

char *bn_json_line(JsonBuilder *builder)
{
    g_autoptr(JsonNode) document = json_builder_get_root(builder);
    g_autofree char *text = json_to_string(document, FALSE);
    GString *line = g_string_new(NULL);

    /* JSON-GLib lets some control characters through. They can only be inside strings. */
    for (const char *next = text; *next; next = g_utf8_next_char(next)) {
        gunichar c = g_utf8_get_char(next);
        if (bn_text_is_control(c))
            g_string_append_printf(line, "\\u%04x", c);
        else
            g_string_append_unichar(line, c);
    }
    g_string_append_c(line, '\n');
    return g_string_free(line, FALSE);
}

void bn_json_print(JsonBuilder *builder)
{
    g_autofree char *line = bn_json_line(builder);

    (void)fputs(line, stdout);
}

static const char *after_string(const char *at)
{
    for (at++; *at && *at != '"'; at++)
        at += at[0] == '\\' && at[1];
    return at + (*at != '\0');
}

static const char *after_blank(const char *at)
{
    for (const char *end;; at = end) {
        if (g_ascii_isspace(*at))
            end = at + 1;
        else if (at[0] == '/' && at[1] == '/')
            end = at + strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*' && (end = strstr(at + 2, "*/")))
            end += 2;
        else
            return at;
    }
}

JsonNode *bn_json_parse_loosely(const char *text)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    int depth = 0;

    for (const char *at = after_blank(text), *next; *at; at = next) {
        const char *end = *at == '"' ? after_string(at) : at + 1;

        next = after_blank(end);
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        /* The parser has more kinds of quote and comment, in which a bracket would not count. */
        if (depth > MAX_DEPTH || strchr("'#/", *at))
            return NULL;
        if (*at != ',' || (*next != ']' && *next != '}'))
            g_string_append_len(plain, at, end - at);
    }
    return json_from_string(plain->str, NULL);
}

const char *bn_json_string(JsonNode *node)
{
    return JSON_NODE_HOLDS_VALUE(node) ? json_node_get_string(node) : NULL;
}

/* JSON output that stays valid, and safe on a terminal, whatever bytes a name holds. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdbool.h>

/*
 * Adds a string member, or null. Bytes that are not UTF-8 become U+FFFD, and a second member,
 * KEY_hex, then holds the exact bytes.
 */
void bn_json_text(JsonBuilder *builder, const char *key, const char *bytes);
void bn_json_int(JsonBuilder *builder, const char *key, gint64 value);
void bn_json_bool(JsonBuilder *builder, const char *key, bool value);

/* The finished document as one line, with its newline, and no raw control character. */
char *bn_json_line(JsonBuilder *builder);
/* Writes that to stdout. */
void bn_json_print(JsonBuilder *builder);

/*
 * Takes comments and trailing commas too, as settings often have them. NULL if the text is no JSON,
 * or nests so deep that the parser could run out of stack.
 */
JsonNode *bn_json_parse_loosely(const char *text);

/* The text of a string; NULL for any other value. */
const char *bn_json_string(JsonNode *node);

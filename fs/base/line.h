/*
 * The lines of a draft's journals: fields of any bytes, under a checksum that tells a whole line
 * from one that a crash cut short. Nothing here looks at a filesystem.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts a line at the end of `out`, and returns what bn_line_end() needs. */
size_t bn_line_begin(GString *out);
void bn_line_add_word(GString *out, const char *word);
void bn_line_add_number(GString *out, uint64_t number);
/* `text` may be NULL. */
void bn_line_add_text(GString *out, const char *text);
void bn_line_end(GString *out, size_t start);

/*
 * Takes the next field from *fields, which it changes in place and the result points into. Each
 * returns false, or NULL, at the end of the line and for a field of another kind.
 */
const char *bn_line_take_word(char **fields);
bool bn_line_take_number(char **fields, uint64_t *number);
bool bn_line_take_text(char **fields, const char **text);

/*
 * Hands the fields of each line to `visit`, and sets *length to the bytes that those lines take.
 * A spoilt end is left out, as a crash leaves one. Returns false, with *length at the line's
 * start, if `visit` refuses a line or a good line follows a spoilt one.
 */
typedef bool (*BnVisitLine)(char *fields, void *data);
bool bn_lines_read(const char *bytes, size_t size, BnVisitLine visit, void *data, size_t *length);

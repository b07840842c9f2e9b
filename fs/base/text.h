/* Text for people. Above all, it keeps bytes from a workspace plain text on a terminal. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* Whether a terminal would act on `c` or reorder text by it, instead of showing it. */
bool bn_text_is_control(gunichar c);

/* Appends `bytes`, with each byte of a control character or of bad UTF-8 written as \xNN. */
void bn_text_append_escaped(GString *out, const char *bytes, size_t size);
char *bn_text_escape(const char *bytes);

/* `bytes` as one word of a shell command: as they are, if that needs no quotes. */
char *bn_text_shell_word(const char *bytes);

/* Two lower-case digits for each byte. */
char *bn_text_hex(const void *bytes, size_t size);

/* Whether to colour what goes to `fd`: a terminal, and NO_COLOR unset or empty. */
bool bn_text_wants_colour(int fd);

/* The word in the NULL-terminated `words` that `typed` is likely a slip for, or NULL. */
const char *bn_text_nearest(const char *typed, const char *const *words);

/* strcmp(), as g_tree_new_full() takes it. */
static inline int bn_text_compare(const void *one, const void *other, G_GNUC_UNUSED void *data)
{
    return strcmp(one, other);
}

/* The ending of a regular noun that follows `count`. */
static inline const char *bn_plural(guint64 count)
{
    return count == 1 ? "" : "s";
}

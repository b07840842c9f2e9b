#include "fs/base/text.h"

#include <string.h>
#include <unistd.h>

enum {
    LONGEST_WORD = 64,
};

bool bn_text_is_control(gunichar c)
{
    bool bidi = c == 0x061c || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) ||
                (c >= 0x2066 && c <= 0x2069);
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || bidi;
}

void bn_text_append_escaped(GString *out, const char *bytes, size_t size)
{
    const char *end = bytes + size;

    while (bytes < end) {
        gunichar c = g_utf8_get_char_validated(bytes, end - bytes);
        if (g_unichar_validate(c) && !bn_text_is_control(c)) {
            g_string_append_unichar(out, c);
            bytes = g_utf8_next_char(bytes);
        } else {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*bytes++);
        }
    }
}

char *bn_text_escape(const char *bytes)
{
    GString *out = g_string_new(NULL);

    bn_text_append_escaped(out, bytes, strlen(bytes));
    return g_string_free(out, FALSE);
}

bool bn_text_wants_colour(int fd)
{
    const char *no_colour = g_getenv("NO_COLOR");

    return isatty(fd) && !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

/* Edits between two words; swapping neighbours counts as one. */
static size_t distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
    guint8 cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};

    for (size_t i = 0; i <= a_len; i++) {
        for (size_t j = 0; j <= b_len; j++) {
            size_t best = MAX(i, j);
            if (i > 0 && j > 0) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1U;
                best = MIN(best, cost[i - 1][j - 1] + (size_t)(a[i - 1] != b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (guint8)best;
        }
    }
    return cost[a_len][b_len];
}

const char *bn_text_nearest(const char *typed, const char *const *words)
{
    size_t typed_len = strlen(typed);
    size_t to_beat = typed_len < 5 ? 2 : 3;
    const char *nearest = NULL;

    for (; typed_len <= LONGEST_WORD && *words; words++) {
        size_t edits = distance(typed, typed_len, *words, strnlen(*words, LONGEST_WORD));
        if (edits < to_beat) {
            to_beat = edits;
            nearest = *words;
        }
    }
    return nearest;
}

char *bn_text_hex(const void *bytes, size_t size)
{
    char *hex = g_malloc0(2 * size + 1);

    for (size_t i = 0; i < 2 * size; i++)
        hex[i] = "0123456789abcdef"[((const guint8 *)bytes)[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    return hex;
}

char *bn_text_shell_word(const char *bytes)
{
    size_t plain = strspn(bytes, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/._-+@,:");

    return plain > 0 && !bytes[plain] ? g_strdup(bytes) : g_shell_quote(bytes);
}

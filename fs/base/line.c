#include "fs/base/line.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SUM_DIGITS 8

static const char hex_digits[] = "0123456789abcdef";

static void format_sum(const char *bytes, size_t size, char *digits)
{
    uint32_t sum = XXH32(bytes, size, 0);

    for (int i = SUM_DIGITS; i-- > 0; sum >>= 4)
        digits[i] = hex_digits[sum & 0xf];
}

size_t bn_line_begin(GString *out)
{
    size_t start = out->len;

    g_string_set_size(out, start + SUM_DIGITS);
    return start;
}

void bn_line_add_word(GString *out, const char *word)
{
    g_string_append_c(out, ' ');
    g_string_append(out, word);
}

void bn_line_add_number(GString *out, uint64_t number)
{
    char digits[sizeof "18446744073709551615"];
    char *first = digits + sizeof digits - 1;

    *first = '\0';
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    bn_line_add_word(out, first);
}

void bn_line_add_text(GString *out, const char *text)
{
    bn_line_add_word(out, text ? "=" : "-");
    for (const unsigned char *at = (const unsigned char *)text; at && *at; at++) {
        if (*at > ' ' && *at < 0x7f && *at != '%') {
            g_string_append_c(out, (char)*at);
        } else {
            const char escape[] = {'%', hex_digits[*at >> 4], hex_digits[*at & 0xf]};
            g_string_append_len(out, escape, sizeof escape);
        }
    }
}

void bn_line_end(GString *out, size_t start)
{
    size_t body = start + SUM_DIGITS;

    format_sum(out->str + body, out->len - body, out->str + start);
    g_string_append_c(out, '\n');
}

static char *take(char **fields)
{
    char *field = *fields;

    if (!*field)
        return NULL;
    char *end = strchrnul(field, ' ');
    *fields = *end ? end + 1 : end;
    *end = '\0';
    return field;
}

const char *bn_line_take_word(char **fields)
{
    return take(fields);
}

bool bn_line_take_number(char **fields, uint64_t *number)
{
    const char *field = take(fields);
    uint64_t value = 0;

    if (!field || !*field)
        return false;
    for (; *field; field++) {
        if (!g_ascii_isdigit(*field) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *field - '0', &value))
            return false;
    }
    *number = value;
    return true;
}

bool bn_line_take_text(char **fields, const char **text)
{
    char *field = take(fields);

    *text = NULL;
    if (!field || *field != '=')
        return field && g_str_equal(field, "-");

    char *out = field;
    for (const char *at = field + 1; *at; at++, out++) {
        *out = *at;
        if (*at != '%')
            continue;
        if (!g_ascii_isxdigit(at[1]) || !g_ascii_isxdigit(at[2]))
            return false;
        *out = (char)(g_ascii_xdigit_value(at[1]) * 16 + g_ascii_xdigit_value(at[2]));
        if (!*out)
            return false;
        at += 2;
    }
    *out = '\0';
    *text = field;
    return true;
}

static bool is_whole(const char *line, size_t size)
{
    char sum[SUM_DIGITS];

    if (size <= SUM_DIGITS || line[SUM_DIGITS] != ' ' || memchr(line, '\0', size))
        return false;
    format_sum(line + SUM_DIGITS, size - SUM_DIGITS, sum);
    return memcmp(sum, line, SUM_DIGITS) == 0;
}

bool bn_lines_read(const char *bytes, size_t size, BnVisitLine visit, void *data, size_t *length)
{
    g_autoptr(GString) fields = g_string_new(NULL);

    *length = 0;
    for (size_t at = 0; at < size;) {
        const char *line = bytes + at;
        const char *end = memchr(line, '\n', size - at);
        if (!end)
            break;
        size_t line_size = (size_t)(end - line);
        if (is_whole(line, line_size)) {
            g_string_truncate(fields, 0);
            g_string_append_len(fields, line + SUM_DIGITS + 1, end - line - SUM_DIGITS - 1);
            if (at != *length || !visit(fields->str, data))
                return false;
            *length = at + line_size + 1;
        }
        at += line_size + 1;
    }
    return true;
}

/* What libFuzzer calls, and what the targets share. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "fs/base/line.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input's lines, up to its first NUL; the last of `most` takes all that is left. */
static inline GStrv fuzz_lines(const uint8_t *data, size_t size, int most)
{
    g_autofree char *text = g_strndup((const char *)data, size);

    return g_strsplit(text ? text : "", "\n", most);
}

/* Appends the input's lines, each under the checksum that no fuzzer would guess. */
static inline void fuzz_append_summed(GString *out, const uint8_t *data, size_t size)
{
    g_auto(GStrv) lines = fuzz_lines(data, size, -1);

    for (char **line = lines; *line; line++) {
        size_t start = bn_line_begin(out);

        bn_line_add_word(out, *line);
        bn_line_end(out, start);
    }
}

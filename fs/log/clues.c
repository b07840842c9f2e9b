/* The file has five words for each clue, and each ends in NUL. */
#include "fs/log/clues.h"

#include <string.h>

#include "fs/base/fd.h"

enum {
    WORDS = 5,
    MAX_BYTES = 2 << 20,
};

struct BnClues {
    GHashTable *seen; /* GBytes: the words of one clue, which its record points into */
    GArray *records;
    GString *text;
};

BnClues *bn_clues_new(void)
{
    BnClues *clues = g_new(BnClues, 1);

    clues->seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    clues->records = g_array_new(FALSE, FALSE, sizeof(BnAuditRecord));
    clues->text = g_string_new(NULL);
    return clues;
}

void bn_clues_free(BnClues *clues)
{
    g_hash_table_unref(clues->seen);
    g_array_unref(clues->records);
    g_string_free(clues->text, TRUE);
    g_free(clues);
}

/* Reads the clue at `at`, and returns what follows it; NULL if it is cut short. */
static const char *parse(const char *at, const char *end, BnAuditRecord *out)
{
    const char **fields[WORDS] = {&out->reason, &out->path, &out->command, &out->target,
                                  &out->detail};

    for (int i = 0; i < WORDS; i++) {
        *fields[i] = at;
        if (at == end || !(at = memchr(at, '\0', (size_t)(end - at))))
            return NULL;
        at++;
    }
    return at;
}

void bn_clues_add(BnClues *clues, const BnAuditRecord *record)
{
    const char *words[WORDS] = {record->reason, record->path, record->command, record->target,
                                record->detail};
    size_t start = clues->text->len;
    BnAuditRecord kept = {0};

    for (int i = 0; i < WORDS; i++)
        g_string_append_c(g_string_append(clues->text, words[i] ? words[i] : ""), '\0');
    size_t size = clues->text->len - start;
    g_autoptr(GBytes) clue = g_bytes_new(clues->text->str + start, size);
    if (clues->text->len > MAX_BYTES || g_hash_table_contains(clues->seen, clue)) {
        g_string_truncate(clues->text, start);
        return;
    }
    const char *data = g_bytes_get_data(clue, NULL);
    parse(data, data + size, &kept);
    g_array_append_val(clues->records, kept);
    g_hash_table_add(clues->seen, g_steal_pointer(&clue));
}

int bn_clues_export(const BnClues *clues)
{
    return bn_data_fd(clues->text->str, clues->text->len);
}

void bn_clues_import(BnClues *clues, int fd)
{
    g_autoptr(GBytes) bytes = NULL;
    BnAuditRecord record = {0};
    gsize size = 0;
    const char *at = bn_read_all(fd, MAX_BYTES, &bytes) < 0 ? NULL : g_bytes_get_data(bytes, &size);

    for (const char *end = at ? at + size : NULL; (at = parse(at, end, &record));)
        bn_clues_add(clues, &record);
}

const GArray *bn_clues_list(const BnClues *clues)
{
    return clues->records;
}

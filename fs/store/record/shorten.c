#include "fs/store/record/shorten.h"

#include "fs/store/record/entry.h"

#define LONG_LOG (64 << 10)

typedef struct {
    BnRoot *dir;
    uint64_t expired; /* the time before which checkpoints go */
    uint64_t excess;  /* bytes that have to go */
    GString *out;
    uint64_t line;
    BnLogEntry floor;
    uint64_t floor_line;
    GHashTable *closed; /* from a writer to the line of its last checkpoint up to the floor */
    bool found;
} Cut;

static void find_floor(const BnLogEntry *entry, void *data)
{
    Cut *cut = data;

    cut->line++;
    if (cut->found)
        return;
    bn_log_entry_format(entry, cut->out);
    if (entry->kind == BN_LOG_CHECKPOINT) {
        cut->found = cut->excess == 0 && entry->time >= cut->expired;
        if (cut->found)
            return;
        cut->floor = (BnLogEntry){BN_LOG_CHECKPOINT, .number = entry->number, .time = entry->time,
                                  .text = "expired"};
        cut->floor_line = cut->line;
        cut->excess -= MIN(cut->excess, cut->out->len);
        g_string_truncate(cut->out, 0);
    }
    if (entry->kind == BN_LOG_CHECKPOINT || entry->kind == BN_LOG_IDLE)
        g_hash_table_insert(cut->closed, GSIZE_TO_POINTER(entry->writer),
                            GSIZE_TO_POINTER(cut->line));
}

/* Lines before the floor may belong to a later checkpoint, of another writer. */
static bool stays(const Cut *cut, const BnLogEntry *entry)
{
    if (entry->kind == BN_LOG_KEPT && entry->text && bn_segment_exists(cut->dir, entry->text))
        return true;
    return cut->line > cut->floor_line ||
           (entry->writer && entry->kind != BN_LOG_MESSAGE &&
            cut->line > GPOINTER_TO_SIZE(
                            g_hash_table_lookup(cut->closed, GSIZE_TO_POINTER(entry->writer))));
}

static void copy_line(const BnLogEntry *entry, void *data)
{
    Cut *cut = data;

    cut->line++;
    if (stays(cut, entry))
        bn_log_entry_format(entry, cut->out);
}

static void note_oldest(const BnLogEntry *entry, void *data)
{
    uint64_t *oldest = data;

    if (entry->kind == BN_LOG_CHECKPOINT && !*oldest && !g_str_equal(entry->text, "expired"))
        *oldest = entry->time;
}

/* Reads no more of the log than its first checkpoint takes. */
static uint64_t oldest_time(BnHandle file, off_t end)
{
    uint64_t oldest = 0;
    ssize_t got = 0;

    for (size_t size = 4096; !oldest && got >= 0 && got < end && size / 4096 <= (size_t)end;
         size *= 4) {
        g_autofree char *head = g_malloc(size);

        got = pread(file.fd, head, size, 0);
        bn_log_entries_read(head, (size_t)MAX(got, 0), note_oldest, &oldest);
    }
    return oldest ? oldest : G_MAXUINT64;
}

int bn_log_shorten(BnRoot *dir, BnHandle file, BnHistoryLimits limits)
{
    g_autoptr(GHashTable) closed = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GBytes) bytes = NULL;
    Cut cut = {dir, bn_history_expiry(limits), .out = out, .closed = closed};
    uint64_t share = limits.bytes / BN_LOG_SHARE;
    BnStat stat;
    int result = bn_handle_stat(file, &stat);

    if (result < 0)
        return result;
    /* Age is not asked of a long log that was made or shortened today, as that takes reading it. */
    bool young = stat.id.birth > bn_history_expiry((BnHistoryLimits){.days = 1});
    if ((uint64_t)stat.st.st_size > share)
        cut.excess = (uint64_t)stat.st.st_size - share / 2;
    else if (!cut.expired || (young && stat.st.st_size > LONG_LOG) ||
             oldest_time(file, stat.st.st_size) >= cut.expired)
        return 0;
    if (lseek(file.fd, sizeof BN_LOG_HEADER - 1, SEEK_SET) < 0)
        return bn_errno();
    result = bn_read_all(file.fd, G_MAXSSIZE, &bytes);
    if (result < 0)
        return result;

    size_t size;
    const char *lines = g_bytes_get_data(bytes, &size);
    bn_log_entries_read(lines, size, find_floor, &cut);
    if (!cut.floor_line)
        return 0;
    bn_segments_trim(dir, limits);
    g_string_assign(out, BN_LOG_HEADER);
    bn_log_entry_format(&cut.floor, out);
    cut.line = 0;
    bn_log_entries_read(lines, size, copy_line, &cut);
    return bn_root_replace(dir, BN_LOG_FILE, out->str, out->len, S_IRUSR | S_IWUSR, true);
}

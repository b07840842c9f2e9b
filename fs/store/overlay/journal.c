/* The journal's file: reading it at the start, appending to it, and keeping it short. */
#include <fcntl.h>
#include <string.h>

#include "fs/base/error.h"
#include "fs/base/times.h"
#include "fs/store/overlay/private.h"

#define MAGIC "beneath-overlay"
#define VERSION 1
#define SALT_LIMIT 32768

/* Allocated ahead, so that on a full disk a removal can still be written down. */
#define RESERVE ((off_t)32 * 1024)
/* A journal is rewritten once it has outgrown its last rewriting by this, and by as much again. */
#define SLACK ((off_t)4 * 1024 * 1024)
/* About what one name or note takes in a journal that has just been rewritten. */
#define BYTES_EACH 100

int bn_journal_write(const BnOverlay *overlay, const BnLayout *layout, BnRoot *dir, bool durable)
{
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, MAGIC " %d %" G_GUINT64_FORMAT "\n", VERSION, overlay->salt);
    bn_layout_dump(layout, text);
    return bn_root_replace(dir, BN_OVERLAY_JOURNAL, text->str, text->len, S_IRUSR | S_IWUSR,
                           durable);
}

/* Opens the journal for appending, after `end` bytes; -1 for all of them. */
static int attach(BnOverlay *overlay, off_t end)
{
    BnJournal *journal = &overlay->journal;
    BnStat stat;

    bn_handle_close(&journal->file);
    int result = bn_root_open(overlay->store.written, BN_OVERLAY_JOURNAL, BN_OPEN_WRITE,
                              &journal->file, &stat);
    if (result < 0)
        return result;
    journal->end = end < 0 ? stat.st.st_size : end;
    journal->reserved = journal->end;
    journal->compact_at = 2 * journal->end + SLACK;
    return journal->end < stat.st.st_size ? bn_check(ftruncate(journal->file.fd, end)) : 0;
}

static int rewrite(BnOverlay *overlay, BnLayout *layout)
{
    layout->next = overlay->next;
    /* Durable, since it takes the place of lines that may have been synced. */
    int result = bn_root_sync(overlay->files, "");
    /* If this one stays, it is taken up at its end, so a failed append must not lie there. */
    if (result == 0)
        result = bn_check(ftruncate(overlay->journal.file.fd, overlay->journal.end));
    if (result < 0)
        return result;
    result = bn_journal_write(overlay, layout, overlay->store.written, true);
    /* Even a failure may have come after the rename. */
    int attached = attach(overlay, -1);
    return result < 0 ? result : attached;
}

int bn_journal_replace(BnOverlay *overlay, BnLayout *layout)
{
    int result = rewrite(overlay, layout);

    bn_layout_free(result < 0 ? layout : overlay->layout);
    if (result == 0)
        overlay->layout = layout;
    return result;
}

static bool parse_header(BnOverlay *overlay, const char *text, size_t *length, GError **error)
{
    const char *dir = bn_root_path(overlay->store.written);
    g_autofree char *header = g_strndup(text, MIN(strcspn(text, "\n"), 100));
    char *fields = header;
    uint64_t version = 0;

    *length = strlen(header) + 1;
    bool ours = text[*length - 1] == '\n' && g_strcmp0(bn_line_take_word(&fields), MAGIC) == 0 &&
                bn_line_take_number(&fields, &version);
    if (ours && version != VERSION)
        return bn_fail(error,
                       "%s is in format %" G_GUINT64_FORMAT ", and this beneath knows only format "
                       "%d. Use the beneath that made it.",
                       dir, version, VERSION);
    if (!ours || !bn_line_take_number(&fields, &overlay->salt) || overlay->salt >= SALT_LIMIT)
        return bn_fail(error,
                       "%s/" BN_OVERLAY_JOURNAL " is damaged at its start. Nothing was changed; "
                       "the content of its files is in %s/" BN_OVERLAY_FILES ".",
                       dir, dir);
    return true;
}

static bool load(BnOverlay *overlay, GBytes *bytes, off_t *end, GError **error)
{
    const char *dir = bn_root_path(overlay->store.written);
    size_t size;
    const char *text = g_bytes_get_data(bytes, &size);
    size_t header;
    size_t length;

    if (!parse_header(overlay, text, &header, error))
        return false;
    overlay->layout = bn_layout_replay(text + header, size - header, &length);
    *end = (off_t)(header + length);
    if (!overlay->layout)
        return bn_fail(error,
                       "%s/" BN_OVERLAY_JOURNAL " is damaged at byte %zu. Nothing was changed; "
                       "keep a copy of %s and cut the journal to that size to get the changes "
                       "before it.",
                       dir, header + length, dir);
    return true;
}

static int create(BnOverlay *overlay, off_t *end)
{
    g_autoptr(GPtrArray) stored = NULL;
    int result = bn_root_list(overlay->files, "", &stored);

    /* To start afresh would sweep away the content of a journal that has been lost. */
    if (result < 0 || stored->len > 0)
        return result < 0 ? result : -ENOENT;
    *end = -1;
    overlay->salt = (uint64_t)g_random_int_range(0, SALT_LIMIT);
    overlay->layout = bn_layout_new();
    if (overlay->read_only)
        return 0;
    return bn_journal_write(overlay, overlay->layout, overlay->store.written, false);
}

bool bn_journal_open(BnOverlay *overlay, GError **error)
{
    BnRoot *dir = overlay->store.written;
    g_autoptr(GBytes) bytes = NULL;
    off_t end = -1;
    int result = bn_root_read(dir, BN_OVERLAY_JOURNAL, G_MAXSSIZE, &bytes);

    /* One that was never synced may be empty after a power cut. */
    if (result == -ENOENT || (result == 0 && g_bytes_get_size(bytes) == 0))
        result = create(overlay, &end);
    else if (result == 0 && !load(overlay, bytes, &end, error))
        return false;
    if (result == 0 && !overlay->read_only)
        result = attach(overlay, end);
    if (result < 0)
        return bn_fail_errno(error, result, "cannot open %s/" BN_OVERLAY_JOURNAL,
                             bn_root_path(dir));

    const BnLayout *layout = overlay->layout;
    size_t live = layout->name_count + g_hash_table_size(layout->notes);
    overlay->next = layout->next;
    overlay->journal.compact_at = (off_t)live * 2 * BYTES_EACH + SLACK;
    overlay->journal.written = 1;
    return true;
}

int bn_journal_sync(BnOverlay *overlay)
{
    BnJournal *journal = &overlay->journal;
    uint64_t written = journal->written;

    if (overlay->read_only || journal->synced >= written)
        return 0;
    /* By name, since a rewriting may swap the descriptor; that one syncs for itself. */
    int result = bn_root_sync(overlay->files, "");
    if (result == 0)
        result = bn_root_sync(overlay->store.written, BN_OVERLAY_JOURNAL);
    if (result == 0 && journal->synced == 0)
        result = bn_root_sync(overlay->store.written, "");
    if (result == 0)
        journal->synced = written;
    return result;
}

uint64_t bn_overlay_last_change(BnStore *store)
{
    BnStat stat;

    return bn_root_stat(store->written, BN_OVERLAY_JOURNAL, &stat) == 0
               ? bn_time_at_latest(stat.st.st_ctim)
               : 0;
}

static int append(BnJournal *journal, const GString *line, bool frees)
{
    off_t end = journal->end + (off_t)line->len;

    if (end + RESERVE > journal->reserved) {
        off_t length = (off_t)line->len + 2 * RESERVE;
        if (fallocate(journal->file.fd, FALLOC_FL_KEEP_SIZE, journal->end, length) == 0 ||
            (errno != ENOSPC && errno != EDQUOT))
            journal->reserved = journal->end + length;
        else if (!frees)
            return bn_errno();
    }
    /* What a failure leaves has no newline, so it is no line; the next is written over it. */
    for (size_t done = 0; done < line->len;) {
        ssize_t size = pwrite(journal->file.fd, line->str + done, line->len - done,
                              journal->end + (off_t)done);
        if (size < 0)
            return bn_errno();
        done += (size_t)size;
    }
    journal->end = end;
    journal->written++;
    return 0;
}

BnEdit bn_edit_begin(BnOverlay *overlay)
{
    BnEdit edit = {.overlay = overlay, .line = g_string_sized_new(255)};

    bn_line_begin(edit.line);
    return edit;
}

void bn_edit_clear(BnEdit *edit)
{
    g_string_free(edit->line, TRUE);
}

void bn_edit_add(BnEdit *edit, BnRecord record)
{
    bn_record_format(edit->line, &record);
}

void bn_edit_name(BnEdit *edit, const BnSlot *dir, const char *name, uint64_t number, bool covers)
{
    const BnRecord record = {.kind = BN_RECORD_NAME,
                             .dir = dir->number,
                             .name = name,
                             .number = number,
                             .covers = covers};

    bn_edit_add(edit, record);
}

int bn_edit_commit(BnEdit *edit)
{
    BnOverlay *overlay = edit->overlay;
    BnJournal *journal = &overlay->journal;

    if (overlay->read_only)
        return -EROFS;
    bn_line_end(edit->line, 0);
    /* A rewriting may have found no descriptor to spare. */
    int result = journal->file.fd < 0 ? attach(overlay, -1) : 0;
    if (result == 0)
        result = append(journal, edit->line, edit->frees);
    if (result < 0)
        return result;

    /* Memory follows the very bytes that the next opening will read. */
    g_autoptr(GArray) dropped = g_array_new(FALSE, FALSE, sizeof(BnDropped));
    g_string_truncate(edit->line, edit->line->len - 1);
    pthread_rwlock_wrlock(&overlay->layout_lock);
    if (!bn_layout_play(overlay->layout, strchr(edit->line->str, ' ') + 1, dropped)) {
        if (ftruncate(journal->file.fd, journal->end - (off_t)edit->line->len - 1) < 0)
            bn_say("cannot take back the end of the journal: %s", g_strerror(errno));
        g_error("the overlay wrote a change that it cannot read");
    }
    pthread_rwlock_unlock(&overlay->layout_lock);

    for (guint i = 0; i < dropped->len; i++) {
        const BnDropped *file = &g_array_index(dropped, BnDropped, i);
        bn_stored_drop(overlay, file->number, file->is_dir);
    }
    if (journal->end > journal->compact_at && rewrite(overlay, overlay->layout) < 0)
        journal->compact_at = 2 * journal->end;
    return 0;
}

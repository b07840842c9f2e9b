#include "fs/store/record/log.h"

#include <fcntl.h>
#include <sys/file.h>

#include "fs/base/times.h"
#include "fs/host/process.h"
#include "fs/store/record/shorten.h"

#define WRITERS "writers"
#define PRIVATE (S_IRUSR | S_IWUSR)
/* On the log's mode, which can be changed on a full disk: a line could not be written. */
#define GAP_MARK S_IXUSR

enum {
    HEADER_SIZE = sizeof BN_LOG_HEADER - 1,
    TAIL_SIZE = 4096,
    LEASE = 100 * G_TIME_SPAN_MILLISECOND,
};

struct BnLog {
    BnRoot *dir;
    BnHistoryLimits limits;
    uint64_t writer;
    BnHandle file;
    BnHandle marker; /* locked; its mtime is no earlier than our last change */
    gint64 lease;
    GString *pending;
    bool gap;
};

/* Held to number a checkpoint, to become a writer, and to replace the log. */
static int lock(BnRoot *dir, BnHandle *held)
{
    int result = bn_root_open(dir, "", BN_OPEN_READ, held, NULL);

    return result < 0 ? result : bn_check(TEMP_FAILURE_RETRY(flock(held->fd, LOCK_EX)));
}

/* The same for a verb, which must not wait for ever on a daemon that was stopped with it. */
static int await_lock(BnRoot *dir, BnHandle *held)
{
    int result = bn_root_open(dir, "", BN_OPEN_READ, held, NULL);

    return result < 0 ? result : bn_await_lock(held->fd, LOCK_EX, BN_PATIENCE);
}

static int open_log(BnRoot *dir, BnOpenFlags flags, BnHandle *out, BnStat *stat)
{
    char header[HEADER_SIZE];
    int result = bn_root_open(dir, BN_LOG_FILE, flags, out, stat);

    if (result < 0)
        return result;
    /* A power cut may leave a new log empty. */
    if (stat->st.st_size == 0)
        return -ENOENT;
    if (pread(out->fd, header, HEADER_SIZE, 0) != HEADER_SIZE ||
        memcmp(header, BN_LOG_HEADER, HEADER_SIZE) != 0)
        return -EPROTONOSUPPORT;
    return bn_check(fcntl(out->fd, F_SETFL, O_APPEND));
}

static void note_checkpoint(const BnLogEntry *entry, void *number)
{
    if (entry->kind == BN_LOG_CHECKPOINT)
        *(uint64_t *)number = entry->number;
}

static int latest_in(BnHandle file, uint64_t *number)
{
    off_t end = lseek(file.fd, 0, SEEK_END);

    *number = 0;
    for (off_t size = TAIL_SIZE, from = end; *number == 0 && from > 0; size *= 4) {
        from = MAX(end - size, 0);
        g_autofree char *tail = g_malloc((size_t)(end - from));
        ssize_t got = pread(file.fd, tail, (size_t)(end - from), from);
        if (got < 0)
            return bn_errno();
        /* Only the lines that may be one are worth parsing. */
        for (char *at = tail; (at = memmem(at, (size_t)(tail + got - at), " checkpoint ", 12));) {
            char *before = memrchr(tail, '\n', (size_t)(at - tail));
            char *after = memchr(at, '\n', (size_t)(tail + got - at));
            if (before && after)
                bn_log_entries_read(before + 1, (size_t)(after - before), note_checkpoint, number);
            at++;
        }
    }
    return 0;
}

static int append(BnHandle file, const GString *lines)
{
    ssize_t written = write(file.fd, lines->str, lines->len);

    return written < 0 ? bn_errno() : (size_t)written < lines->len ? -ENOSPC : 0;
}

/* A line of nothing is a spoilt one, and so a gap; it also ends one that was cut short. */
static int append_gap(BnHandle file)
{
    return bn_write_all(file.fd, "\n", 1);
}

static int append_checkpoint(BnHandle file, BnLogEntry checkpoint)
{
    g_autoptr(GString) line = g_string_new(NULL);
    int result = latest_in(file, &checkpoint.number);

    checkpoint.number++;
    bn_log_entry_format(&checkpoint, line);
    return result < 0 ? result : append(file, line);
}

/* Returns how many writers live. */
static int close_dead(BnRoot *dir, BnHandle file)
{
    g_autoptr(GPtrArray) markers = NULL;
    int result = bn_root_list(dir, WRITERS, &markers);
    int living = 0;

    for (guint i = 0; result == 0 && i < markers->len; i++) {
        const char *name = ((const BnEntry *)markers->pdata[i])->name;
        g_autofree char *path = g_strconcat(WRITERS "/", name, NULL);
        g_auto(BnHandle) marker = BN_NO_HANDLE;
        BnStat stat;

        if (bn_root_open(dir, path, BN_OPEN_READ, &marker, &stat) < 0)
            continue;
        if (flock(marker.fd, LOCK_EX | LOCK_NB) < 0) {
            living++;
            continue;
        }
        /* One that was ending in order has removed its file before it let go. */
        if (bn_handle_stat(marker, &stat) == 0 && stat.st.st_nlink == 0)
            continue;
        result = append_checkpoint(file,
                                   (BnLogEntry){BN_LOG_CHECKPOINT, g_ascii_strtoull(name, NULL, 10),
                                                .time = bn_time_to_ns(stat.st.st_mtim),
                                                .text = BN_CAUSE_INTERRUPTED});
        if (result == 0)
            result = bn_root_remove(dir, path, false);
    }
    return result < 0 && result != -ENOENT ? result : living;
}

/*
 * Lines are written without the lock, and a write shows a page at a time. A chown that changes
 * nothing waits for the one that is under way.
 */
static bool was_being_written(BnHandle file, off_t size)
{
    return bn_handle_chown(file, (uid_t)-1, (gid_t)-1) == 0 && lseek(file.fd, 0, SEEK_END) > size;
}

/* With the lock held. Returns how many writers live. */
static int recover(BnRoot *dir, BnHandle *file)
{
    BnStat stat;
    char last = '\n';
    int result = open_log(dir, BN_OPEN_WRITE, file, &stat);

    if (result < 0)
        return result;
    if (pread(file->fd, &last, 1, stat.st.st_size - 1) < 0)
        return bn_errno();
    bool marked = stat.st.st_mode & GAP_MARK;
    if (marked || (last != '\n' && !was_being_written(*file, stat.st.st_size)))
        result = append_gap(*file);
    int living = result < 0 ? result : close_dead(dir, *file);
    if (living < 0 || !marked)
        return living;
    /* What follows the gap can be taken back by itself. */
    result = append_checkpoint(*file, (BnLogEntry){BN_LOG_CHECKPOINT, G_MAXUINT64,
                                                   .time = (uint64_t)g_get_real_time() * 1000,
                                                   .text = BN_CAUSE_UNRECORDED});
    if (result == 0)
        result = bn_handle_chmod(*file, PRIVATE);
    return result < 0 ? result : living;
}

static int tidy_locked(BnRoot *dir, BnHistoryLimits limits)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;
    int living = recover(dir, &file);

    /* Without the room to shorten it, a log is still good. */
    if (living == 0)
        bn_log_shorten(dir, file, limits);
    return MIN(living, 0);
}

/* An empty log stands for a history whose first lines could not be written. */
static int begin_log(BnRoot *dir, BnHistoryLimits limits)
{
    BnStat stat;
    bool gap = bn_root_stat(dir, BN_LOG_FILE, &stat) == 0;
    int result = bn_root_replace(dir, BN_LOG_FILE, BN_LOG_HEADER, HEADER_SIZE,
                                 PRIVATE | (gap ? GAP_MARK : 0), false);

    return result == 0 && gap ? tidy_locked(dir, limits) : result;
}

static char *marker_of(const BnLog *log)
{
    return g_strdup_printf(WRITERS "/%" G_GUINT64_FORMAT, log->writer);
}

static int become_writer(BnLog *log)
{
    g_autofree char *path = marker_of(log);
    g_auto(BnHandle) held = BN_NO_HANDLE;
    g_auto(BnHandle) file = BN_NO_HANDLE;
    BnStat stat;
    int result = lock(log->dir, &held);

    if (result == 0)
        result = tidy_locked(log->dir, log->limits);
    if (result == -ENOENT)
        result = begin_log(log->dir, log->limits);
    if (result == 0)
        result = open_log(log->dir, BN_OPEN_WRITE, &file, &stat);
    if (result == 0)
        result = bn_root_make_dirs(log->dir, WRITERS, S_IRWXU);
    if (result == 0)
        result =
            bn_root_make(log->dir, path, &(BnMake){.mode = S_IFREG | PRIVATE}, &log->marker, NULL);
    if (result < 0)
        return result;
    log->file = bn_handle_steal(&file);
    log->lease = 0;
    bn_log_note_busy(log, g_get_real_time());
    return bn_check(flock(log->marker.fd, LOCK_EX));
}

BnLog *bn_log_new(BnRoot *dir, BnHistoryLimits limits)
{
    BnLog *log = g_new(BnLog, 1);

    *log = (BnLog){.dir = bn_root_ref(dir),
                   .limits = limits,
                   .writer = (uint64_t)g_random_int() + 1,
                   .file = BN_NO_HANDLE,
                   .marker = BN_NO_HANDLE,
                   .pending = g_string_new(NULL)};
    return log;
}

void bn_log_rest(BnLog *log)
{
    g_autofree char *path = marker_of(log);

    /* After a gap, whoever comes next has to close our lines. */
    if (log->marker.fd >= 0 && !log->gap)
        bn_root_remove(log->dir, path, false);
    bn_handle_close(&log->marker);
    bn_handle_close(&log->file);
    log->writer++;
}

void bn_log_free(BnLog *log)
{
    bn_log_rest(log);
    g_string_free(log->pending, TRUE);
    bn_root_unref(log->dir);
    g_free(log);
}

void bn_log_add(BnLog *log, BnLogEntry entry)
{
    entry.writer = log->writer;
    bn_log_entry_format(&entry, log->pending);
}

static int note_gap(BnLog *log, int result)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;

    if (result < 0 && !log->gap) {
        int opened = bn_root_open(log->dir, BN_LOG_FILE, BN_OPEN_PATH, &file, NULL);
        if (opened == 0)
            bn_handle_chmod(file, PRIVATE | GAP_MARK);
        else if (opened == -ENOENT)
            bn_root_make(log->dir, BN_LOG_FILE, &(BnMake){.mode = S_IFREG | PRIVATE | GAP_MARK},
                         NULL, NULL);
    }
    log->gap = result < 0;
    return result;
}

int bn_log_flush(BnLog *log)
{
    if (log->pending->len == 0)
        return 0;
    int result = log->file.fd < 0 ? become_writer(log) : 0;

    if (result == 0 && log->gap && (result = append_gap(log->file)) == 0)
        bn_handle_chmod(log->file, PRIVATE);
    if (result == 0)
        result = append(log->file, log->pending);
    g_string_truncate(log->pending, 0);
    return note_gap(log, result);
}

void bn_log_note_busy(BnLog *log, gint64 now)
{
    if (now + LEASE / 2 < log->lease || log->marker.fd < 0)
        return;
    log->lease = now + LEASE;
    struct timespec until = bn_time_from_ns((uint64_t)log->lease * 1000);
    bn_handle_set_times(log->marker, (struct timespec[]){until, until});
}

static void note_floor(const BnLogEntry *entry, void *is_floor)
{
    *(bool *)is_floor = entry->kind == BN_LOG_CHECKPOINT && entry->writer == 0;
}

static bool ends_with_floor(BnHandle file)
{
    char tail[TAIL_SIZE];
    off_t end = lseek(file.fd, 0, SEEK_END);
    ssize_t got = pread(file.fd, tail, sizeof tail, MAX(end - TAIL_SIZE, 0));
    bool is_floor = false;

    bn_log_entries_read(tail, (size_t)MAX(got, 0), note_floor, &is_floor);
    return is_floor;
}

int bn_log_checkpoint(BnLog *log, const char *cause, bool floor)
{
    g_auto(BnHandle) held = BN_NO_HANDLE;
    int result = log->file.fd < 0 ? become_writer(log) : 0;

    if (result == 0)
        result = bn_log_flush(log);
    if (result == 0)
        result = lock(log->dir, &held);
    if (result == 0)
        result = MIN(close_dead(log->dir, log->file), 0);
    if (result == 0 && !(floor && ends_with_floor(log->file)))
        result = append_checkpoint(
            log->file, (BnLogEntry){BN_LOG_CHECKPOINT, floor ? 0 : log->writer,
                                    .time = (uint64_t)g_get_real_time() * 1000, .text = cause});
    return note_gap(log, result);
}

int bn_log_read(BnRoot *dir, GBytes **lines, bool *gap)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;
    BnStat stat = {0};
    int result = open_log(dir, BN_OPEN_READ, &file, &stat);

    *gap = stat.st.st_mode & GAP_MARK;
    if (result == -ENOENT)
        *lines = g_bytes_new_static("", 0);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    return lseek(file.fd, HEADER_SIZE, SEEK_SET) < 0 ? bn_errno()
                                                     : bn_read_all(file.fd, G_MAXSSIZE, lines);
}

int bn_log_latest(BnRoot *dir, uint64_t *number)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;
    BnStat stat;
    int result = open_log(dir, BN_OPEN_READ, &file, &stat);

    *number = 0;
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    return latest_in(file, number);
}

int bn_log_tidy(BnRoot *dir, BnHistoryLimits limits)
{
    g_auto(BnHandle) held = BN_NO_HANDLE;
    int result = await_lock(dir, &held);

    if (result == 0)
        result = tidy_locked(dir, limits);
    return result == -ENOENT ? 0 : result;
}

int bn_log_clear(BnRoot *dir)
{
    g_autoptr(GString) text = g_string_new(BN_LOG_HEADER);
    g_auto(BnHandle) held = BN_NO_HANDLE;
    g_auto(BnHandle) file = BN_NO_HANDLE;
    BnLogEntry floor = {BN_LOG_CHECKPOINT, .time = (uint64_t)g_get_real_time() * 1000,
                        .text = "cleared"};
    int result = await_lock(dir, &held);

    if (result == 0)
        result = recover(dir, &file);
    if (result > 0)
        return -EBUSY;
    if (result == -ENOENT)
        return 0;
    if (result == 0)
        result = latest_in(file, &floor.number);
    if (result == 0 || result == -EPROTONOSUPPORT)
        bn_segments_trim(dir, (BnHistoryLimits){0});
    if (floor.number)
        bn_log_entry_format(&floor, text);
    return result < 0 && result != -EPROTONOSUPPORT
               ? result
               : bn_root_replace(dir, BN_LOG_FILE, text->str, text->len, PRIVATE, true);
}

#include "fs/log/audit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "fs/base/error.h"
#include "fs/base/json.h"
#include "fs/log/rescue.h"
#include "fs/root/root.h"

enum {
    /* A record that comes again within this time is only counted. */
    QUIET_MICROSECONDS = 10 * G_USEC_PER_SEC,
    MAX_TALLIES = 1024,
    MAX_FIELD_BYTES = 4096,
    MIN_LIMIT = 4096,
    MAX_RESCUE_BYTES = 64 << 20,
    LOCK_TRIES = 100,
    LOCK_PAUSE_MICROSECONDS = 200,
};

/* A record that was written lately, and how often it has come since. */
typedef struct {
    BnAuditRecord record; /* its strings are in `strings` */
    GPtrArray *strings;
    gint64 written_at; /* monotonic */
    gint64 seen_at;    /* wall clock */
    guint64 pending;
} Tally;

struct BnAudit {
    BnRoot *dir;
    char *name;
    char *older_name;
    uint64_t part_limit;
    BnAuditListener listener;
    void *listener_data;

    GMutex lock;         /* guards the rest */
    GHashTable *tallies; /* by BnAuditRecord, whatever its pid */
    gint64 swept_at;
};

static guint record_hash(const void *key)
{
    const BnAuditRecord *record = key;

    return g_str_hash(record->path) ^ g_str_hash(record->operation);
}

static gboolean record_equal(const void *first, const void *second)
{
    const BnAuditRecord *a = first;
    const BnAuditRecord *b = second;

    return a->allowed == b->allowed && g_str_equal(a->path, b->path) &&
           g_str_equal(a->operation, b->operation) && g_str_equal(a->reason, b->reason) &&
           g_strcmp0(a->target, b->target) == 0 && g_strcmp0(a->detail, b->detail) == 0 &&
           g_strcmp0(a->command, b->command) == 0;
}

static void tally_free(void *data)
{
    Tally *tally = data;

    g_ptr_array_unref(tally->strings);
    g_free(tally);
}

/* A text that is too long keeps its two ends. */
static const char *keep(Tally *tally, const char *text, size_t limit)
{
    if (!text)
        return NULL;

    size_t length = strlen(text);
    int half = (int)(limit / 2);
    char *copy = length <= limit ? g_strdup(text)
                                 : g_strdup_printf("%.*s[...]%s", half, text, text + length - half);
    g_ptr_array_add(tally->strings, copy);
    return copy;
}

static Tally *tally_new(const BnAudit *audit, const BnAuditRecord *record)
{
    /* Three fields can be long, and escaping can make eight bytes of one. */
    size_t limit = MIN(MAX_FIELD_BYTES, audit->part_limit / 32);
    Tally *tally = g_new0(Tally, 1);

    tally->strings = g_ptr_array_new_with_free_func(g_free);
    tally->record = (BnAuditRecord){
        .allowed = record->allowed,
        .operation = keep(tally, record->operation, limit),
        .path = keep(tally, record->path, limit),
        .target = keep(tally, record->target, limit),
        .reason = keep(tally, record->reason, limit),
        .detail = keep(tally, record->detail, limit),
        .command = keep(tally, record->command, limit),
    };
    return tally;
}

static char *format_time(gint64 microseconds)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(microseconds / G_USEC_PER_SEC);
    g_autofree char *seconds = g_date_time_format(time, "%Y-%m-%dT%H:%M:%S");

    return g_strdup_printf("%s.%03dZ", seconds, (int)(microseconds % G_USEC_PER_SEC / 1000));
}

static char *format_line(const Tally *tally)
{
    const BnAuditRecord *record = &tally->record;
    g_autoptr(JsonBuilder) json = json_builder_new();
    g_autofree char *time = format_time(tally->seen_at);

    json_builder_begin_object(json);
    bn_json_int(json, "version", BN_AUDIT_VERSION);
    bn_json_text(json, "time", time);
    bn_json_bool(json, "allowed", record->allowed);
    bn_json_text(json, "operation", record->operation);
    bn_json_text(json, "path", record->path);
    bn_json_text(json, "target", record->target);
    bn_json_text(json, "reason", record->reason);
    bn_json_text(json, "detail", record->detail);
    bn_json_int(json, "pid", record->pid);
    bn_json_text(json, "command", record->command);
    bn_json_int(json, "count", (gint64)tally->pending);
    json_builder_end_object(json);
    return bn_json_line(json);
}

static int open_log(const BnAudit *audit, BnHandle *out)
{
    const BnMake file = {.mode = S_IFREG | S_IRUSR | S_IWUSR};
    int result = bn_root_open(audit->dir, audit->name, BN_OPEN_WRITE, out, NULL);

    if (result == -ENOENT)
        result = bn_root_make(audit->dir, audit->name, &file, out, NULL);
    if (result == -EEXIST)
        result = bn_root_open(audit->dir, audit->name, BN_OPEN_WRITE, out, NULL);
    return result < 0 ? result : bn_check(fcntl(out->fd, F_SETFL, O_APPEND));
}

/* A daemon that was stopped while it held the lock must not stop this one. */
static bool lock_briefly(BnHandle log)
{
    for (int i = 0; i < LOCK_TRIES; i++) {
        if (flock(log.fd, LOCK_EX | LOCK_NB) == 0)
            return true;
        if (errno != EWOULDBLOCK)
            break;
        g_usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return false;
}

/* Makes the log the older part, after what is rescued of the one that it replaces. */
static int rotate(const BnAudit *audit, uint64_t size)
{
    g_autoptr(GString) rescued = NULL;
    g_autoptr(GBytes) older = NULL;
    g_autoptr(GBytes) newer = NULL;
    size_t room = audit->part_limit - MIN(size, audit->part_limit);

    if (bn_root_read(audit->dir, audit->older_name, MAX_RESCUE_BYTES, &older) == 0)
        rescued = bn_log_rescue(older, MIN(room, audit->part_limit / 4), g_get_real_time());
    if (rescued && rescued->len > 0 &&
        bn_root_read(audit->dir, audit->name, MAX_RESCUE_BYTES, &newer) == 0) {
        g_string_append_len(rescued, g_bytes_get_data(newer, NULL),
                            (gssize)g_bytes_get_size(newer));
        if (bn_root_replace(audit->dir, audit->older_name, rescued->str, rescued->len,
                            S_IRUSR | S_IWUSR, false) == 0)
            return bn_root_remove(audit->dir, audit->name, false);
    }
    return bn_root_rename(audit->dir, audit->name, audit->dir, audit->older_name, 0);
}

/* -EAGAIN if the file has become the older part, by our hand or another daemon's. */
static int try_append(const BnAudit *audit, const char *line)
{
    g_auto(BnHandle) log = BN_NO_HANDLE;
    size_t length = strlen(line);
    BnStat opened;
    BnStat named;
    int result = open_log(audit, &log);

    if (result < 0)
        return result;
    bool locked = lock_briefly(log);
    result = bn_handle_stat(log, &opened);
    if (result < 0)
        return result;
    if (bn_root_stat(audit->dir, audit->name, &named) < 0 || !bn_id_equal(&opened.id, &named.id))
        return -EAGAIN;
    /* Without the lock it goes on into the spare quarter, since another may be rotating it. */
    uint64_t size = (uint64_t)opened.st.st_size;
    if (size > 0 && size + length > (locked ? audit->part_limit / 4 * 3 : audit->part_limit)) {
        result = rotate(audit, size);
        return result < 0 ? result : -EAGAIN;
    }

    /* Half a line, as a full disk leaves it, would spoil the next one too. */
    result = bn_write_all(log.fd, line, length);
    if (result < 0 && locked && ftruncate(log.fd, opened.st.st_size) < 0)
        return bn_errno();
    return result;
}

/* If it cannot be written, the count stays pending. */
static void write_pending(const BnAudit *audit, Tally *tally)
{
    if (tally->pending == 0)
        return;

    g_autofree char *line = format_line(tally);
    int result = -EAGAIN;
    for (int i = 0; i < 4 && result == -EAGAIN; i++)
        result = try_append(audit, line);
    if (result == 0)
        tally->pending = 0;
}

/* Writes and forgets the tallies that were last written before `time`. */
static void sweep(BnAudit *audit, gint64 time)
{
    GHashTableIter iter;
    void *value;

    g_hash_table_iter_init(&iter, audit->tallies);
    while (g_hash_table_iter_next(&iter, NULL, &value)) {
        Tally *tally = value;

        if (tally->written_at < time) {
            write_pending(audit, tally);
            g_hash_table_iter_remove(&iter);
        }
    }
}

BnAudit *bn_audit_new_unwritten(void)
{
    BnAudit *audit = g_new0(BnAudit, 1);

    audit->tallies = g_hash_table_new_full(record_hash, record_equal, NULL, tally_free);
    g_mutex_init(&audit->lock);
    return audit;
}

BnAudit *bn_audit_new(BnRoot *dir, const char *name, uint64_t limit, GError **error)
{
    if (limit < MIN_LIMIT) {
        bn_fail(error, "log-size is too small to hold a record. Set it to 4K or more.");
        return NULL;
    }

    g_autoptr(BnAudit) audit = bn_audit_new_unwritten();
    audit->dir = bn_root_ref(dir);
    audit->name = g_strdup(name);
    audit->older_name = g_strconcat(name, BN_AUDIT_OLDER_SUFFIX, NULL);
    audit->part_limit = limit / 2;

    g_auto(BnHandle) log = BN_NO_HANDLE;
    int result = open_log(audit, &log);
    if (result == -ENXIO || result == -ELOOP || result == -EISDIR) {
        bn_fail(error, "the log %s/%s is not a regular file. Name one with --log.",
                bn_root_path(dir), name);
        return NULL;
    }
    if (result < 0 && result != -ENOSPC && result != -EDQUOT) {
        bn_fail_errno(error, result, "cannot open the log %s/%s", bn_root_path(dir), name);
        return NULL;
    }
    return g_steal_pointer(&audit);
}

void bn_audit_free(BnAudit *audit)
{
    if (!audit)
        return;
    sweep(audit, G_MAXINT64);
    g_hash_table_unref(audit->tallies);
    g_mutex_clear(&audit->lock);
    bn_root_unref(audit->dir);
    g_free(audit->name);
    g_free(audit->older_name);
    g_free(audit);
}

BnRoot *bn_audit_dir(const BnAudit *audit)
{
    return audit->dir;
}

void bn_audit_tell(BnAudit *audit, const BnAuditRecord *record)
{
    if (audit->listener)
        audit->listener(audit->listener_data, record);
}

void bn_audit_write(BnAudit *audit, const BnAuditRecord *record)
{
    bn_audit_tell(audit, record);
    if (!audit->dir)
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&audit->lock);
    gint64 now = g_get_monotonic_time();

    if (g_hash_table_size(audit->tallies) >= MAX_TALLIES) {
        sweep(audit, G_MAXINT64);
    } else if (now - audit->swept_at > G_USEC_PER_SEC) {
        sweep(audit, now - QUIET_MICROSECONDS);
        audit->swept_at = now;
    }

    Tally *fresh = tally_new(audit, record);
    Tally *known = g_hash_table_lookup(audit->tallies, &fresh->record);
    Tally *tally = known ? known : fresh;
    tally->pending++;
    tally->record.pid = record->pid;
    tally->seen_at = g_get_real_time();
    if (known) {
        tally_free(fresh);
        return;
    }
    tally->written_at = now;
    g_hash_table_insert(audit->tallies, &tally->record, tally);
    write_pending(audit, tally);
}

void bn_audit_flush(BnAudit *audit)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&audit->lock);

    sweep(audit, G_MAXINT64);
}

void bn_audit_listen(BnAudit *audit, BnAuditListener listener, void *data)
{
    audit->listener = listener;
    audit->listener_data = data;
}

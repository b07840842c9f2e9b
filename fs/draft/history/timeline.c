#include "fs/draft/history/timeline.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/recording.h"

/* What a writer has logged since its last checkpoint. */
typedef struct {
    GPtrArray *events;
    GPtrArray *commands;
    GHashTable *open; /* by path, the events that have no `after` yet */
} Writer;

typedef struct {
    BnTimeline *timeline;
    GHashTable *writers;
    GHashTable *segments; /* whether each exists */
} Reader;

static void writer_free(void *data)
{
    Writer *writer = data;

    g_ptr_array_unref(writer->events);
    g_ptr_array_unref(writer->commands);
    g_hash_table_unref(writer->open);
    g_free(writer);
}

static void checkpoint_free(void *data)
{
    BnCheckpoint *checkpoint = data;

    g_ptr_array_unref(checkpoint->commands);
    g_ptr_array_unref(checkpoint->events);
    g_free(checkpoint);
}

static Writer *writer_of(const Reader *reader, uint64_t number)
{
    Writer *writer = g_hash_table_lookup(reader->writers, GSIZE_TO_POINTER(number));

    if (!writer) {
        writer = g_new(Writer, 1);
        *writer = (Writer){g_ptr_array_new(), g_ptr_array_new(),
                           g_hash_table_new(g_str_hash, g_str_equal)};
        g_hash_table_insert(reader->writers, GSIZE_TO_POINTER(number), writer);
    }
    return writer;
}

static char *own(const Reader *reader, const char *text)
{
    return text ? g_string_chunk_insert_const(reader->timeline->texts, text) : NULL;
}

static BnState own_state(const Reader *reader, BnState state)
{
    state.target = own(reader, state.target);
    state.source = own(reader, state.source);
    return state;
}

static void add_event(const Reader *reader, Writer *writer, const BnLogEntry *entry)
{
    BnEvent *event = g_new(BnEvent, 1);

    *event = (BnEvent){entry->kind,
                       BN_NOW,
                       own(reader, entry->text),
                       own(reader, entry->to),
                       entry->number != 0,
                       .before = own_state(reader, entry->state)};
    g_ptr_array_add(reader->timeline->events, event);
    g_ptr_array_add(writer->events, event);
    if (entry->kind == BN_LOG_BEFORE) {
        event->until = G_MAXUINT64;
        g_hash_table_insert(writer->open, (char *)event->path, event);
    }
}

static void add_after(const Reader *reader, Writer *writer, const BnLogEntry *entry)
{
    BnEvent *event = g_hash_table_lookup(writer->open, entry->text);

    if (!event)
        return;
    event->after = own_state(reader, entry->state);
    event->until = 0;
    g_hash_table_remove(writer->open, entry->text);
}

static void add_kept(const Reader *reader, const BnLogEntry *entry)
{
    char *segment = own(reader, entry->text);
    void *exists = NULL;

    if (segment && !g_hash_table_lookup_extended(reader->segments, segment, NULL, &exists)) {
        exists = bn_segment_exists(reader->timeline->dir, segment) ? segment : NULL;
        g_hash_table_insert(reader->segments, segment, exists);
    }
    g_hash_table_add(reader->timeline->kept,
                     g_memdup2(&(BnKept){entry->number, exists, entry->offset}, sizeof(BnKept)));
}

/* Lines that changed nothing go with whichever checkpoint comes next. */
static void close_step(const Reader *reader, const Writer *writer, const BnLogEntry *entry)
{
    BnTimeline *timeline = reader->timeline;
    bool idle = entry->kind == BN_LOG_IDLE;

    for (guint i = 0; i < writer->events->len; i++) {
        BnEvent *event = writer->events->pdata[i];

        event->checkpoint = idle ? timeline->latest + 1 : entry->number;
        event->until = event->until ? MAX(entry->time, 1) : 0;
    }
    if (!idle) {
        BnCheckpoint *checkpoint = g_new(BnCheckpoint, 1);

        *checkpoint = (BnCheckpoint){entry->number, entry->time, own(reader, entry->text),
                                     .commands = g_ptr_array_ref(writer->commands),
                                     .events = g_ptr_array_ref(writer->events)};
        g_ptr_array_add(timeline->checkpoints, checkpoint);
        timeline->latest = MAX(timeline->latest, entry->number);
        if (entry->writer == 0)
            timeline->floor = checkpoint;
    }
    g_hash_table_remove(reader->writers, GSIZE_TO_POINTER(entry->writer));
}

static void add_message(const Reader *reader, const BnLogEntry *entry)
{
    const GPtrArray *checkpoints = reader->timeline->checkpoints;

    for (guint i = checkpoints->len + 1; i-- > 0;) {
        BnCheckpoint *checkpoint = i ? checkpoints->pdata[i - 1] : &reader->timeline->start;
        if (checkpoint->number != entry->number)
            continue;
        g_autofree char *both = g_strjoin("; ", checkpoint->message, entry->text, NULL);
        checkpoint->message = own(reader, checkpoint->message ? both : entry->text);
        return;
    }
}

static void read_entry(const BnLogEntry *entry, void *data)
{
    const Reader *reader = data;
    Writer *writer = writer_of(reader, entry->writer);

    switch (entry->kind) {
    case BN_LOG_BEFORE:
    case BN_LOG_EDIT:
    case BN_LOG_MOVE:
        add_event(reader, writer, entry);
        break;
    case BN_LOG_AFTER:
        add_after(reader, writer, entry);
        break;
    case BN_LOG_KEPT:
        add_kept(reader, entry);
        break;
    case BN_LOG_COMMAND:
        g_ptr_array_add(writer->commands, own(reader, entry->text));
        break;
    case BN_LOG_GAP:
        reader->timeline->gap = reader->timeline->latest + 1;
        break;
    case BN_LOG_IDLE:
    case BN_LOG_CHECKPOINT:
        close_step(reader, writer, entry);
        break;
    case BN_LOG_MESSAGE:
        add_message(reader, entry);
        break;
    case BN_LOG_NOTE:
        g_array_append_vals(reader->timeline->notes,
                            &(BnOldNote){reader->timeline->latest + 1, own(reader, entry->text),
                                         own(reader, entry->to)},
                            1);
        break;
    }
}

BnTimeline *bn_timeline_read(BnRoot *dir, const char *draft, GError **error)
{
    g_autoptr(GBytes) lines = NULL;
    bool gap = false;
    int result = bn_log_read(dir, &lines, &gap);

    if (result < 0) {
        bn_history_fail(error, result, dir);
        return NULL;
    }
    g_autoptr(GHashTable) writers = g_hash_table_new_full(NULL, NULL, NULL, writer_free);
    g_autoptr(GHashTable) segments = g_hash_table_new(NULL, NULL);
    BnTimeline *timeline = g_new(BnTimeline, 1);
    *timeline = (BnTimeline){
        .dir = bn_root_ref(dir),
        .title = draft ? g_strconcat("the draft ", draft, NULL) : g_strdup("this workspace"),
        .checkpoints = g_ptr_array_new_with_free_func(checkpoint_free),
        .events = g_ptr_array_new_with_free_func(g_free),
        .notes = g_array_new(FALSE, FALSE, sizeof(BnOldNote)),
        .of_draft = draft != NULL,
        .kept = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .texts = g_string_chunk_new(1 << 16),
    };
    bn_log_entries_read(g_bytes_get_data(lines, NULL), g_bytes_get_size(lines), read_entry,
                        &(Reader){timeline, writers, segments});
    if (gap)
        timeline->gap = timeline->latest + 1;
    return timeline;
}

void bn_timeline_free(BnTimeline *timeline)
{
    g_ptr_array_unref(timeline->checkpoints);
    g_ptr_array_unref(timeline->events);
    g_array_unref(timeline->notes);
    g_hash_table_unref(timeline->kept);
    g_string_chunk_free(timeline->texts);
    bn_root_unref(timeline->dir);
    g_free(timeline->title);
    g_free(timeline);
}

const BnKept *bn_timeline_kept(const BnTimeline *timeline, uint64_t version)
{
    return g_hash_table_lookup(timeline->kept, &version);
}

static const char *floor_reason(const BnTimeline *timeline)
{
    static const char *const reasons[][2] = {
        {"expired", "the history before it has passed its limit of size or age"},
        {"cleared", "the history before it was cleared"},
        {"begun", "the draft's history begins there"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (g_str_equal(timeline->floor->cause, reasons[i][0]))
            return reasons[i][1];
    return "an apply, undo or sync changed what lies beneath the draft";
}

bool bn_timeline_check(const BnTimeline *timeline, uint64_t number, GError **error)
{
    if (number > timeline->latest)
        return bn_fail(error,
                       "%s has no checkpoint %" G_GUINT64_FORMAT
                       "; its latest is %" G_GUINT64_FORMAT ". `beneath history` lists them.",
                       timeline->title, number, timeline->latest);
    if (timeline->floor && number < timeline->floor->number && (number || !timeline->of_draft))
        return bn_fail(error,
                       "checkpoint %" G_GUINT64_FORMAT " of %s can no longer be reached. The "
                       "earliest that can is %" G_GUINT64_FORMAT ": %s.",
                       number, timeline->title, timeline->floor->number, floor_reason(timeline));
    return true;
}

static void move_back(GHashTable *missing, const BnEvent *move)
{
    g_autoptr(GList) paths = g_hash_table_get_keys(missing);

    for (GList *at = paths; at; at = at->next) {
        const char *rest = bn_path_below(move->to, at->data);

        at->data = rest ? bn_path_join(move->path, rest) : g_strdup(at->data);
    }
    g_hash_table_remove_all(missing);
    for (GList *at = paths; at; at = at->next)
        g_hash_table_add(missing, at->data);
}

static void note_needs(const BnTimeline *timeline, const GPtrArray *events, GHashTable *missing)
{
    for (guint i = events->len; i-- > 0;) {
        const BnEvent *event = events->pdata[i];
        const BnKept *kept = bn_timeline_kept(timeline, event->before.version);

        if (event->kind == BN_LOG_MOVE)
            move_back(missing, event);
        if (event->kind != BN_LOG_BEFORE ||
            (!event->until && event->before.version == event->after.version))
            continue;
        if (kept && !kept->segment && !event->before.source)
            g_hash_table_add(missing, g_strdup(event->path));
        else
            g_hash_table_remove(missing, event->path);
    }
}

unsigned *bn_timeline_count_missing(const BnTimeline *timeline)
{
    g_autoptr(GHashTable) missing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned *counts = g_new0(unsigned, timeline->checkpoints->len + 1);

    for (guint i = timeline->checkpoints->len; i-- > 0;) {
        note_needs(timeline, ((const BnCheckpoint *)timeline->checkpoints->pdata[i])->events,
                   missing);
        counts[i] = g_hash_table_size(missing);
    }
    return counts;
}

bool bn_checkpoint_parse(const char *flag, const char *text, uint64_t *number, GError **error)
{
    return g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, number, NULL) ||
           bn_fail_usage(error, "%s takes a checkpoint's number, not \"%s\"", flag, text);
}

#include "fs/store/record/entry.h"

#include "fs/base/line.h"
#include "fs/base/times.h"

/* A letter for each field after the writer. A capital is a text that cannot be left out. */
static const struct {
    const char *word;
    const char *fields;
} kinds[] = {
    [BN_LOG_BEFORE] = {"before", "Xs"},
    [BN_LOG_AFTER] = {"after", "Xs"},
    [BN_LOG_EDIT] = {"edit", "s"},
    [BN_LOG_MOVE] = {"move", "XYns"},
    [BN_LOG_KEPT] = {"kept", "nxo"},
    [BN_LOG_COMMAND] = {"command", "X"},
    [BN_LOG_GAP] = {"gap", ""},
    [BN_LOG_IDLE] = {"idle", ""},
    [BN_LOG_CHECKPOINT] = {"checkpoint", "ntX"},
    [BN_LOG_MESSAGE] = {"message", "nX"},
    [BN_LOG_NOTE] = {"note", "Xy"},
};

BnState bn_state_of(const BnStat *stat)
{
    const struct stat *st = &stat->st;

    return (BnState){st->st_mode,
                     stat->id.ino,
                     stat->id.birth,
                     (uint64_t)st->st_size,
                     bn_time_to_ns(st->st_mtim),
                     st->st_nlink,
                     st->st_uid,
                     .gid = st->st_gid};
}

bool bn_state_same_file(const BnState *one, const BnState *other)
{
    return one->ino == other->ino && bn_births_match(one->birth, other->birth) &&
           (one->mode & S_IFMT) == (other->mode & S_IFMT);
}

bool bn_state_same_content(const BnState *one, const BnState *other)
{
    if (!S_ISREG(one->mode))
        return (one->mode & S_IFMT) == (other->mode & S_IFMT) &&
               g_strcmp0(one->target, other->target) == 0;
    return bn_state_same_file(one, other) && one->size == other->size && one->mtime == other->mtime;
}

bool bn_state_changed(const BnState *before, const BnState *after)
{
    return before->mode != after->mode || before->version != after->version ||
           g_strcmp0(before->target, after->target) != 0;
}

/* Writes fields to `out`, or else reads them from `in`, so that their order is told once. */
typedef struct {
    GString *out;
    char *in;
} Codec;

static bool number(Codec *codec, uint64_t *value)
{
    if (codec->out)
        bn_line_add_number(codec->out, *value);
    return codec->out || bn_line_take_number(&codec->in, value);
}

static bool text(Codec *codec, const char **value)
{
    if (codec->out)
        bn_line_add_text(codec->out, *value);
    return codec->out || bn_line_take_text(&codec->in, value);
}

static bool state(Codec *codec, BnState *value)
{
    return number(codec, &value->mode) &&
           (!value->mode || (number(codec, &value->ino) && number(codec, &value->birth) &&
                             number(codec, &value->size) && number(codec, &value->mtime) &&
                             number(codec, &value->links) && number(codec, &value->uid) &&
                             number(codec, &value->gid) && number(codec, &value->version) &&
                             text(codec, &value->target) && text(codec, &value->source)));
}

static bool field(Codec *codec, char letter, BnLogEntry *entry)
{
    switch (letter) {
    case 'n':
        return number(codec, &entry->number);
    case 'o':
        return number(codec, &entry->offset);
    case 't':
        return number(codec, &entry->time);
    case 's':
        return state(codec, &entry->state);
    case 'Y':
    case 'y':
        return text(codec, &entry->to) && (entry->to || letter == 'y');
    default:
        return text(codec, &entry->text) && (entry->text || letter == 'x');
    }
}

static bool fields(Codec *codec, BnLogEntry *entry)
{
    bool whole = number(codec, &entry->writer);

    for (const char *letter = kinds[entry->kind].fields; whole && *letter; letter++)
        whole = field(codec, *letter, entry);
    return whole;
}

void bn_log_entry_format(const BnLogEntry *entry, GString *out)
{
    size_t start = bn_line_begin(out);
    BnLogEntry copy = *entry;

    bn_line_add_word(out, kinds[entry->kind].word);
    fields(&(Codec){.out = out}, &copy);
    bn_line_end(out, start);
}

typedef struct {
    BnVisitEntry visit;
    void *data;
} Reader;

static bool read_line(char *line, void *data)
{
    const Reader *reader = data;
    const char *word = bn_line_take_word(&line);
    BnLogEntry entry = {0};

    while (g_strcmp0(word, kinds[entry.kind].word) != 0)
        if (++entry.kind == G_N_ELEMENTS(kinds))
            return false;
    if (!fields(&(Codec){.in = line}, &entry))
        return false;
    reader->visit(&entry, reader->data);
    return true;
}

void bn_log_entries_read(const char *bytes, size_t size, BnVisitEntry visit, void *data)
{
    for (size_t at = 0; at < size;) {
        size_t good;

        bn_lines_read(bytes + at, size - at, read_line, &(Reader){visit, data}, &good);
        at += good;
        const char *end = memchr(bytes + at, '\n', size - at);
        if (!end)
            return;
        visit(&(BnLogEntry){.kind = BN_LOG_GAP}, data);
        at = (size_t)(end - bytes) + 1;
    }
}

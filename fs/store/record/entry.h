/* The lines of a history's log, as values. beneath-draft(5) describes them. */
#pragma once

#include "fs/base/file.h"

#define BN_LOG_FILE "log"
/* The log takes one part in so many of a history's limit on size. */
#define BN_LOG_SHARE 4
#define BN_LOG_HEADER "beneath-history 1\n"

/* What stands at a path. All is 0 where nothing does. */
typedef struct {
    uint64_t mode;
    uint64_t ino;
    uint64_t birth;
    uint64_t size;
    uint64_t mtime;
    uint64_t links;
    uint64_t uid;
    uint64_t gid;
    uint64_t version;   /* names a regular file's content; 0 if it has been given no name */
    const char *target; /* a link's text */
    const char *source; /* in a draft: the baseline's path that shows here, or NULL */
} BnState;

/* All but the version and the texts. */
BnState bn_state_of(const BnStat *stat);
bool bn_state_same_file(const BnState *one, const BnState *other);
/* Whether, going by its status, nobody has written the file between the two. Modes may differ. */
bool bn_state_same_content(const BnState *one, const BnState *other);
/* Whether a change from `before` to `after` is more than one of times. */
bool bn_state_changed(const BnState *before, const BnState *after);

typedef enum {
    BN_LOG_BEFORE, /* `text` is about to change from `state` */
    BN_LOG_AFTER,  /* and was left as `state` */
    BN_LOG_EDIT,   /* the file `state`, which has several names, is about to change */
    BN_LOG_MOVE,   /* the directory `state` is about to go from `text` to `to`; `number` is 1 for an
                      exchange */
    BN_LOG_KEPT,   /* version `number` lies at `offset` in the segment `text`; NULL if lost */
    BN_LOG_COMMAND,    /* `text` has written */
    BN_LOG_GAP,        /* changes are missing here */
    BN_LOG_IDLE,       /* the writer's lines so far have changed nothing */
    BN_LOG_CHECKPOINT, /* they are checkpoint `number`, made at `time` for the cause `text` */
    BN_LOG_MESSAGE,    /* checkpoint `number` has the message `text` */
    BN_LOG_NOTE,       /* a draft's note of the host's `text` was `to`, which may be NULL */
} BnLogKind;

typedef struct {
    BnLogKind kind;
    uint64_t writer; /* 0 in a checkpoint: those before it cannot be reached */
    uint64_t number;
    uint64_t offset;
    uint64_t time; /* nanoseconds since the epoch */
    const char *text;
    const char *to;
    BnState state;
} BnLogEntry;

void bn_log_entry_format(const BnLogEntry *entry, GString *out);

/* Visits each whole line. A spoilt one is given as a gap. Texts last only for the call. */
typedef void (*BnVisitEntry)(const BnLogEntry *entry, void *data);
void bn_log_entries_read(const char *bytes, size_t size, BnVisitEntry visit, void *data);

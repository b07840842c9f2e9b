/* A history as it is read: its checkpoints, and the changes that led to each. */
#pragma once

#include "fs/store/record/log.h"

/* The checkpoint of a change that is in none yet. */
#define BN_NOW G_MAXUINT64

typedef struct {
    BnLogKind kind; /* BN_LOG_BEFORE, BN_LOG_EDIT or BN_LOG_MOVE */
    uint64_t checkpoint;
    const char *path;
    const char *to;
    bool exchange; /* of a move: something stood at `to`, and went to `path` */
    BnState before;
    BnState after;
    /* Unless this is 0, `after` is not known: the writer may have gone on until this time. */
    uint64_t until;
} BnEvent;

typedef struct {
    uint64_t number;
    uint64_t time; /* nanoseconds since the epoch */
    const char *cause;
    const char *message; /* or NULL */
    GPtrArray *commands;
    GPtrArray *events; /* BnEvent */
} BnCheckpoint;

typedef struct {
    uint64_t version;
    const char *segment; /* NULL if it is gone, or was never kept */
    uint64_t offset;
} BnKept;

/* What a draft had noted of the host's `path`, just before a rewind. */
typedef struct {
    uint64_t checkpoint;
    const char *path;
    const char *note; /* or NULL */
} BnOldNote;

typedef struct {
    BnRoot *dir;
    char *title;            /* for messages: "the draft fix", "this workspace" */
    GPtrArray *checkpoints; /* BnCheckpoint, oldest first */
    GPtrArray *events;      /* BnEvent, in the order in which they began */
    GArray *notes;          /* BnOldNote, oldest first */
    BnCheckpoint start;     /* number 0, which has only a message */
    uint64_t latest;
    const BnCheckpoint *floor; /* none before it can be reached; or NULL */
    uint64_t gap;              /* the last checkpoint that changes are missing from; or 0 */
    bool of_draft;             /* whose checkpoint 0 is its baseline, and always there */

    /* Private. */
    GHashTable *kept;
    GStringChunk *texts;
} BnTimeline;

/* `draft` is the name of the draft whose history lies in `dir`, or NULL. */
BnTimeline *bn_timeline_read(BnRoot *dir, const char *draft, GError **error);
void bn_timeline_free(BnTimeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnTimeline, bn_timeline_free)

/* NULL for a version that nobody has tried to keep. */
const BnKept *bn_timeline_kept(const BnTimeline *timeline, uint64_t version);

/* Refuses a checkpoint that does not exist, or lies before the floor. */
bool bn_timeline_check(const BnTimeline *timeline, uint64_t number, GError **error);

/* Of how many paths the content is gone: just before each checkpoint in turn, and at the last. */
unsigned *bn_timeline_count_missing(const BnTimeline *timeline);

/* Parses the argument of `flag`, as a wrong call if it is no number. */
bool bn_checkpoint_parse(const char *flag, const char *text, uint64_t *number, GError **error);

/*
 * Keeps the history of a store: what stood at each path before the store's user changed it, and
 * how that user left it. Checkpoints divide the changes into *steps*. A line is in the log, and old
 * content in a segment, before the change is made; within a step, that is done once for each file.
 *
 * Any call may come from any thread. fs/store/record/store.h makes the changes.
 */
#pragma once

#include "fs/store/record/log.h"
#include "fs/store/store.h"

typedef struct BnRecorder BnRecorder;

/* What the recorder cannot know of a path. Both are called under its lock. */
typedef struct {
    /* Whether it is ignored, by the rules that held when the run began. */
    bool (*is_ignored)(void *data, const char *path);
    /* The baseline's path that shows there, whose content then need not be kept; or NULL. */
    char *(*source_of)(void *data, const char *path);
    void *data;
    GDestroyNotify free_data;
} BnRecorderHints;

typedef struct {
    BnStore *store; /* borrowed */
    BnRoot *dir;    /* the history's */
    BnHistoryLimits limits;
    unsigned pause; /* milliseconds without a change that end a step; 0 for never */
    BnRecorderHints hints;
} BnRecorderSetup;

BnRecorder *bn_recorder_new(const BnRecorderSetup *setup);
/* Makes no checkpoint, so it may be called in a process that has forked the one that records. */
void bn_recorder_free(BnRecorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnRecorder, bn_recorder_free)
const BnRecorderSetup *bn_recorder_setup(const BnRecorder *recorder);

/* Ends the step, and makes a checkpoint if that has changed anything. */
int bn_recorder_checkpoint(BnRecorder *recorder, const char *cause);

/*
 * Each makes a checkpoint: at once, or if a change is under way, before the next. Only the last
 * run's end waits for it. While a run lasts, what it needs to get back to its start is pinned.
 */
void bn_recorder_begin_run(BnRecorder *recorder);
void bn_recorder_end_run(BnRecorder *recorder);

/* Readable when writes may have paused; then call the second. The descriptor may be -1. */
int bn_recorder_timer(const BnRecorder *recorder);
void bn_recorder_tick(BnRecorder *recorder);

/* Whether the step has yet to be told which command `pid` is, and the call that tells it. */
bool bn_recorder_meets(BnRecorder *recorder, pid_t pid);
void bn_recorder_add_command(BnRecorder *recorder, const char *command);

/* Keeps what stands at `path` as if it were about to be removed. */
void bn_recorder_keep(BnRecorder *recorder, const char *path);

/* Logs a draft's note of the host's `path`, which may be NULL. */
void bn_recorder_add_note(BnRecorder *recorder, const char *path, const char *note);

/* In words, what could not be kept since the last run began; or NULL. */
char *bn_recorder_losses(BnRecorder *recorder);

/* The rest is for the store. */

typedef enum {
    BN_TOUCHES_NAME = 0,
    BN_TOUCHES_INODE = 1 << 0,   /* the file itself changes, under all its names */
    BN_TOUCHES_CONTENT = 1 << 1, /* its content is about to be lost */
} BnTouches;

/* One path that is being changed. */
typedef struct {
    const char *path;
    BnFile *file; /* if it is open; the recorded store's own */
    BnTouches touches;
    bool vacant;     /* nothing stands there, or else the change will fail */
    bool elsewhere;  /* `file` has only names that are not known, and `path` just describes it */
    bool brings_own; /* what the change puts there was written through this store, with no name */

    struct BnPending *pending;
    struct BnInode *inode;
    bool last_name;
} BnTouched;

/* A change stands between these two. `now` is what it has left at the first path, or NULL. */
void bn_recorder_begin(BnRecorder *recorder, BnTouched *paths, size_t count);
void bn_recorder_end(BnRecorder *recorder, BnTouched *paths, size_t count, const BnStat *now);

/* The same for a rename of the directory `from`, or an exchange with one. It ends with no paths. */
void bn_recorder_begin_move(BnRecorder *recorder, const char *from, const char *to, unsigned flags);

/*
 * The log of a history, which any number of processes append to at once. Each *writer* has a number
 * that marks its lines, and a file that tells whether it still lives. Calls return 0 or a negative
 * errno; -EPROTONOSUPPORT means a log of another version.
 */
#pragma once

#include "fs/store/record/entry.h"
#include "fs/store/record/segments.h"

/* The cause of a checkpoint that closes what a dead writer left; its time is the writer's last. */
#define BN_CAUSE_INTERRUPTED "interrupted"
/* Of one that follows changes which are not in the log. */
#define BN_CAUSE_UNRECORDED "unrecorded"

/* One thread at a time. */
typedef struct BnLog BnLog;

/* Touches no file until a line is added. */
BnLog *bn_log_new(BnRoot *dir, BnHistoryLimits limits);
/* Stops being a writer, until the next line. */
void bn_log_rest(BnLog *log);
void bn_log_free(BnLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnLog, bn_log_free)

/* Lines are gathered, and then written at one stroke. If that fails, the log gets a gap. */
void bn_log_add(BnLog *log, BnLogEntry entry);
int bn_log_flush(BnLog *log);
/* Call around each change, so that after a crash it is known until when we were making them. */
void bn_log_note_busy(BnLog *log, gint64 now);
/* Makes our lines the next checkpoint. With `floor` none before it can be reached any more. */
int bn_log_checkpoint(BnLog *log, const char *cause, bool floor);

/* The rest need no writer. The last two give -ETIMEDOUT if another process holds the log. */

/* The lines, less the header; *gap says that one follows them. A missing log has none. */
int bn_log_read(BnRoot *dir, GBytes **lines, bool *gap);
/* The number of the last checkpoint, in time that does not depend on the log's length. */
int bn_log_latest(BnRoot *dir, uint64_t *number);
/* Closes what dead writers have left and, if none lives, drops the lines beyond the limits. */
int bn_log_tidy(BnRoot *dir, BnHistoryLimits limits);
/* Drops the segments, and every line but the last checkpoint's; -EBUSY while there is a writer. */
int bn_log_clear(BnRoot *dir);

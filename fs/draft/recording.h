/* Where the history of a draft, or of a workspace's recorded runs, lies; and recording into it. */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"
#include "fs/store/record/store.h"

#define BN_HISTORY "history"

/* `draft` is a draft's directory, or NULL. It is made if missing. */
BnRoot *bn_history_dir(const BnWorkspace *workspace, BnRoot *draft, GError **error);

/* Sets *error for a failure of fs/store/record/log.h. */
bool bn_history_fail(GError **error, int result, const BnRoot *dir);

typedef struct {
    BnRecorder *recorder;
    BnStore *store; /* through which changes are recorded */
} BnRecording;

/* `store` is a draft's overlay or the direct store, and outlives the recording. */
BnRecording bn_recording_begin(BnStore *store, BnRoot *dir, BnHistoryLimits limits, unsigned pause);
/* The same for a run or a mount. `draft` is as above. *out stays empty if it is to keep nothing. */
bool bn_recording_prepare(const BnWorkspace *workspace, const BnSettings *settings, BnRoot *draft,
                          BnStore *store, BnRecording *out, GError **error);
void bn_recording_clear(BnRecording *recording);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnRecording, bn_recording_clear)

/*
 * For a draft that has changed, or has had its baseline changed, behind the history's back: makes
 * a checkpoint before which none but 0 can be reached. `cause` is one word.
 */
bool bn_history_break(BnRoot *draft, const char *cause, GError **error);
/* Does that for a draft that has changes but no history yet. */
bool bn_history_adopt(BnRoot *draft, BnStore *overlay, GError **error);

/* Gives the latest checkpoint, whose number it sets, the message. That may be NULL. */
bool bn_history_label(BnRoot *dir, const char *message, uint64_t *number, GError **error);

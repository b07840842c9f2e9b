#include "fs/draft/recording.h"
#include "fs/base/error.h"

#include "fs/host/host.h"
#include "fs/repo/files.h"
#include "fs/repo/ignore.h"
#include "fs/store/overlay/overlay.h"

typedef struct {
    BnStore *store;
    BnIgnores *ignores;
} Hints;

bool bn_history_fail(GError **error, int result, const BnRoot *dir)
{
    if (result == -EPROTONOSUPPORT)
        return bn_fail(error,
                       "the history in %s is in a format that this beneath does not know. Use the "
                       "beneath that made it, or `beneath history --clear`.",
                       bn_root_path(dir));
    if (result == -ETIMEDOUT)
        return bn_fail(error,
                       "the history in %s is held by a process that does not let go. `beneath "
                       "list` shows a daemon that is stopped.",
                       bn_root_path(dir));
    return bn_fail_errno(error, result, "cannot use the history in %s", bn_root_path(dir));
}

BnRoot *bn_history_dir(const BnWorkspace *workspace, BnRoot *draft, GError **error)
{
    return draft ? bn_host_subdir(draft, BN_HISTORY, error)
                 : bn_workspace_state(workspace, BN_HISTORY, error);
}

/* A pattern such as `*` or `logs` says nothing of a repository's own files. */
static bool is_ignored(void *data, const char *path)
{
    const Hints *hints = data;

    return bn_ignores_match(hints->ignores, path, false) > 0 && !g_str_has_prefix(path, ".git/") &&
           !g_str_has_prefix(path, ".jj/");
}

/* HEAD, refs and index belong together, so none of them may come from the host's later time. */
static char *source_of(void *data, const char *path)
{
    const Hints *hints = data;
    g_auto(BnOrigin) origin = {0};

    if (!(hints->store->can & BN_STORE_COPIES) || bn_git_may_need_care(path) ||
        g_str_has_suffix(path, "/reftable/tables.list") ||
        bn_overlay_origin(hints->store, path, &origin) < 0 || origin.own || origin.names)
        return NULL;
    return g_steal_pointer(&origin.source);
}

static void hints_free(void *data)
{
    bn_ignores_free(((Hints *)data)->ignores);
    g_free(data);
}

BnRecording bn_recording_begin(BnStore *store, BnRoot *dir, BnHistoryLimits limits, unsigned pause)
{
    Hints *hints = g_new(Hints, 1);

    *hints = (Hints){store, bn_ignores_new(store)};
    BnRecorder *recorder = bn_recorder_new(
        &(BnRecorderSetup){store, dir, limits, pause, {is_ignored, source_of, hints, hints_free}});
    return (BnRecording){recorder, bn_recording_store_new(recorder)};
}

static bool note_unrecorded(BnRoot *draft, GError **error)
{
    g_autoptr(BnRoot) dir = bn_history_dir(NULL, draft, error);
    g_autoptr(BnLog) log = dir ? bn_log_new(dir, BN_NO_LIMITS) : NULL;

    if (!log)
        return false;
    bn_log_add(log, (BnLogEntry){.kind = BN_LOG_GAP});
    int result = bn_log_checkpoint(log, BN_CAUSE_UNRECORDED, false);
    return result == 0 || bn_history_fail(error, result, dir);
}

bool bn_recording_prepare(const BnWorkspace *workspace, const BnSettings *settings, BnRoot *draft,
                          BnStore *store, BnRecording *out, GError **error)
{
    BnStat stat;
    uint64_t latest;

    if (settings->history_size == 0 && !draft)
        return bn_fail_usage(error, "--record needs a --history-size of more than 0");
    /* The checkpoints that a draft has must not pass for whole after changes that go unrecorded. */
    if (settings->history_size == 0)
        return bn_root_stat(draft, BN_HISTORY "/" BN_LOG_FILE, &stat) < 0 ||
               note_unrecorded(draft, error);

    g_autoptr(BnRoot) dir = bn_history_dir(workspace, draft, error);
    if (!dir || (draft && !bn_history_adopt(draft, store, error))) {
        bn_add_advice(error, draft ? "--history-size 0 does without a history."
                                   : "--no-record does without a history.");
        return false;
    }
    int result = bn_log_latest(dir, &latest);
    if (result < 0)
        return bn_history_fail(error, result, dir);
    *out = bn_recording_begin(store, dir,
                              (BnHistoryLimits){settings->history_size, settings->history_days},
                              settings->checkpoint_pause);
    return true;
}

void bn_recording_clear(BnRecording *recording)
{
    g_clear_pointer(&recording->store, bn_store_free);
    g_clear_pointer(&recording->recorder, bn_recorder_free);
}

bool bn_history_break(BnRoot *draft, const char *cause, GError **error)
{
    g_autoptr(BnRoot) dir = bn_history_dir(NULL, draft, error);
    g_autoptr(BnLog) log = dir ? bn_log_new(dir, BN_NO_LIMITS) : NULL;
    int result = log ? bn_log_checkpoint(log, cause, true) : 0;

    return log && (result == 0 || bn_history_fail(error, result, dir));
}

bool bn_history_adopt(BnRoot *draft, BnStore *overlay, GError **error)
{
    g_auto(BnOrigin) root = {0};
    BnStat stat;

    /* In this order, since a daemon that records begins the log before its first change. */
    return bn_overlay_origin(overlay, "", &root) < 0 || root.names->len == 0 ||
           bn_root_stat(draft, BN_HISTORY "/" BN_LOG_FILE, &stat) == 0 ||
           bn_history_break(draft, "begun", error);
}

bool bn_history_label(BnRoot *dir, const char *message, uint64_t *number, GError **error)
{
    g_autoptr(BnLog) log = bn_log_new(dir, BN_NO_LIMITS);
    int result = bn_log_latest(dir, number);

    if (result == 0 && message) {
        bn_log_add(log, (BnLogEntry){BN_LOG_MESSAGE, .number = *number, .text = message});
        result = bn_log_flush(log);
    }
    return result == 0 || bn_history_fail(error, result, dir);
}

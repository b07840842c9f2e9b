/* A recorder's life: its steps, runs and checkpoints. */
#include <sys/timerfd.h>

#include "fs/base/text.h"
#include "fs/base/times.h"
#include "fs/store/record/private.h"

static void inode_clear(void *data)
{
    g_free((char *)((BnInode *)data)->state.target);
}

void bn_inode_unref(void *inode)
{
    if (inode)
        g_rc_box_release_full(inode, inode_clear);
}

static guint inode_hash(const void *inode)
{
    return g_int64_hash(&((const BnInode *)inode)->state.ino);
}

static gboolean inode_equal(const void *one, const void *other)
{
    return bn_state_same_file(&((const BnInode *)one)->state, &((const BnInode *)other)->state);
}

static void pending_free(void *data)
{
    BnPending *pending = data;

    bn_inode_unref(pending->inode);
    g_free((char *)pending->before.target);
    g_free(pending);
}

BnRecorder *bn_recorder_new(const BnRecorderSetup *setup)
{
    BnRecorder *recorder = g_new0(BnRecorder, 1);
    pthread_rwlockattr_t fair;

    recorder->setup = *setup;
    bn_root_ref(setup->dir);
    recorder->timer =
        setup->pause ? timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK) : -1;
    pthread_rwlockattr_init(&fair);
    pthread_rwlockattr_setkind_np(&fair, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&recorder->stepping, &fair);
    pthread_rwlockattr_destroy(&fair);
    g_mutex_init(&recorder->lock);
    g_cond_init(&recorder->kept);
    recorder->log = bn_log_new(setup->dir, setup->limits);
    recorder->segments = bn_segments_new(setup->dir, setup->limits);
    recorder->pending = g_tree_new_full(bn_text_compare, NULL, NULL, pending_free);
    recorder->inodes = g_hash_table_new_full(inode_hash, inode_equal, bn_inode_unref, NULL);
    recorder->callers = g_hash_table_new(NULL, NULL);
    recorder->commands = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    recorder->last_version = (uint64_t)g_random_int() << 31 | g_random_int();
    recorder->step = recorder->spell = recorder->first_step = 1;
    return recorder;
}

void bn_recorder_free(BnRecorder *recorder)
{
    recorder->setup.hints.free_data(recorder->setup.hints.data);
    g_tree_unref(recorder->pending);
    g_hash_table_unref(recorder->inodes);
    g_hash_table_unref(recorder->callers);
    g_hash_table_unref(recorder->commands);
    bn_segments_free(recorder->segments);
    bn_log_free(recorder->log);
    g_cond_clear(&recorder->kept);
    g_mutex_clear(&recorder->lock);
    pthread_rwlock_destroy(&recorder->stepping);
    bn_close(&recorder->timer);
    bn_root_unref(recorder->setup.dir);
    g_free(recorder->first_lost);
    g_free(recorder);
}

const BnRecorderSetup *bn_recorder_setup(const BnRecorder *recorder)
{
    return &recorder->setup;
}

static int note_logged(BnRecorder *recorder, int result)
{
    if (result < 0) {
        recorder->unlogged_because = result;
        recorder->changed = true;
    }
    return result;
}

static void arm_timer(const BnRecorder *recorder, gint64 microseconds)
{
    const struct itimerspec when = {.it_value = bn_time_from_ns((uint64_t)microseconds * 1000)};

    if (recorder->timer >= 0)
        timerfd_settime(recorder->timer, 0, &when, NULL);
}

void bn_recorder_let_change(BnRecorder *recorder)
{
    note_logged(recorder, bn_log_flush(recorder->log));
    bn_log_note_busy(recorder->log, g_get_real_time());
    g_mutex_unlock(&recorder->lock);
}

static int end_step(BnRecorder *recorder, const char *cause)
{
    if (!recorder->last_change)
        return 0;
    for (GTreeNode *at; (at = g_tree_node_first(recorder->pending));) {
        bn_keep_result(recorder, g_tree_node_value(at));
        bn_pending_close(recorder, g_tree_node_value(at));
    }
    if (!recorder->changed)
        bn_log_add(recorder->log, (BnLogEntry){.kind = BN_LOG_IDLE});
    int result = recorder->changed ? bn_log_checkpoint(recorder->log, cause, false)
                                   : bn_log_flush(recorder->log);
    g_hash_table_remove_all(recorder->callers);
    g_hash_table_remove_all(recorder->commands);
    recorder->step++;
    recorder->spell++;
    recorder->results = 0;
    recorder->last_change = 0;
    recorder->changed = false;
    return note_logged(recorder, result);
}

/* Under both locks. */
static void settle(BnRecorder *recorder)
{
    if (recorder->owed)
        end_step(recorder, g_steal_pointer(&recorder->owed));
    if (recorder->owes_start) {
        g_hash_table_remove_all(recorder->inodes);
        recorder->first_step = recorder->step;
        recorder->owes_start = false;
    }
}

static void hold_changes(BnRecorder *recorder)
{
    pthread_rwlock_wrlock(&recorder->stepping);
    g_mutex_lock(&recorder->lock);
    settle(recorder);
}

static void resume_changes(BnRecorder *recorder)
{
    g_mutex_unlock(&recorder->lock);
    pthread_rwlock_unlock(&recorder->stepping);
}

void bn_recorder_enter(BnRecorder *recorder)
{
    for (;;) {
        pthread_rwlock_rdlock(&recorder->stepping);
        g_mutex_lock(&recorder->lock);
        if (!recorder->owed)
            break;
        resume_changes(recorder);
        hold_changes(recorder);
        resume_changes(recorder);
    }
    if (!recorder->last_change)
        arm_timer(recorder, recorder->setup.pause * G_TIME_SPAN_MILLISECOND);
    recorder->last_change = g_get_real_time();
}

int bn_recorder_checkpoint(BnRecorder *recorder, const char *cause)
{
    hold_changes(recorder);
    int result = end_step(recorder, cause);
    resume_changes(recorder);
    return result;
}

/* Under `lock`. Another run's change may be copying a large file, and is not waited for. */
static void checkpoint_soon(BnRecorder *recorder, const char *cause)
{
    recorder->owed = recorder->owed ? recorder->owed : cause;
    if (pthread_rwlock_trywrlock(&recorder->stepping) == 0) {
        settle(recorder);
        pthread_rwlock_unlock(&recorder->stepping);
    }
}

void bn_recorder_begin_run(BnRecorder *recorder)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&recorder->lock);

    recorder->owes_start = true;
    checkpoint_soon(recorder, "start");
    if (recorder->runs++ == 0) {
        g_clear_pointer(&recorder->first_lost, g_free);
        recorder->lost = 0;
        recorder->unlogged_because = 0;
    }
}

void bn_recorder_end_run(BnRecorder *recorder)
{
    g_mutex_lock(&recorder->lock);
    bool is_last = --recorder->runs == 0;
    checkpoint_soon(recorder, "end");
    g_mutex_unlock(&recorder->lock);
    if (!is_last)
        return;
    hold_changes(recorder);
    if (recorder->runs == 0) {
        bn_segments_unpin(recorder->segments);
        bn_log_rest(recorder->log);
    }
    resume_changes(recorder);
}

int bn_recorder_timer(const BnRecorder *recorder)
{
    return recorder->timer;
}

void bn_recorder_tick(BnRecorder *recorder)
{
    gint64 pause = recorder->setup.pause * G_TIME_SPAN_MILLISECOND;

    /* A change that is under way is no pause, and all others would queue up behind our wait. */
    bool alone = pthread_rwlock_trywrlock(&recorder->stepping) == 0;
    g_mutex_lock(&recorder->lock);
    if (alone)
        settle(recorder);
    gint64 quiet = alone ? g_get_real_time() - recorder->last_change : 0;
    bool due = quiet < 0 || quiet >= pause;
    arm_timer(recorder, due ? 0 : pause - quiet);
    if (due)
        end_step(recorder, "pause");
    g_mutex_unlock(&recorder->lock);
    if (alone)
        pthread_rwlock_unlock(&recorder->stepping);
}

bool bn_recorder_meets(BnRecorder *recorder, pid_t pid)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&recorder->lock);

    return recorder->last_change && g_hash_table_add(recorder->callers, GINT_TO_POINTER(pid));
}

void bn_recorder_add_command(BnRecorder *recorder, const char *command)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&recorder->lock);

    if (recorder->last_change && g_hash_table_add(recorder->commands, g_strdup(command)))
        bn_log_add(recorder->log, (BnLogEntry){BN_LOG_COMMAND, .text = command});
}

char *bn_recorder_losses(BnRecorder *recorder)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&recorder->lock);
    const char *full = "the history is full; --history-size gives it more room";

    if (recorder->unlogged_because)
        return g_strdup_printf("some changes are not in the history (%s)",
                               g_strerror(-recorder->unlogged_because));
    if (recorder->lost)
        return g_strdup_printf(
            "the old content of %u file%s (%s%s) could not be kept (%s)", recorder->lost,
            bn_plural(recorder->lost), recorder->first_lost, recorder->lost > 1 ? ", ..." : "",
            recorder->lost_because == -EDQUOT ? full : g_strerror(-recorder->lost_because));
    return bn_segments_gave_way(recorder->segments)
               ? g_strdup_printf("the old content of ignored files could not be kept (%s)", full)
               : NULL;
}

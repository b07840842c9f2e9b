/* The second half of a transfer: putting each staged thing in its place. */
#include "fs/draft/apply/transfer.h"

#include <stdio.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/repo/refs.h"
#include "fs/root/copy.h"

/* Up to this many paths are synced one by one; for more, the whole filesystem is quicker. */
#define SYNCED_SINGLY 200
/* How long to wait for one of git's locks: a `git status` in an editor takes the index's. */
#define LOCK_TRIES 100
#define LOCK_PAUSE (G_USEC_PER_SEC / 100)

#define CHANGED_MEANWHILE (-ESTALE)
#define LOCKED (-EWOULDBLOCK)

void bn_progress_report(const BnProgress *progress, const char *phase, unsigned done,
                        unsigned total)
{
    if (progress)
        progress->report(phase, done, total, progress->data);
}

bool bn_layer_fail(GError **error, int result, const char *verb, const BnLayer *layer,
                   const char *path)
{
    g_autofree char *whole = bn_path_join(bn_root_path(layer->host), path);

    if (result == CHANGED_MEANWHILE)
        return bn_fail(error, "%s was changed on the host meanwhile", whole);
    if (result == LOCKED)
        return bn_fail(error, "%s.lock exists: git is at work there, or died and left it", whole);
    return bn_fail_errno(error, result, "cannot %s %s", verb, whole);
}

/* What cannot be opened has no content to sync, or no mode that lets us. */
static int sync_path(BnRoot *root, const char *path)
{
    int result = bn_root_sync(root, path);

    if (result == -EACCES)
        return bn_root_sync_filesystem(root);
    return bn_is_missing(result) || result == -ENXIO || result == -EINVAL ? 0 : result;
}

/* Syncs the staged files, or else the directories that the moves have changed. */
static bool sync_host(const BnTransfer *transfer, bool staged, GError **error)
{
    g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool singly = transfer->moves->len <= SYNCED_SINGLY;

    for (guint i = 0; i < transfer->moves->len; i++) {
        const BnMove *move = transfer->moves->pdata[i];
        BnRoot *host = move->layer->host;
        g_autofree char *path = !singly  ? g_strdup("")
                                : staged ? g_strdup(move->staged)
                                         : bn_path_parent(move->path);
        if (!path || !g_hash_table_add(done, bn_layer_key(move->layer, path)))
            continue;
        int result = singly ? sync_path(host, path) : bn_root_sync_filesystem(host);
        if (result < 0)
            return bn_layer_fail(error, result, "write", move->layer, move->path);
    }
    return true;
}

static int sync_backups(const BnReceipt *receipt)
{
    g_autoptr(GPtrArray) entries = NULL;
    int result = bn_root_list(receipt->dir, "", &entries);

    if (result == 0 && entries->len > SYNCED_SINGLY)
        return bn_root_sync_filesystem(receipt->dir);
    for (guint i = 0; result == 0 && i < entries->len; i++)
        result = sync_path(receipt->dir, ((BnEntry *)entries->pdata[i])->name);
    return result;
}

static int wait_for_lock(const BnMove *move)
{
    g_autofree char *lock = bn_move_lock(move);
    BnStat stat;

    for (int tries = 0; lock && bn_root_stat(move->layer->host, lock, &stat) == 0; tries++) {
        if (tries == LOCK_TRIES)
            return LOCKED;
        g_usleep(LOCK_PAUSE);
    }
    return 0;
}

bool bn_transfer_commit(BnTransfer *transfer, GError **error)
{
    if (!sync_host(transfer, true, error))
        return false;
    /* Better to stop for a lock now, while nothing has changed. */
    for (guint i = 0; i < transfer->moves->len; i++) {
        const BnMove *move = transfer->moves->pdata[i];
        int result = wait_for_lock(move);
        if (result < 0)
            return bn_layer_fail(error, result, "lock", move->layer, move->path);
    }
    int result = sync_backups(transfer->receipt);
    if (result == 0)
        result = bn_receipt_save(transfer->receipt);
    return result == 0 ||
           bn_fail_errno(error, result, "cannot write to %s", bn_root_path(transfer->receipt->dir));
}

/* Its ctime says nothing: making the backup may have moved that. */
static bool is_same(const BnStat *old, const BnStat *now)
{
    if (!old->st.st_mode || S_ISDIR(old->st.st_mode))
        return (old->st.st_mode & S_IFMT) == (now->st.st_mode & S_IFMT);
    return bn_id_equal(&old->id, &now->id) && old->st.st_mode == now->st.st_mode &&
           old->st.st_size == now->st.st_size && bn_time_equal(old->st.st_mtim, now->st.st_mtim);
}

static int verify(const BnMove *move)
{
    g_autoptr(BnStore) host = bn_direct_store_new(move->layer->host);
    g_autofree char *packed = NULL;
    BnStat now;
    int result = bn_store_probe(host, move->path, &now);

    if (result < 0 || !is_same(&move->old, &now))
        return result < 0 ? result : CHANGED_MEANWHILE;
    if (!move->old_ref || !S_ISREG(move->new_mode) || S_ISREG(now.st.st_mode))
        return 0;

    result = bn_git_read_packed(host, move->git_dir, &packed);
    if (result < 0)
        return result;
    g_autofree char *value = bn_git_packed_ref(packed, bn_path_below(move->git_dir, move->path));
    return g_str_equal(value, move->old_ref) ? 0 : CHANGED_MEANWHILE;
}

/* Not every filesystem knows RENAME_NOREPLACE. */
static int rename_to_free_name(BnRoot *host, const char *from, const char *to)
{
    int result = bn_root_rename(host, from, host, to, RENAME_NOREPLACE);
    BnStat stat;

    if (result != -EINVAL)
        return result;
    return bn_root_stat(host, to, &stat) == 0 ? -EEXIST : bn_root_rename(host, from, host, to, 0);
}

/* `new` is the name that the new thing has now. */
static int replace(const BnMove *move, const char *new)
{
    BnRoot *host = move->layer->host;
    mode_t old = move->old.st.st_mode;
    int result = verify(move);

    if (result == 0 && old && (!move->new_mode || S_ISDIR(old) || S_ISDIR(move->new_mode))) {
        result = bn_root_remove(host, move->path, S_ISDIR(old));
        old = 0;
    }
    /* A repository's directory may hold what the other side has put there. */
    if (result == -ENOTEMPTY && move->role != BN_GIT_OUTSIDE && !move->new_mode)
        return 0;
    if (result == 0 && move->new_mode)
        result = old ? bn_root_rename(host, new, host, move->path, 0)
                     : rename_to_free_name(host, new, move->path);
    return result == -EEXIST || result == -ENOTEMPTY ? CHANGED_MEANWHILE : result;
}

/* The lock is a hard link of the staged file, so that after a crash it is known to be ours. */
static int replace_locked(const BnMove *move, const char *lock)
{
    BnRoot *host = move->layer->host;
    int result = wait_for_lock(move);

    if (result == 0)
        result = bn_root_link(host, move->staged, host, lock);
    if (result == -EPERM || result == -ENOTSUP)
        result = rename_to_free_name(host, move->staged, lock);
    if (result < 0)
        return result == -EEXIST ? LOCKED : result;

    result = replace(move, lock);
    if (result < 0 || !move->new_mode)
        bn_root_remove(host, lock, false);
    bn_root_remove(host, move->staged, false);
    return result;
}

static int alter_dir(const BnMove *move)
{
    g_auto(BnHandle) dir = BN_NO_HANDLE;
    g_autoptr(BnFile) file = NULL;
    BnStat now;
    BnStat wanted;
    int result = bn_root_open(move->layer->host, move->path, BN_OPEN_PATH, &dir, &now);

    if (result == 0 && !S_ISDIR(now.st.st_mode))
        result = CHANGED_MEANWHILE;
    if (result == 0)
        result = move->source->ops->open(move->source, move->from, BN_ACCESS_INSPECT, NULL, &file);
    if (result == 0)
        result = move->source->ops->stat_file(file, &wanted);
    if (result < 0)
        return result;
    wanted.st.st_atim = now.st.st_atim;
    wanted.st.st_mtim = now.st.st_mtim;
    return bn_handle_copy_attributes(file->handle, &wanted.st, dir);
}

static int take(const BnMove *move)
{
    g_autofree char *lock = bn_move_lock(move);

    if (bn_move_alters_dir(move))
        return alter_dir(move);
    return lock ? replace_locked(move, lock) : replace(move, move->staged);
}

bool bn_transfer_run(BnTransfer *transfer, GError **error)
{
    for (guint i = 0; i < transfer->moves->len; i++) {
        const BnMove *move = transfer->moves->pdata[i];
        /* These come last, when each directory has its own mode again. */
        if (bn_move_alters_dir(move) && !bn_transfer_tidy(transfer->receipt, error))
            return false;
        int result = take(move);
        if (result < 0)
            return bn_layer_fail(error, result, move->new_mode ? "replace" : "remove", move->layer,
                                 move->path);
        bn_progress_report(transfer->progress, "Moving into place", i + 1, transfer->moves->len);
    }
    return bn_transfer_tidy(transfer->receipt, error) && sync_host(transfer, false, error);
}

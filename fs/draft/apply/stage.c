/* The first half of a transfer: its order, and its files under temporary names. */
#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/apply/transfer.h"
#include "fs/draft/note.h"
#include "fs/repo/refs.h"
#include "fs/root/copy.h"

#define SEARCH_AND_WRITE (S_IWUSR | S_IXUSR)

static void move_free(void *data)
{
    BnMove *move = data;

    g_free(move->path);
    g_free(move->old_ref);
    g_clear_pointer(&move->content, g_bytes_unref);
    g_free(move->from);
    g_free(move->link_to);
    g_free(move->staged);
    g_free(move);
}

BnTransfer *bn_transfer_new(BnReceipt *receipt, const BnProgress *progress)
{
    BnTransfer *transfer = g_new(BnTransfer, 1);

    *transfer = (BnTransfer){
        .receipt = receipt,
        .progress = progress,
        .moves = g_ptr_array_new_with_free_func(move_free),
    };
    return transfer;
}

void bn_transfer_free(BnTransfer *transfer)
{
    if (transfer)
        g_ptr_array_unref(transfer->moves);
    g_free(transfer);
}

BnMove *bn_transfer_add(BnTransfer *transfer, const BnLayer *layer, const char *path)
{
    BnMove *move = g_new0(BnMove, 1);

    move->layer = layer;
    move->path = g_strdup(path);
    g_ptr_array_add(transfer->moves, move);
    return move;
}

char *bn_move_lock(const BnMove *move)
{
    bool locked = move->role == BN_GIT_REF || move->role == BN_GIT_PACKED_REFS ||
                  move->role == BN_GIT_REFTABLE || move->role == BN_GIT_INDEX;

    return locked && !S_ISDIR(move->new_mode) && (move->new_mode || move->old.st.st_mode)
               ? g_strconcat(move->path, ".lock", NULL)
               : NULL;
}

bool bn_move_alters_dir(const BnMove *move)
{
    return S_ISDIR(move->old.st.st_mode) && S_ISDIR(move->new_mode);
}

/* Adds the rewriting of packed-refs for the repository of the move at `first`. */
static int add_unpacking(BnTransfer *transfer, guint first)
{
    const BnMove *ref = transfer->moves->pdata[first];
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(BnStore) host = bn_direct_store_new(ref->layer->host);
    g_autofree char *path = bn_path_join(ref->git_dir, "packed-refs");
    g_autofree char *text = NULL;
    BnStat old;

    for (guint i = first; i < transfer->moves->len; i++) {
        BnMove *move = transfer->moves->pdata[i];
        if (move->unpack && move->layer == ref->layer && g_str_equal(move->git_dir, ref->git_dir)) {
            g_hash_table_add(names, (char *)bn_path_below(move->git_dir, move->path));
            move->unpack = false;
        }
    }
    int result = bn_store_probe(host, path, &old);
    if (result == 0)
        result = bn_git_read_packed(host, ref->git_dir, &text);
    if (result < 0)
        return result;

    g_autofree char *kept = bn_git_packed_without(text, names);
    if (g_str_equal(kept, text))
        return 0;
    BnMove *move = bn_transfer_add(transfer, ref->layer, path);
    move->role = BN_GIT_PACKED_REFS;
    move->git_dir = ref->git_dir;
    move->old = old;
    move->new_mode = old.st.st_mode;
    move->content = g_bytes_new(kept, strlen(kept));
    return 0;
}

/* So that at no moment does a repository name something that it lacks. */
typedef enum {
    RANK_UNPACK, /* before the loose file goes, or an old value would come to light */
    RANK_REMOVE,
    RANK_MAKE_DIR,
    RANK_OBJECT,
    RANK_FILE,
    RANK_POINTER,
    RANK_OLD_HEAD,
    RANK_OLD_OBJECT,
    RANK_ALTER_DIR,
} Rank;

static Rank rank_of(const BnMove *move)
{
    if (move->role == BN_GIT_PACKED_REFS)
        return RANK_UNPACK;
    if (!move->new_mode && move->role == BN_GIT_OBJECT)
        return RANK_OLD_OBJECT;
    if (!move->new_mode)
        return move->role == BN_JJ_HEAD ? RANK_OLD_HEAD : RANK_REMOVE;
    if (S_ISDIR(move->new_mode))
        return bn_move_alters_dir(move) ? RANK_ALTER_DIR : RANK_MAKE_DIR;
    if (move->role == BN_GIT_OBJECT)
        return RANK_OBJECT;
    return move->role == BN_GIT_OUTSIDE ? RANK_FILE : RANK_POINTER;
}

static int compare_moves(const void *a, const void *b)
{
    const BnMove *one = *(BnMove *const *)a;
    const BnMove *other = *(BnMove *const *)b;
    Rank rank = rank_of(one);

    if (rank != rank_of(other))
        return (int)rank - (int)rank_of(other);
    bool children_first = !one->new_mode || rank == RANK_ALTER_DIR;
    return children_first ? strcmp(other->path, one->path) : strcmp(one->path, other->path);
}

/* The deepest directory above `path` that is there already, and so on the right filesystem. */
static int nearest_dir(BnRoot *host, const char *path, char **dir, BnStat *stat)
{
    for (*dir = g_strdup(path); **dir;) {
        char *slash = strrchr(*dir, '/');
        *(slash ? slash : *dir) = '\0';
        int result = bn_root_stat(host, *dir, stat);
        if (result == 0 && S_ISDIR(stat->st.st_mode))
            return 0;
        if (result < 0 && !bn_is_missing(result))
            return result;
    }
    return -ENOENT;
}

/* Notes in the receipt all that the move will leave about. */
static int announce(BnTransfer *transfer, BnMove *move, const char *name, GHashTable *lifted)
{
    g_autofree char *lock = bn_move_lock(move);
    g_autofree char *dir = NULL;
    BnStat stat;

    if (bn_move_alters_dir(move))
        return 0;
    int result = nearest_dir(move->layer->host, move->path, &dir, &stat);
    if (result < 0)
        return result;
    if ((stat.st.st_mode & SEARCH_AND_WRITE) != SEARCH_AND_WRITE && stat.st.st_uid == geteuid() &&
        g_hash_table_add(lifted, bn_layer_key(move->layer, dir)))
        bn_receipt_add_temporary(transfer->receipt, move->layer, dir)->mode = stat.st.st_mode;
    if (move->new_mode || lock) {
        move->staged = bn_path_join(dir, name);
        bn_receipt_add_temporary(transfer->receipt, move->layer, move->staged)->lock =
            g_steal_pointer(&lock);
    }
    return 0;
}

static int set_mode(BnRoot *root, const char *path, mode_t mode)
{
    g_auto(BnHandle) handle = BN_NO_HANDLE;
    int result = bn_root_open(root, path, BN_OPEN_PATH, &handle, NULL);

    return result < 0 ? result : bn_handle_chmod(handle, mode & ALLPERMS);
}

static int stage_content(const BnMove *move)
{
    g_auto(BnHandle) made = BN_NO_HANDLE;
    size_t size = 0;
    const void *bytes = move->content ? g_bytes_get_data(move->content, &size) : NULL;
    mode_t mode = move->new_mode ? move->new_mode : S_IFREG | S_IRUSR;
    int result = bn_root_make(move->layer->host, move->staged,
                              &(BnMake){.mode = mode | (S_ISDIR(mode) ? S_IRWXU : 0)}, &made, NULL);

    if (result == 0 && S_ISREG(move->old.st.st_mode) && S_ISREG(move->new_mode)) {
        bn_handle_chown(made, move->old.st.st_uid, move->old.st.st_gid);
        result = bn_handle_chmod(made, move->old.st.st_mode & ACCESSPERMS);
    }
    return result < 0 ? result : bn_write_all(made.fd, bytes, size);
}

/* `copies` has the move that each multiply linked source was first staged for. */
static int stage_copy(const BnMove *move, GHashTable *copies)
{
    BnRoot *host = move->layer->host;
    g_auto(BnHandle) made = BN_NO_HANDLE;
    g_autoptr(BnFile) file = NULL;
    BnStat stat;
    int result = move->source->ops->open(move->source, move->from, BN_ACCESS_INSPECT, NULL, &file);

    if (result == 0)
        result = move->source->ops->stat_file(file, &stat);
    if (result < 0)
        return result;

    if (S_ISDIR(stat.st.st_mode)) {
        stat.st.st_mode |= S_IRWXU;
    } else if (move->share || stat.st.st_nlink > 1) {
        char *key = g_strdup_printf("%s/%ju/%ju", move->layer->name, (uintmax_t)stat.id.dev,
                                    (uintmax_t)stat.id.ino);
        const BnMove *first = g_hash_table_lookup(copies, key);
        g_hash_table_insert(copies, key, (void *)(first ? first : move));
        if (first ? bn_root_link(host, first->staged, host, move->staged) == 0
                  : move->share &&
                        bn_root_link(move->source->shown, move->from, host, move->staged) == 0)
            return 0;
    }
    result = bn_root_copy(file->handle, &stat.st, true, host, move->staged, &made);
    return result == 0 && move->fresh ? bn_handle_set_times(made, NULL) : result;
}

static int stage(const BnMove *move, GHashTable *copies)
{
    BnRoot *host = move->layer->host;

    if (!move->staged ||
        (move->link_to && bn_root_link(host, move->link_to, host, move->staged) == 0))
        return 0;
    return move->source && !move->content ? stage_copy(move, copies) : stage_content(move);
}

static bool announce_all(BnTransfer *transfer, GError **error)
{
    g_autoptr(GHashTable) lifted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *prefix = g_strdup_printf(".beneath-%08x", g_random_int());
    BnReceipt *receipt = transfer->receipt;

    for (guint i = 0; i < transfer->moves->len; i++) {
        BnMove *move = transfer->moves->pdata[i];
        g_autofree char *name = g_strdup_printf("%s-%u", prefix, i);
        int result = announce(transfer, move, name, lifted);
        if (result < 0)
            return bn_layer_fail(error, result, "reach", move->layer, move->path);
    }
    int result = bn_receipt_save(receipt);
    if (result == 0)
        result = bn_root_sync(receipt->parent, "");
    if (result < 0)
        return bn_fail_errno(error, result, "cannot write to %s", bn_root_path(receipt->dir));

    for (guint i = 0; i < receipt->temporaries->len; i++) {
        const BnTemporary *dir = receipt->temporaries->pdata[i];
        result = dir->mode ? set_mode(dir->layer->host, dir->path, dir->mode | S_IRWXU) : 0;
        if (result < 0)
            return bn_layer_fail(error, result, "write to", dir->layer, dir->path);
    }
    return true;
}

bool bn_transfer_stage(BnTransfer *transfer, GError **error)
{
    g_autoptr(GHashTable) copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *moves = transfer->moves;

    for (guint i = 0; i < moves->len; i++) {
        const BnMove *move = moves->pdata[i];
        int result = move->unpack ? add_unpacking(transfer, i) : 0;
        if (result < 0)
            return bn_layer_fail(error, result, "read the packed refs of", move->layer,
                                 move->git_dir);
    }
    g_ptr_array_sort(moves, compare_moves);
    if (!announce_all(transfer, error))
        return false;

    for (guint i = 0; i < moves->len; i++) {
        const BnMove *move = moves->pdata[i];
        int result = stage(move, copies);
        if (result < 0)
            return bn_layer_fail(error, result, "write", move->layer, move->path);
        /* A new directory stays open to us until all that it holds is in it. */
        if (move->staged && S_ISDIR(move->new_mode) && (move->new_mode & S_IRWXU) != S_IRWXU)
            bn_receipt_add_temporary(transfer->receipt, move->layer, move->path)->mode =
                move->new_mode;
        bn_progress_report(transfer->progress, "Writing", i + 1, moves->len);
    }
    return true;
}

static int take_back(const BnTemporary *temporary)
{
    BnRoot *host = temporary->layer->host;
    BnStat stat;
    BnStat lock;

    if (bn_root_stat(host, temporary->path, &stat) < 0)
        return 0;
    if (temporary->mode)
        return stat.st.st_mode == (temporary->mode | S_IRWXU)
                   ? set_mode(host, temporary->path, temporary->mode)
                   : 0;

    int result = 0;
    if (temporary->lock && bn_root_stat(host, temporary->lock, &lock) == 0 &&
        bn_id_equal(&stat.id, &lock.id))
        result = bn_root_remove(host, temporary->lock, false);
    return result < 0 ? result : bn_root_remove(host, temporary->path, S_ISDIR(stat.st.st_mode));
}

/* Names before modes, and a directory's mode before that of the one it is in. */
static int compare_temporaries(const void *a, const void *b)
{
    const BnTemporary *one = *(BnTemporary *const *)a;
    const BnTemporary *other = *(BnTemporary *const *)b;

    if (!one->mode != !other->mode)
        return one->mode ? 1 : -1;
    return strcmp(other->path, one->path);
}

bool bn_transfer_tidy(BnReceipt *receipt, GError **error)
{
    g_ptr_array_sort(receipt->temporaries, compare_temporaries);
    for (guint i = 0; i < receipt->temporaries->len; i++) {
        const BnTemporary *temporary = receipt->temporaries->pdata[i];
        int result = take_back(temporary);
        if (result < 0)
            return bn_layer_fail(error, result, "tidy up", temporary->layer, temporary->path);
    }
    g_ptr_array_set_size(receipt->temporaries, 0);
    return true;
}

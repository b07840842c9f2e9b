#include "fs/draft/history/restore.h"

#include <stdio.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/base/text.h"
#include "fs/base/times.h"
#include "fs/root/copy.h"

/* Up to this many files are synced one by one; for more, the whole filesystem is quicker. */
#define SYNCED_SINGLY 200
#define LOCKED (-EWOULDBLOCK)

typedef struct {
    const BnRewindPlan *plan;
    BnStore *store;
    GPtrArray *steps;    /* those to take */
    GHashTable *by_path; /* the same */
    GHashTable *staged;  /* from a step to its temporary name */
    GTree *modes;        /* for each directory that is open to us for now, its mode in the end */
    guint32 salt;
    const char *at; /* for the message */
} Restore;

static int alter_path(BnStore *store, const char *path, BnAlter alter)
{
    g_autoptr(BnFile) file = NULL;
    int result = store->ops->open(store, path, BN_ACCESS_ALTER, NULL, &file);

    alter.path = path;
    return result < 0 ? result : store->ops->alter(file, &alter, NULL);
}

static int set_mode(BnStore *store, const char *path, uint64_t mode)
{
    return alter_path(store, path, (BnAlter){BN_ALTER_MODE, .mode = mode & ALLPERMS});
}

/* Lets us through `dir` and those above it, and with `writes` change its entries. */
static int open_up(const Restore *restore, const char *dir, bool writes)
{
    g_autofree char *parent = bn_path_parent(dir);
    mode_t needed = writes ? S_IRWXU : S_IXUSR;
    BnStat stat;
    int result = bn_store_probe(restore->store, dir, &stat);

    if (result == -EACCES && *dir && (result = open_up(restore, parent, false)) == 0)
        result = bn_store_probe(restore->store, dir, &stat);
    if (result == 0 && !S_ISDIR(stat.st.st_mode) && *dir)
        return open_up(restore, parent, writes);
    if (result < 0 || (stat.st.st_mode & needed) == needed || stat.st.st_uid != geteuid())
        return result;
    if (!g_tree_lookup(restore->modes, dir))
        g_tree_insert(restore->modes, g_strdup(dir), GUINT_TO_POINTER(stat.st.st_mode));
    return set_mode(restore->store, dir, stat.st.st_mode | S_IRWXU);
}

/* In the nearest directory that is there now, and stays. */
static char *temporary_name(const Restore *restore, const char *path)
{
    g_autofree char *dir = bn_path_parent(path);
    const BnRewindStep *step = g_hash_table_lookup(restore->by_path, dir);

    if (*dir && step && !step->mode_only)
        return temporary_name(restore, dir);
    return g_strdup_printf("%s%s" BN_REWIND_TEMPORARY "%08x-%u", dir, *dir ? "/" : "",
                           restore->salt, g_hash_table_size(restore->staged));
}

typedef struct {
    BnFile *file;
    const char *path;
} Filling;

static int fill(const char *bytes, size_t size, uint64_t offset, void *data)
{
    const Filling *filling = data;

    for (size_t done = 0; done < size;) {
        BnAlter write = {BN_ALTER_WRITE, bytes + done, (off_t)(offset + done), (off_t)(size - done),
                         .path = filling->path};
        int written = filling->file->store->ops->alter(filling->file, &write, NULL);
        if (written <= 0)
            return written < 0 ? written : -EIO;
        done += (size_t)written;
    }
    return 0;
}

/* They are not in the history, so those of the file that is replaced stay. */
static void carry_xattrs(BnStore *store, const char *from, const char *to)
{
    g_autoptr(BnFile) file = NULL;
    g_autoptr(GTree) xattrs = NULL;

    if (store->ops->open(store, from, BN_ACCESS_INSPECT, NULL, &file) < 0 ||
        bn_handle_read_xattrs(file->handle, &xattrs) < 0)
        return;
    for (GTreeNode *at = g_tree_node_last(xattrs); at; at = g_tree_node_previous(at)) {
        size_t size;
        const void *value = g_bytes_get_data(g_tree_node_value(at), &size);
        alter_path(store, to,
                   (BnAlter){BN_ALTER_XATTR, value ? value : "", .length = (off_t)size,
                             .name = g_tree_node_key(at)});
    }
}

static int make(BnStore *store, const char *path, const BnState *state, BnFile **file)
{
    BnMake what = {(mode_t)state->mode | S_IRUSR | S_IWUSR, .target = state->target,
                   .give_away = geteuid() == 0 && (state->uid || state->gid), (uid_t)state->uid,
                   (gid_t)state->gid};

    what.mode |= S_ISDIR(state->mode) ? S_IXUSR : 0;
    return store->ops->make(store, path, &what, NULL, file);
}

static int write_copy(const Restore *restore, const BnRewindStep *step, const char *path)
{
    const BnState *state = &step->wanted.state;
    BnStore *store = restore->store;
    g_autoptr(BnFile) file = NULL;
    int result = make(store, path, state, &file);

    if (result < 0 || !file)
        return result < 0 || S_ISLNK(state->mode) ? result : set_mode(store, path, state->mode);
    result = bn_contents_pour(restore->plan->past->contents, &step->wanted, fill,
                              &(Filling){file, path});
    if (result == 0 && S_ISREG(step->entry->now.mode))
        carry_xattrs(store, step->path, path);

    /* A changed file gets the present time, or make would take an older build for up to date.
     * But git goes by its index's time to know which files it cannot trust to be unchanged. */
    bool keeps_time = !step->entry->now.mode || step->role == BN_GIT_INDEX;
    struct timespec time = bn_time_from_ns(state->mtime);
    BnAlter last = {BN_ALTER_SIZE | BN_ALTER_MODE | (keeps_time ? BN_ALTER_TIMES : 0),
                    .offset = (off_t)state->size, .mode = state->mode & ALLPERMS,
                    .times = {time, time}, .path = path};
    if (result == 0)
        result = store->ops->alter(file, &last, NULL);
    return result == 0 && restore->steps->len <= SYNCED_SINGLY ? store->ops->sync(file, false)
                                                               : result;
}

/* A name that the very file has now: it has another hard link, or was renamed. */
static const char *link_source(const Restore *restore, const BnRewindStep *step)
{
    const BnPast *past = restore->plan->past;
    const BnVersion *found = bn_contents_locate(past->contents, &step->wanted);

    if (step->twin) {
        const char *staged =
            g_hash_table_lookup(restore->staged, g_hash_table_lookup(restore->by_path, step->twin));
        return staged ? staged : step->twin;
    }
    const BnRewindStep *leaving =
        found->store == past->present ? g_hash_table_lookup(restore->by_path, found->at) : NULL;
    return leaving && !leaving->mode_only && found->state.mode == step->wanted.state.mode
               ? found->at
               : NULL;
}

static int stage(Restore *restore, const BnRewindStep *step)
{
    const char *source = link_source(restore, step);
    char *path = temporary_name(restore, step->path);

    g_hash_table_insert(restore->staged, (void *)step, path);
    return source && restore->store->ops->link(restore->store, source, path) == 0
               ? 0
               : write_copy(restore, step, path);
}

static int stage_all(Restore *restore)
{
    int result = 0;

    for (guint i = 0; result == 0 && i < restore->steps->len; i++) {
        const BnRewindStep *step = restore->steps->pdata[i];
        g_autofree char *parent = bn_path_parent(step->path);

        restore->at = step->path;
        result = open_up(restore, parent, !step->mode_only);
    }
    for (guint i = 0; result == 0 && i < restore->steps->len; i++) {
        const BnRewindStep *step = restore->steps->pdata[i];

        restore->at = step->path;
        if (!step->mode_only && step->wanted.state.mode && !S_ISDIR(step->wanted.state.mode))
            result = stage(restore, step);
    }
    return result == 0 && restore->steps->len > SYNCED_SINGLY
               ? bn_root_sync_filesystem(restore->store->written)
               : result;
}

/* In a draft nobody's work is at stake that the history would not keep. */
static int verify(const Restore *restore, const BnRewindStep *step)
{
    BnStat stat;
    int result = bn_store_probe(restore->store, step->path, &stat);
    BnState now = bn_state_of(&stat);

    now.target = step->entry->now.target;
    return result < 0 || restore->plan->timeline->of_draft ||
                   bn_state_same_content(&now, &step->entry->now)
               ? result
               : -ESTALE;
}

static char *lock_of(const BnRewindStep *step)
{
    bool locks = step->role == BN_GIT_REF || step->role == BN_GIT_PACKED_REFS ||
                 step->role == BN_GIT_INDEX || step->role == BN_GIT_REFTABLE;

    return locks && S_ISREG(step->wanted.state.mode) ? g_strconcat(step->path, ".lock", NULL)
                                                     : NULL;
}

/* Better to stop now, while nothing has changed. */
static int check_all(Restore *restore, BnRecorder *keeper)
{
    for (guint i = 0; i < restore->steps->len; i++) {
        const BnRewindStep *step = restore->steps->pdata[i];
        g_autofree char *lock = lock_of(step);

        restore->at = step->path;
        if (lock && bn_type_at(restore->store, lock) &&
            !g_hash_table_contains(restore->by_path, lock))
            return LOCKED;
        int result = verify(restore, step);
        if (result < 0)
            return result;
        if (keeper && !step->mode_only && S_ISREG(step->entry->now.mode))
            bn_recorder_keep(keeper, step->path);
    }
    return 0;
}

static bool makes_way(const BnRewindStep *step)
{
    uint64_t now = step->entry->now.mode;
    uint64_t wanted = step->wanted.state.mode;

    return now && (!wanted || S_ISDIR(now) != S_ISDIR(wanted));
}

static int remove_old(const Restore *restore, const BnRewindStep *step)
{
    bool is_dir = S_ISDIR(step->entry->now.mode);
    int result = verify(restore, step);

    if (result == 0)
        result = restore->store->ops->remove(restore->store, step->path, is_dir);
    if (result == 0)
        g_tree_remove(restore->modes, step->path);
    /* Somebody has just removed it, or put something in it. */
    return result == -ENOENT || (result == -ENOTEMPTY && !step->wanted.state.mode) ? 0 : result;
}

/* What git locks is put in place by way of that lock. */
static int put_new(const Restore *restore, const BnRewindStep *step)
{
    BnStore *store = restore->store;
    char *lock = lock_of(step);
    const char *staged = g_hash_table_lookup(restore->staged, step);
    int result = lock ? store->ops->rename(store, staged, lock, RENAME_NOREPLACE) : 0;

    if (result < 0) {
        g_free(lock);
        return result == -EEXIST ? LOCKED : result;
    }
    if (lock)
        g_hash_table_insert(restore->staged, (void *)step, lock);
    if (!makes_way(step))
        result = verify(restore, step);
    if (result == 0)
        result = store->ops->rename(store, lock ? lock : staged, step->path, 0);
    /* Any other is looked for in the end: it outlives a rename onto a name of the same file. */
    if (result == 0 && lock)
        g_hash_table_remove(restore->staged, step);
    return result;
}

static int take(const Restore *restore, const BnRewindStep *step)
{
    const BnState *wanted = &step->wanted.state;

    if (!S_ISDIR(wanted->mode))
        return step->mode_only ? set_mode(restore->store, step->path, wanted->mode)
                               : put_new(restore, step);
    int result = step->mode_only ? 0 : make(restore->store, step->path, wanted, NULL);
    if (result == 0)
        g_tree_insert(restore->modes, g_strdup(step->path), GUINT_TO_POINTER(wanted->mode));
    return result;
}

/* Directories, objects, files and then refs: nothing comes before what it needs. */
static int rank_of(const BnRewindStep *step)
{
    g_autofree char *lock = lock_of(step);

    return S_ISDIR(step->wanted.state.mode) ? 0 : step->role == BN_GIT_OBJECT ? 1 : lock ? 3 : 2;
}

static int take_all(Restore *restore)
{
    int result = 0;

    for (guint i = restore->steps->len; result == 0 && i-- > 0;) {
        const BnRewindStep *step = restore->steps->pdata[i];

        restore->at = step->path;
        result = makes_way(step) ? remove_old(restore, step) : 0;
    }
    for (int rank = 0; rank < 4; rank++) {
        for (guint i = 0; result == 0 && i < restore->steps->len; i++) {
            const BnRewindStep *step = restore->steps->pdata[i];

            restore->at = step->path;
            result = step->wanted.state.mode && rank_of(step) == rank ? take(restore, step) : 0;
        }
    }
    return result;
}

static int finish(const Restore *restore)
{
    GHashTableIter each;
    void *path;
    int result = 0;

    for (g_hash_table_iter_init(&each, restore->staged);
         g_hash_table_iter_next(&each, NULL, &path);)
        if (bn_type_at(restore->store, path))
            restore->store->ops->remove(restore->store, path, false);
    for (GTreeNode *at = g_tree_node_last(restore->modes); at; at = g_tree_node_previous(at)) {
        int set =
            set_mode(restore->store, g_tree_node_key(at), GPOINTER_TO_UINT(g_tree_node_value(at)));
        result = result < 0 ? result : set;
    }
    return result;
}

static bool fail(const Restore *restore, int result, const char *advice, GError **error)
{
    if (result == -ESTALE)
        bn_fail(error, "%s was changed meanwhile", restore->at);
    else if (result == LOCKED)
        bn_fail(error, "%s.lock exists: git is at work there, or died and left it", restore->at);
    else
        bn_fail_errno(error, result, "cannot bring back %s", restore->at);
    bn_add_advice(error, advice);
    return false;
}

bool bn_rewind_restore(const BnRewindPlan *plan, BnStore *store, BnRecorder *keeper, GError **error)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) staged = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GTree) modes = g_tree_new_full(bn_text_compare, NULL, g_free, NULL);
    Restore restore = {plan, store, steps, by_path, staged, modes, g_random_int(), ""};

    for (guint i = 0; i < plan->steps->len; i++) {
        BnRewindStep *step = plan->steps->pdata[i];
        if (step->reason)
            continue;
        g_ptr_array_add(steps, step);
        g_hash_table_insert(by_path, (char *)step->path, step);
    }
    int result = stage_all(&restore);
    if (result == 0)
        result = check_all(&restore, keeper);
    g_autofree char *losses = keeper && result == 0 ? bn_recorder_losses(keeper) : NULL;
    bool begins = result == 0 && !losses;
    if (begins)
        result = take_all(&restore);
    int finished = finish(&restore);

    if (losses)
        return bn_fail(error,
                       "this rewind could not be taken back: %s. Nothing was changed; --partial "
                       "goes on all the same.",
                       losses);
    if (!begins)
        return fail(&restore, result, "Nothing was changed; see to that and run rewind again.",
                    error);
    return (result == 0 && finished == 0) ||
           fail(&restore, result < 0 ? result : finished,
                "The rewind is done in part; run it again to finish, or rewind to the checkpoint "
                "before it to go back.",
                error);
}

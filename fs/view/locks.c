#include "fs/view/locks.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#include "fs/base/fd.h"
#include "fs/view/handlers.h"
#include "fs/view/tether.h"
#include "fs/view/turns.h"

enum {
    /* Nothing tells us when the host lets go of a lock, a tether is cut, or a waiter gets a signal.
     */
    RETRY_MILLISECONDS = 10,
    /* Each connection to a SQLite database in WAL mode keeps a lock on this byte of NAME-shm. */
    WAL_USERS_BYTE = 128,
    MOST_PRIMING = 200, /* fewer than there can be workers */
};

typedef struct {
    uint64_t node;
    uint64_t owner;  /* the kernel's token for a process, or for an open */
    uint64_t handle; /* the open that it last locked through */
    bool whole;      /* flock(2), not fcntl(2) */
    bool may_write;
    int operation; /* for flock(2) */
    struct flock range;
} Wish;

typedef struct {
    Wish last;
    BnLock *description;
    BnTether tether; /* with cached opens */
    bool holds;      /* it may have a lock */
} Holder;

/* One file that has holders or waiters. */
typedef struct {
    uint64_t node;
    BnLock *anchor; /* what descriptions are opened from */
    GPtrArray *holders;
    unsigned waiters;
    char *wal_index; /* its path, if it is a database's and nothing was said of it yet */
} Locked;

typedef struct {
    fuse_req_t req;
    Wish wish;
    BnBorrowed borrowed;
    int result;
} Waiter;

struct BnLocks {
    BnView *view;
    bool tethers;
    atomic_bool primed;
    atomic_uint priming;
    GMutex lock;
    GCond changed;
    GHashTable *files; /* Locked, by node number */
    GQueue waiters;
    bool asleep; /* the thread, with nothing to look after */
    bool stopping;
};

static void holder_free(void *data)
{
    Holder *holder = data;

    bn_lock_free(holder->description);
    bn_tether_clear(&holder->tether);
    g_free(holder);
}

static void locked_free(void *data)
{
    Locked *file = data;

    g_ptr_array_unref(file->holders);
    bn_lock_free(file->anchor);
    g_free(file->wal_index);
    g_free(file);
}

BnLocks *bn_locks_new(BnView *view)
{
    BnLocks *locks = g_new0(BnLocks, 1);

    locks->view = view;
    locks->tethers = view->setup.settings->opens != BN_OPENS_CHECKED;
    g_mutex_init(&locks->lock);
    g_cond_init(&locks->changed);
    locks->files = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, locked_free);
    return locks;
}

void bn_locks_free(BnLocks *locks)
{
    if (!locks)
        return;
    g_hash_table_unref(locks->files);
    g_cond_clear(&locks->changed);
    g_mutex_clear(&locks->lock);
    g_free(locks);
}

static int anchor_of(BnRequest *request, uint64_t node, BnLock **out)
{
    g_auto(BnOperand) file = {0};
    int result = bn_request_operand(request, node, true, &file);

    if (result == 0)
        result = bn_operand_do(request, &file, &(BnOp){.kind = BN_OP_HOLD});
    return result < 0 ? result : bn_lock_anchor(file.target.file, out);
}

static int open_anchor(fuse_req_t req, uint64_t node, BnLock **out)
{
    BnRequest request = bn_request(req, "lock");

    return BN_SERVE(&request, anchor_of(&request, node, out));
}

static char *wal_index_of(BnNodes *nodes, uint64_t number)
{
    BnNode *node = bn_nodes_get(nodes, number);
    char *path = node ? bn_nodes_path(nodes, node, "") : NULL;

    bn_nodes_release(nodes, node);
    if (path && !g_str_has_suffix(path, "-shm"))
        g_clear_pointer(&path, g_free);
    return path;
}

/* Takes over `anchor` if the file has none yet. */
static Locked *locked_for(BnLocks *locks, uint64_t node, BnLock **anchor)
{
    Locked *file = g_hash_table_lookup(locks->files, &node);

    if (!file) {
        file = g_new(Locked, 1);
        *file = (Locked){node, g_steal_pointer(anchor), g_ptr_array_new_with_free_func(holder_free),
                         0, wal_index_of(locks->view->nodes, node)};
        g_hash_table_insert(locks->files, &file->node, file);
    }
    return file;
}

/* Drops the holders that have no lock, or whose file is closed. Returns whether it is unused. */
static bool prune(Locked *file)
{
    for (guint i = file->holders->len; i-- > 0;) {
        const Holder *holder = file->holders->pdata[i];
        if (!holder->holds || bn_tether_is_cut(&holder->tether))
            g_ptr_array_remove_index_fast(file->holders, i);
    }
    return file->holders->len == 0 && file->waiters == 0;
}

static void drop_if_unused(BnLocks *locks, Locked *file)
{
    if (prune(file))
        g_hash_table_remove(locks->files, &file->node);
}

static int holder_for(Locked *file, const Wish *wish, Holder **out)
{
    for (guint i = 0; i < file->holders->len; i++) {
        *out = file->holders->pdata[i];
        if ((*out)->last.owner == wish->owner && (*out)->last.whole == wish->whole)
            return 0;
    }

    /* A process may go on to a write lock by another descriptor, so be ready for that. */
    BnLock *description = NULL;
    int result = bn_lock_new(file->anchor, wish->may_write ? O_RDWR : O_RDONLY,
                             wish->range.l_type == F_WRLCK, &description);
    if (result < 0)
        return result == -EMFILE ? -ENOLCK : result;
    *out = g_new(Holder, 1);
    **out = (Holder){*wish, description, BN_NO_TETHER, false};
    g_ptr_array_add(file->holders, *out);
    return 0;
}

static bool lets_go(const Wish *wish)
{
    return wish->whole ? wish->operation & LOCK_UN : wish->range.l_type == F_UNLCK;
}

/* Its users share memory through that file, and a view's pages are not the host's. */
static void warn_of_shared_wal(const BnLocks *locks, Locked *file, const Holder *holder)
{
    struct flock users = {F_WRLCK, SEEK_SET, WAL_USERS_BYTE, 1, 0};
    BnAudit *audit = locks->view->setup.audit;

    if (bn_lock_test(holder->description, &users) < 0 || users.l_type == F_UNLCK ||
        (users.l_pid < 0 && file->holders->len > 1))
        return;
    g_autofree char *path = g_steal_pointer(&file->wal_index);
    path[strlen(path) - strlen("-shm")] = '\0';
    if (audit)
        bn_audit_write(
            audit,
            &(BnAuditRecord){true, "lock", path, .reason = bn_reason_word(BN_REASON_SHARED_WAL),
                             .detail = "it is open outside this view too, so changes can be lost; "
                                       "close it there, or use PRAGMA journal_mode=DELETE",
                             .pid = holder->last.range.l_pid});
}

static int attempt(const BnLocks *locks, Locked *file, const Wish *wish, BnBorrowed *borrowed)
{
    Holder *holder = NULL;

    /* The kernel's token for a holder that is gone may be a new one's by now. */
    prune(file);
    int result = holder_for(file, wish, &holder);
    if (result == 0)
        result = bn_tether_tie(&holder->tether, borrowed);
    if (result < 0)
        return result;
    holder->last = *wish;
    result = wish->whole ? bn_lock_whole(holder->description, wish->operation)
                         : bn_lock_range(holder->description, wish->range);
    if (result == 0 && !lets_go(wish))
        holder->holds = true;
    else if (result == 0 && (wish->whole || (wish->range.l_start == 0 && wish->range.l_len == 0)))
        holder->holds = false;
    if (result == 0 && file->wal_index && !wish->whole)
        warn_of_shared_wal(locks, file, holder);
    return result;
}

/* Returns 1 if the request was left to wait. */
static int grant_or_queue(BnLocks *locks, Waiter *asker, bool may_wait)
{
    g_autoptr(BnLock) anchor = NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&locks->lock);

    if (!g_hash_table_contains(locks->files, &asker->wish.node)) {
        if (lets_go(&asker->wish))
            return 0;
        g_mutex_unlock(&locks->lock);
        int result = open_anchor(asker->req, asker->wish.node, &anchor);
        g_mutex_lock(&locks->lock);
        if (result < 0)
            return result;
    }

    Locked *file = locked_for(locks, asker->wish.node, &anchor);
    int result = attempt(locks, file, &asker->wish, &asker->borrowed);
    if (result == -EAGAIN && may_wait && locks->stopping) {
        result = -ENOTCONN;
    } else if (result == -EAGAIN && may_wait) {
        g_queue_push_tail(&locks->waiters, g_memdup2(asker, sizeof *asker));
        file->waiters++;
        result = 1;
    }
    drop_if_unused(locks, file);
    if (locks->waiters.length > 0 || (locks->tethers && locks->asleep))
        g_cond_signal(&locks->changed);
    return result;
}

static void answer(Waiter *asker)
{
    bn_borrowed_clear(&asker->borrowed);
    if (asker->result == 0 && !lets_go(&asker->wish))
        bn_turn_by_lock(asker->req);
    fuse_reply_err(asker->req, -asker->result);
}

/*
 * Until the kernel has heard that we take neither POLL nor FLUSH, using a borrowed file waits for
 * another worker, and a killed daemon would wait for itself.
 */
static bool prime(BnLocks *locks, int file)
{
    if (locks->primed)
        return true;

    bool has_worker = locks->priming++ < MOST_PRIMING;
    if (has_worker) {
        poll(&(struct pollfd){file, POLLOUT, 0}, 1, 0);
        close(fcntl(file, F_DUPFD_CLOEXEC, 0));
        locks->primed = true;
    }
    return has_worker;
}

static int borrow(BnLocks *locks, Waiter *asker)
{
    BnBorrowed *borrowed = &asker->borrowed;

    *borrowed = bn_inspector_borrow(locks->view->inspector, fuse_req_ctx(asker->req)->pid);
    if (asker->wish.whole)
        bn_close(&borrowed->process);
    if (borrowed->file >= 0 && !prime(locks, borrowed->file))
        return -ENOLCK;
    return borrowed->file >= 0 || borrowed->process >= 0 ? 0 : -ENOLCK;
}

static void serve_wish(fuse_req_t req, const Wish *wish, bool may_wait)
{
    BnLocks *locks = ((BnView *)fuse_req_userdata(req))->locks;
    Waiter asker = {req, *wish, {-1, -1}, 0};

    if (locks->tethers && !lets_go(wish))
        asker.result = borrow(locks, &asker);
    if (asker.result == 0)
        asker.result = grant_or_queue(locks, &asker, may_wait);
    if (asker.result <= 0)
        answer(&asker);
}

static Wish range_wish(fuse_req_t req, fuse_ino_t ino, const struct fuse_file_info *fi)
{
    const BnView *view = fuse_req_userdata(req);

    return (Wish){ino, fi->lock_owner, fi->fh, .may_write = !view->setup.settings->read_only};
}

static void on_setlk(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi, struct flock *range,
                     int may_wait)
{
    Wish wish = range_wish(req, ino, fi);

    wish.range = *range;
    serve_wish(req, &wish, may_wait);
}

static void on_flock(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi, int operation)
{
    Wish wish = {ino, fi->lock_owner, fi->fh, .whole = true, .operation = operation};

    serve_wish(req, &wish, !(operation & LOCK_NB));
}

/*
 * The kernel names no process for a description's lock. If it is one of ours, its holder is the one
 * that it does not block.
 */
static pid_t process_behind(const Locked *file, const struct flock *held)
{
    for (guint i = 0; i < file->holders->len; i++) {
        const Holder *holder = file->holders->pdata[i];
        struct flock probe = *held;
        probe.l_type = F_WRLCK;
        if (!holder->last.whole && bn_lock_test(holder->description, &probe) == 0 &&
            probe.l_type == F_UNLCK)
            return holder->last.range.l_pid;
    }
    return 0;
}

static int test_lock(BnLocks *locks, fuse_req_t req, const Wish *wish, struct flock *range)
{
    g_autoptr(BnLock) anchor = NULL;
    int result = open_anchor(req, wish->node, &anchor);
    if (result < 0)
        return result;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&locks->lock);
    Locked *file = locked_for(locks, wish->node, &anchor);
    Holder *holder = NULL;
    prune(file);
    result = holder_for(file, wish, &holder);
    if (result == 0)
        result = bn_lock_test(holder->description, range);
    if (result == 0 && range->l_type != F_UNLCK && range->l_pid < 0)
        range->l_pid = process_behind(file, range);
    drop_if_unused(locks, file);
    return result;
}

static void on_getlk(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi, struct flock *range)
{
    BnView *view = fuse_req_userdata(req);
    Wish wish = range_wish(req, ino, fi);
    int result = test_lock(view->locks, req, &wish, range);

    if (result < 0)
        fuse_reply_err(req, -result);
    else
        fuse_reply_lock(req, range);
}

void bn_serve_locks(struct fuse_lowlevel_ops *ops)
{
    ops->getlk = on_getlk;
    ops->setlk = on_setlk;
    ops->flock = on_flock;
}

bool bn_locks_any(BnLocks *locks, uint64_t node)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&locks->lock);

    return g_hash_table_contains(locks->files, &node);
}

static void drop_holders(BnLocks *locks, uint64_t node, const uint64_t *owner,
                         const uint64_t *handle)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&locks->lock);
    Locked *file = g_hash_table_lookup(locks->files, &node);

    if (!file)
        return;
    for (guint i = file->holders->len; i-- > 0;) {
        const Wish *last = &((const Holder *)file->holders->pdata[i])->last;
        if (owner ? !last->whole && last->owner == *owner : last->handle == *handle)
            g_ptr_array_remove_index_fast(file->holders, i);
    }
    if (file->waiters > 0)
        g_cond_signal(&locks->changed);
    drop_if_unused(locks, file);
}

void bn_locks_drop_owner(BnLocks *locks, uint64_t node, uint64_t owner)
{
    drop_holders(locks, node, &owner, NULL);
}

void bn_locks_drop_handle(BnLocks *locks, uint64_t node, uint64_t handle)
{
    drop_holders(locks, node, NULL, &handle);
}

/* Moves the waiters that have their answer to `done`. */
static void retry(BnLocks *locks, GQueue *done)
{
    for (GList *link = locks->waiters.head, *next; link; link = next) {
        Waiter *waiter = link->data;
        Locked *file = g_hash_table_lookup(locks->files, &waiter->wish.node);
        next = link->next;
        if (locks->stopping)
            waiter->result = -ENOTCONN;
        else
            waiter->result = fuse_req_interrupted(waiter->req)
                                 ? -EINTR
                                 : attempt(locks, file, &waiter->wish, &waiter->borrowed);
        if (waiter->result == -EAGAIN)
            continue;
        g_queue_unlink(&locks->waiters, link);
        g_queue_push_tail_link(done, link);
        file->waiters--;
        drop_if_unused(locks, file);
    }
}

static gboolean prune_each(void *node G_GNUC_UNUSED, void *file, void *data G_GNUC_UNUSED)
{
    return prune(file);
}

void *bn_locks_run(void *data)
{
    BnLocks *locks = data;

    g_mutex_lock(&locks->lock);
    while (!locks->stopping || locks->waiters.length > 0) {
        GQueue done = G_QUEUE_INIT;
        if (locks->tethers)
            g_hash_table_foreach_remove(locks->files, prune_each, NULL);
        retry(locks, &done);
        if (done.length > 0) {
            g_mutex_unlock(&locks->lock);
            for (Waiter *waiter; (waiter = g_queue_pop_head(&done)); g_free(waiter))
                answer(waiter);
            g_mutex_lock(&locks->lock);
        } else if (locks->waiters.length > 0 ||
                   (locks->tethers && g_hash_table_size(locks->files) > 0)) {
            g_cond_wait_until(&locks->changed, &locks->lock,
                              g_get_monotonic_time() +
                                  RETRY_MILLISECONDS * G_TIME_SPAN_MILLISECOND);
        } else {
            locks->asleep = true;
            g_cond_wait(&locks->changed, &locks->lock);
            locks->asleep = false;
        }
    }
    g_mutex_unlock(&locks->lock);
    return NULL;
}

void bn_locks_stop(BnLocks *locks)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&locks->lock);

    locks->stopping = true;
    g_cond_signal(&locks->changed);
}

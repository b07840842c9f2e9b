#include "fs/view/cache/watcher.h"

#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include "fs/view/cache/recheck.h"
#include "fs/view/kernel/libfuse.h"

enum {
    /*
     * Most events are the echo of the daemon's own changes. Pausing between batches keeps them from
     * waking this thread one by one, and folds a file's many events into one.
     */
    PAUSE_MILLISECONDS = 15,
    SWEEP_MILLISECONDS = 50,
    /* A batch is cut off here, so that a flood cannot hold back what came first. */
    READS_IN_BATCH = 16,
    NODES_WORTH_TRIMMING = 4096,
};

#define EVENTS                                                                                     \
    (IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVE_SELF)

struct BnWatcher {
    BnView *view;
    int inotify_fd;
    int wake_fd;
    atomic_bool stopping;
    atomic_bool sweep_wanted;

    GMutex lock;      /* guards the two below, and changes to BnNode.watch */
    GHashTable *dirs; /* from a watch descriptor to its node's number */
    GArray *stale;    /* node numbers */

    /* The thread's own. */
    gint64 next_sweep;
    size_t most_nodes;
};

BnWatcher *bn_watcher_new(BnView *view)
{
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return NULL;

    BnWatcher *watcher = g_new0(BnWatcher, 1);
    watcher->view = view;
    watcher->wake_fd = wake_fd;
    watcher->inotify_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    g_mutex_init(&watcher->lock);
    watcher->dirs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    watcher->stale = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    return watcher;
}

void bn_watcher_free(BnWatcher *watcher)
{
    if (!watcher)
        return;
    bn_close(&watcher->inotify_fd);
    bn_close(&watcher->wake_fd);
    g_hash_table_unref(watcher->dirs);
    g_array_unref(watcher->stale);
    g_mutex_clear(&watcher->lock);
    g_free(watcher);
}

static void unwatch(BnWatcher *watcher, BnNode *dir)
{
    int watch = atomic_exchange(&dir->watch, BN_WATCH_FAILED);

    if (watch > BN_WATCH_NEEDLESS) {
        g_hash_table_remove(watcher->dirs, GINT_TO_POINTER(watch));
        inotify_rm_watch(watcher->inotify_fd, watch);
    }
}

void bn_watcher_add(BnWatcher *watcher, BnNode *dir, const char *path)
{
    BnStore *store = bn_gate_store(dir->gate);
    int watch = store->ops->watch(store, path, watcher->inotify_fd, EVENTS);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watcher->lock);

    if (watch >= BN_WATCH_NEEDLESS && watch == dir->watch)
        return;
    unwatch(watcher, dir);
    /* A directory has one descriptor. Where two nodes show it, the second goes without. */
    if (watch < 0 || g_hash_table_contains(watcher->dirs, GINT_TO_POINTER(watch)))
        return;
    if (watch != BN_WATCH_NEEDLESS)
        g_hash_table_insert(watcher->dirs, GINT_TO_POINTER(watch),
                            g_memdup2(&dir->number, sizeof dir->number));
    dir->watch = watch;
}

void bn_watcher_remove(BnWatcher *watcher, BnNode *dir)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watcher->lock);

    unwatch(watcher, dir);
}

void bn_watcher_refresh(BnWatcher *watcher, uint64_t number)
{
    g_mutex_lock(&watcher->lock);
    g_array_append_val(watcher->stale, number);
    g_mutex_unlock(&watcher->lock);
    eventfd_write(watcher->wake_fd, 1);
}

void bn_watcher_want_sweep(BnWatcher *watcher)
{
    if (!watcher->sweep_wanted && !atomic_exchange(&watcher->sweep_wanted, true))
        eventfd_write(watcher->wake_fd, 1);
}

void bn_watcher_stop(BnWatcher *watcher)
{
    watcher->stopping = true;
    eventfd_write(watcher->wake_fd, 1);
}

static void add_everything(BnWatcher *watcher, BnRecheck *recheck)
{
    GHashTableIter iter;

    g_hash_table_iter_init(&iter, watcher->dirs);
    for (void *number; g_hash_table_iter_next(&iter, NULL, &number);)
        bn_recheck_add(recheck, *(uint64_t *)number, "", IN_Q_OVERFLOW);
}

/* Returns whether there were any. */
static bool read_events(BnWatcher *watcher, BnRecheck *recheck)
{
    _Alignas(struct inotify_event) char buffer[65536];
    ssize_t size = read(watcher->inotify_fd, buffer, sizeof buffer);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watcher->lock);

    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(buffer + at);
        const uint64_t *dir = g_hash_table_lookup(watcher->dirs, GINT_TO_POINTER(event->wd));
        if (event->mask & IN_Q_OVERFLOW)
            add_everything(watcher, recheck);
        else if (dir)
            bn_recheck_add(recheck, *dir, event->len ? event->name : "", event->mask);
        at += (ssize_t)(sizeof *event + event->len);
    }
    return size > 0;
}

static void refresh_stale(BnWatcher *watcher)
{
    size_t count;

    g_mutex_lock(&watcher->lock);
    g_autofree uint64_t *numbers = g_array_steal(watcher->stale, &count);
    g_mutex_unlock(&watcher->lock);
    for (size_t i = 0; i < count; i++)
        bn_notify_node(watcher->view->session, numbers[i], true);
}

static void sweep(BnWatcher *watcher)
{
    size_t nodes = bn_nodes_count(watcher->view->nodes);
    gint64 now = g_get_monotonic_time();

    watcher->most_nodes = MAX(watcher->most_nodes, nodes);
    if (!watcher->sweep_wanted || now < watcher->next_sweep)
        return;
    watcher->next_sweep = now + SWEEP_MILLISECONDS * G_TIME_SPAN_MILLISECOND;
    watcher->sweep_wanted = false;
    if (bn_files_sweep(watcher->view->files))
        watcher->sweep_wanted = true;

    /* free() keeps small blocks for reuse; only this hands their pages back. */
    if (nodes <= watcher->most_nodes / 2 && watcher->most_nodes >= NODES_WORTH_TRIMMING) {
        watcher->most_nodes = nodes;
        malloc_trim(0);
    }
}

void *bn_watcher_run(void *data)
{
    BnWatcher *watcher = data;
    g_autoptr(BnRecheck) recheck = bn_recheck_new(watcher->view);
    bool busy = false;

    while (!watcher->stopping) {
        struct pollfd sources[] = {{watcher->wake_fd, POLLIN, 0}, {watcher->inotify_fd, POLLIN, 0}};
        eventfd_t count;
        if (busy)
            poll(sources, 1, PAUSE_MILLISECONDS);
        else
            poll(sources, 2, watcher->sweep_wanted ? SWEEP_MILLISECONDS : -1);
        eventfd_read(watcher->wake_fd, &count);

        int reads = 0;
        while (reads < READS_IN_BATCH && read_events(watcher, recheck))
            reads++;
        refresh_stale(watcher);
        bool put_off = bn_recheck_run(recheck);
        busy = put_off || (reads > 0 && reads < READS_IN_BATCH);
        sweep(watcher);
    }
    return NULL;
}

#include "fs/view/cache/watcher.h"

#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "fs/base/fd.h"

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
    /* A host that never stops changing things must not hold a run up. */
    CATCH_UP_MICROSECONDS = 2 * G_USEC_PER_SEC,
};

struct BnWatcher {
    BnCaches caches;
    int wake_fd;
    atomic_bool stopping;
    atomic_bool sweep_wanted;

    GMutex lock;     /* guards the four below */
    GArray *stale;   /* node numbers */
    unsigned asked;  /* how often it was asked to catch up */
    unsigned caught; /* and up to which of those it has */
    GCond caught_up;

    /* The thread's own. */
    gint64 next_sweep;
    size_t most_nodes;
};

BnWatcher *bn_watcher_new(BnCaches caches)
{
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return NULL;

    BnWatcher *watcher = g_new0(BnWatcher, 1);
    watcher->caches = caches;
    watcher->wake_fd = wake_fd;
    g_mutex_init(&watcher->lock);
    g_cond_init(&watcher->caught_up);
    watcher->stale = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    return watcher;
}

void bn_watcher_free(BnWatcher *watcher)
{
    if (!watcher)
        return;
    bn_close(&watcher->wake_fd);
    g_array_unref(watcher->stale);
    g_cond_clear(&watcher->caught_up);
    g_mutex_clear(&watcher->lock);
    g_free(watcher);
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

void bn_watcher_catch_up(BnWatcher *watcher)
{
    gint64 deadline = g_get_monotonic_time() + CATCH_UP_MICROSECONDS;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watcher->lock);
    unsigned ticket = ++watcher->asked;

    eventfd_write(watcher->wake_fd, 1);
    while (watcher->caught != ticket &&
           g_cond_wait_until(&watcher->caught_up, &watcher->lock, deadline))
        continue;
}

static unsigned times_asked(BnWatcher *watcher)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watcher->lock);

    return watcher->asked;
}

static void say_caught_up(BnWatcher *watcher, unsigned asked)
{
    if (watcher->caught == asked)
        return;
    /* The first only marks what is in use. */
    bn_files_sweep(watcher->caches.files);
    bn_files_sweep(watcher->caches.files);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watcher->lock);

    watcher->caught = asked;
    g_cond_broadcast(&watcher->caught_up);
}

void bn_watcher_stop(BnWatcher *watcher)
{
    watcher->stopping = true;
    eventfd_write(watcher->wake_fd, 1);
}

static void refresh_stale(BnWatcher *watcher)
{
    size_t count;

    g_mutex_lock(&watcher->lock);
    g_autofree uint64_t *numbers = g_array_steal(watcher->stale, &count);
    g_mutex_unlock(&watcher->lock);
    for (size_t i = 0; i < count; i++)
        bn_notify_node(watcher->caches.session, numbers[i], true);
}

static void sweep(BnWatcher *watcher)
{
    size_t nodes = bn_nodes_count(watcher->caches.nodes);
    gint64 now = g_get_monotonic_time();

    watcher->most_nodes = MAX(watcher->most_nodes, nodes);
    if (!watcher->sweep_wanted || now < watcher->next_sweep)
        return;
    watcher->next_sweep = now + SWEEP_MILLISECONDS * G_TIME_SPAN_MILLISECOND;
    watcher->sweep_wanted = false;
    if (bn_files_sweep(watcher->caches.files))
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
    g_autoptr(BnRecheck) recheck = bn_recheck_new(&watcher->caches);
    bool busy = false;

    while (!watcher->stopping) {
        struct pollfd sources[] = {{watcher->wake_fd, POLLIN, 0},
                                   {bn_watches_fd(watcher->caches.watches), POLLIN, 0}};
        eventfd_t count;
        if (busy)
            poll(sources, 1, PAUSE_MILLISECONDS);
        else
            poll(sources, 2, watcher->sweep_wanted ? SWEEP_MILLISECONDS : -1);
        eventfd_read(watcher->wake_fd, &count);

        unsigned asked = times_asked(watcher);
        int reads = 0;
        while (reads < READS_IN_BATCH && bn_recheck_read(recheck))
            reads++;
        refresh_stale(watcher);
        bool put_off = bn_recheck_run(recheck);
        busy = put_off || (reads > 0 && reads < READS_IN_BATCH);
        if (reads == READS_IN_BATCH)
            eventfd_write(watcher->wake_fd, 1);
        else if (!put_off)
            say_caught_up(watcher, asked);
        sweep(watcher);
    }
    return NULL;
}

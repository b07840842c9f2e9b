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
    NODES_WORTH_TRIMMING = 4096,
    /* A directory that stays locked must not hold a run up. */
    CATCH_UP_MICROSECONDS = 2 * G_USEC_PER_SEC,
};

struct BnWatcher {
    BnCaches caches;
    int wake_fd;
    atomic_bool stopping;
    atomic_bool sweep_wanted;
    atomic_bool asleep; /* and would miss the events that another thread reads */
    GMutex checking;    /* held by whoever deals with a batch */

    GMutex lock;
    GArray *stale; /* node numbers; under the lock */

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
    g_mutex_init(&watcher->checking);
    watcher->stale = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    return watcher;
}

void bn_watcher_free(BnWatcher *watcher)
{
    if (!watcher)
        return;
    bn_close(&watcher->wake_fd);
    g_array_unref(watcher->stale);
    g_mutex_clear(&watcher->lock);
    g_mutex_clear(&watcher->checking);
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

/* Returns whether there was anything in it. */
static bool check_batch(BnWatcher *watcher)
{
    unsigned serial;
    g_autoptr(BnHints) batch = bn_events_take(watcher->caches.events, &serial);
    g_autoptr(BnHints) left = bn_recheck(&watcher->caches, batch, serial);

    bn_events_finish(watcher->caches.events, left);
    return batch->all->len > 0;
}

void bn_watcher_take_turn(BnWatcher *watcher, bool surely)
{
    const BnCaches *caches = &watcher->caches;

    /* In this order, which is the one that news goes through them in. */
    if (surely || bn_events_gather(caches->events) || bn_teller_is_behind(caches->teller)) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watcher->checking);
        check_batch(watcher);
        bn_teller_bar(caches->teller);
    }
    if (watcher->asleep && atomic_exchange(&watcher->asleep, false))
        eventfd_write(watcher->wake_fd, 1);
}

void bn_watcher_catch_up(BnWatcher *watcher)
{
    bn_watcher_take_turn(watcher, true);
    bn_teller_drain(watcher->caches.teller, g_get_monotonic_time() + CATCH_UP_MICROSECONDS);
    /* The first only marks what is in use. */
    bn_files_sweep(watcher->caches.files);
    bn_files_sweep(watcher->caches.files);
}

void *bn_watcher_run(void *data)
{
    BnWatcher *watcher = data;
    bool busy = false;

    while (!watcher->stopping) {
        struct pollfd sources[] = {{watcher->wake_fd, POLLIN, 0},
                                   {bn_watches_fd(watcher->caches.watches), POLLIN, 0}};
        eventfd_t count;
        watcher->asleep = !busy;
        if (busy || bn_events_any(watcher->caches.events))
            poll(sources, 1, PAUSE_MILLISECONDS);
        else
            poll(sources, 2, watcher->sweep_wanted ? SWEEP_MILLISECONDS : -1);
        bool called = !atomic_exchange(&watcher->asleep, false) && !busy;
        eventfd_read(watcher->wake_fd, &count);

        refresh_stale(watcher);
        g_mutex_lock(&watcher->checking);
        busy = check_batch(watcher) || called || sources[1].revents;
        g_mutex_unlock(&watcher->checking);
        sweep(watcher);
    }
    return NULL;
}

#include "fs/view/cache/watches.h"

#include <sys/inotify.h>

#include "fs/base/fd.h"

enum {
    BUFFER_BYTES = 65536,
    /* Enough for all that the kernel queues by default, and an end if the host never pauses. */
    MOST_READS = 128,
};

#define EVENTS                                                                                     \
    (IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVE_SELF)

struct BnWatches {
    int inotify_fd;
    atomic_bool fell_short;
    GMutex lock;      /* guards the table, and changes to BnNode.watch */
    GHashTable *dirs; /* from a watch descriptor to its node's number */
};

BnWatches *bn_watches_new(void)
{
    BnWatches *watches = g_new0(BnWatches, 1);

    watches->inotify_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    g_mutex_init(&watches->lock);
    watches->dirs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return watches;
}

void bn_watches_free(BnWatches *watches)
{
    g_hash_table_unref(watches->dirs);
    g_mutex_clear(&watches->lock);
    g_free(watches);
}

static void unwatch(BnWatches *watches, BnNode *dir)
{
    int watch = atomic_exchange(&dir->watch, BN_WATCH_FAILED);

    if (watch > BN_WATCH_NEEDLESS) {
        g_hash_table_remove(watches->dirs, GINT_TO_POINTER(watch));
        inotify_rm_watch(watches->inotify_fd, watch);
    }
}

void bn_watches_add(BnWatches *watches, BnNode *dir, const char *path)
{
    int watch = bn_gate_watch(dir->gate, path, watches->inotify_fd, EVENTS);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watches->lock);

    if (watch == -EREMOTE || watch == -ENOSPC || watch == -ENOMEM || watch == -EBADF)
        watches->fell_short = true;
    if (watch >= BN_WATCH_NEEDLESS && watch == dir->watch)
        return;
    unwatch(watches, dir);
    /* A directory has one descriptor. Where two nodes show it, the second goes without. */
    if (watch < 0 || g_hash_table_contains(watches->dirs, GINT_TO_POINTER(watch)))
        return;
    if (watch != BN_WATCH_NEEDLESS)
        g_hash_table_insert(watches->dirs, GINT_TO_POINTER(watch),
                            g_memdup2(&dir->number, sizeof dir->number));
    dir->watch = watch;
}

void bn_watches_remove(BnWatches *watches, BnNode *dir)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watches->lock);

    unwatch(watches, dir);
}

bool bn_watches_fell_short(const BnWatches *watches)
{
    return watches->fell_short;
}

int bn_watches_fd(const BnWatches *watches)
{
    return watches->inotify_fd;
}

static void add_everything(BnWatches *watches, BnHear hear, void *data)
{
    GHashTableIter iter;

    g_hash_table_iter_init(&iter, watches->dirs);
    for (void *number; g_hash_table_iter_next(&iter, NULL, &number);)
        hear(data, *(uint64_t *)number, "", IN_Q_OVERFLOW);
}

/* Returns how many bytes were read. */
static ssize_t read_some(BnWatches *watches, BnHear hear, void *data)
{
    _Alignas(struct inotify_event) char buffer[BUFFER_BYTES];
    ssize_t size = read(watches->inotify_fd, buffer, sizeof buffer);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watches->lock);

    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(buffer + at);
        const uint64_t *dir = g_hash_table_lookup(watches->dirs, GINT_TO_POINTER(event->wd));
        if (event->mask & IN_Q_OVERFLOW)
            add_everything(watches, hear, data);
        else if (dir)
            hear(data, *dir, event->len ? event->name : "", event->mask);
        at += (ssize_t)(sizeof *event + event->len);
    }
    return size;
}

void bn_watches_read(BnWatches *watches, BnHear hear, void *data)
{
    for (int reads = 1; read_some(watches, hear, data) > BUFFER_BYTES / 2 && reads < MOST_READS;
         reads++)
        continue;
}

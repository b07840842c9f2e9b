#include "fs/view/cache/closer.h"

#include <pthread.h>

enum {
    MOST_THREADS = 4, /* freeing blocks may wait for the disk */
    FILES_PER_THREAD = 16,
    /* Threads nap and then look for work, since waking one for each file costs a worker time. */
    NAP_MICROSECONDS = 1000,
    LARGEST_FILE = 1 << 20,
    AMPLE_ROOM = 1 << 30,
};

struct BnCloser {
    unsigned limit;
    GMutex lock;
    GCond idle;
    GQueue waiting;
    unsigned threads;
};

BnCloser *bn_closer_new(unsigned limit)
{
    BnCloser *closer = g_new0(BnCloser, 1);

    closer->limit = limit;
    g_mutex_init(&closer->lock);
    g_cond_init(&closer->idle);
    return closer;
}

void bn_closer_free(BnCloser *closer)
{
    g_mutex_lock(&closer->lock);
    while (closer->threads > 0)
        g_cond_wait(&closer->idle, &closer->lock);
    g_mutex_unlock(&closer->lock);
    g_cond_clear(&closer->idle);
    g_mutex_clear(&closer->lock);
    g_free(closer);
}

/* Returns false, and counts the thread out, if there was nothing to close. */
static bool close_waiting(BnCloser *closer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&closer->lock);

    if (!closer->waiting.head) {
        closer->threads--;
        g_cond_broadcast(&closer->idle);
        return false;
    }
    for (BnFile *file; (file = g_queue_pop_head(&closer->waiting));) {
        g_mutex_unlock(&closer->lock);
        bn_file_unref(file);
        g_mutex_lock(&closer->lock);
    }
    return true;
}

static void *run(void *closer)
{
    do
        g_usleep(NAP_MICROSECONDS);
    while (close_waiting(closer));
    return NULL;
}

/*
 * Nobody may miss the room meanwhile. And a remote filesystem keeps an open file under another
 * name, which would fail an rmdir.
 */
static bool may_wait(const BnFile *file)
{
    struct statvfs room;
    BnStat stat;

    return bn_handle_stat(file->handle, &stat) == 0 && stat.st.st_nlink == 0 &&
           stat.st.st_blocks <= LARGEST_FILE / S_BLKSIZE && !bn_handle_is_remote(file->handle) &&
           file->store->ops->statfs(file->store, &room) == 0 &&
           (uint64_t)room.f_bavail * room.f_frsize >= AMPLE_ROOM;
}

static bool enqueue(BnCloser *closer, BnFile *file)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&closer->lock);
    pthread_t thread;

    if (closer->waiting.length >= closer->limit)
        return false;
    if (closer->threads < MOST_THREADS &&
        closer->waiting.length >= closer->threads * FILES_PER_THREAD &&
        pthread_create(&thread, NULL, run, closer) == 0) {
        pthread_detach(thread);
        closer->threads++;
    }
    if (closer->threads == 0)
        return false;
    g_queue_push_tail(&closer->waiting, file);
    return true;
}

void bn_closer_take(BnCloser *closer, BnFile *file)
{
    if (!may_wait(file) || !enqueue(closer, file))
        bn_file_unref(file);
}

#include "fs/view/cache/closer.h"

#include <pthread.h>

enum {
    MOST_THREADS = 4, /* freeing blocks may wait for the disk */
    FILES_PER_THREAD = 16,
    /* Threads nap and then look for work, since waking one for each file costs a worker time. */
    NAP_MICROSECONDS = 1000,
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
    for (BnHeld *file; (file = g_queue_pop_head(&closer->waiting));) {
        g_mutex_unlock(&closer->lock);
        bn_held_unref(file);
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

static bool enqueue(BnCloser *closer, BnHeld *file)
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

void bn_closer_take(BnCloser *closer, BnHeld *file)
{
    if (!bn_held_may_linger(file) || !enqueue(closer, file))
        bn_held_unref(file);
}

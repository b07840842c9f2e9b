#include "fs/view/session/loop.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "fs/base/fd.h"
#include "fs/view/kernel/libfuse.h"

enum {
    MOST_WORKERS = 256,
    GLANCE_MICROSECONDS = 2000, /* between two looks of the worker that stands by */
    GLANCES_BEFORE_SLEEP = 50,
    LONGEST_REST_LOG = 6,
};

struct BnLoop {
    struct fuse_session *session;
    int end_fd;
    unsigned poll_microseconds;
    unsigned useful_workers; /* more than these only help when some are held up */

    atomic_bool ending;
    atomic_uint listening; /* workers that are between two requests */
    atomic_uint taken;     /* counts requests */
    atomic_bool standby_asleep;
    atomic_uint_least64_t served[BN_OPCODES];

    GMutex lock; /* guards the rest */
    GCond changed;
    unsigned workers; /* with the one that stands by */
    bool has_standby;
    bool has_corpse;
    pthread_t corpse; /* the last worker to end; the next to end joins it */
};

BnLoop *bn_loop_new(struct fuse_session *session, unsigned poll_microseconds)
{
    int fd = fuse_session_fd(session);
    if (fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) < 0)
        return NULL;
    int end_fd = eventfd(0, EFD_CLOEXEC);
    if (end_fd < 0)
        return NULL;

    BnLoop *loop = g_new0(BnLoop, 1);
    unsigned cores = g_get_num_processors();
    loop->session = session;
    loop->end_fd = end_fd;
    /* On one core, polling only keeps the caller from running. */
    loop->poll_microseconds = cores > 1 ? poll_microseconds : 0;
    loop->useful_workers = MAX(cores / 2, 1);
    g_mutex_init(&loop->lock);
    g_cond_init(&loop->changed);
    return loop;
}

void bn_loop_free(BnLoop *loop)
{
    if (!loop)
        return;
    bn_close(&loop->end_fd);
    g_cond_clear(&loop->changed);
    g_mutex_clear(&loop->lock);
    g_free(loop);
}

int bn_loop_end_fd(const BnLoop *loop)
{
    return loop->end_fd;
}

uint64_t bn_loop_served(const BnLoop *loop, unsigned opcode)
{
    return loop->served[opcode];
}

static void announce(BnLoop *loop)
{
    g_mutex_lock(&loop->lock);
    g_cond_broadcast(&loop->changed);
    g_mutex_unlock(&loop->lock);
}

static void end(BnLoop *loop)
{
    loop->ending = true;
    eventfd_write(loop->end_fd, 1);
    announce(loop);
}

static bool request_waits(const BnLoop *loop, int timeout)
{
    struct pollfd sources[] = {{fuse_session_fd(loop->session), POLLIN, 0},
                               {loop->end_fd, POLLIN, 0}};

    return poll(sources, G_N_ELEMENTS(sources), timeout) > 0;
}

/* Stops listening, unless nobody else does. */
static bool leave_to_others(BnLoop *loop)
{
    unsigned listening = loop->listening;

    while (listening > 1) {
        if (atomic_compare_exchange_weak(&loop->listening, &listening, listening - 1))
            return true;
    }
    return false;
}

/*
 * Polling pays while the next request comes soon. It does not while the caller computes, or while
 * it waits for the very core that we are polling on; so after polling in vain, leave it a while.
 */
typedef struct {
    unsigned misses; /* in a row */
    unsigned rest;   /* waits to go before the next try */
} Patience;

static unsigned poll_time(const BnLoop *loop, Patience *patience)
{
    if (patience->rest == 0)
        return loop->poll_microseconds;
    patience->rest--;
    return 0;
}

static void polled_in_vain(Patience *patience)
{
    patience->rest = (1U << MIN(patience->misses, LONGEST_REST_LOG)) - 1;
    patience->misses++;
}

/* Returns false when this worker is no longer needed. */
static bool receive(BnLoop *loop, Patience *patience, struct fuse_buf *buffer)
{
    gint64 deadline = 0;
    bool polling = false;

    loop->listening++;
    while (!loop->ending) {
        int result = fuse_session_receive_buf(loop->session, buffer);
        if (result > 0) {
            loop->listening--;
            loop->taken++;
            if (polling)
                patience->misses = 0;
            return true;
        }
        if (result != -EAGAIN && result != -EINTR) {
            end(loop);
            break;
        }

        gint64 now = g_get_monotonic_time();
        if (deadline == 0) {
            deadline = now + poll_time(loop, patience);
            polling = deadline > now;
        }
        if (now < deadline)
            continue;
        if (polling)
            polled_in_vain(patience);
        polling = false;
        if (leave_to_others(loop))
            break;
        request_waits(loop, -1);
    }
    return false;
}

static void serve(BnLoop *loop)
{
    struct fuse_buf buffer = {0};
    Patience patience = {0};

    while (receive(loop, &patience, &buffer)) {
        unsigned opcode = bn_libfuse_opcode(&buffer);
        if (loop->standby_asleep && atomic_exchange(&loop->standby_asleep, false))
            announce(loop);
        if (opcode < BN_OPCODES)
            atomic_fetch_add_explicit(&loop->served[opcode], 1, memory_order_relaxed);
        bn_libfuse_process(loop->session, &buffer);
    }
    free(buffer.mem);
}

/* Waits, under the lock, until this worker is needed. Returns false if it never will be. */
static bool stand_by(BnLoop *loop)
{
    unsigned quiet = 0;

    while (!loop->ending) {
        unsigned before = loop->taken;
        gint64 until = g_get_monotonic_time() + GLANCE_MICROSECONDS;
        while (!loop->ending && g_cond_wait_until(&loop->changed, &loop->lock, until))
            continue;

        bool held_up = loop->taken == before;
        bool unheard = loop->listening == 0;
        if (unheard && (held_up || loop->workers <= loop->useful_workers) && request_waits(loop, 0))
            return true;
        quiet = held_up && !unheard ? quiet + 1 : 0;
        if (quiet < GLANCES_BEFORE_SLEEP)
            continue;

        /* A worker that takes a request from here on sees the flag, or we see its count. */
        loop->standby_asleep = true;
        while (!loop->ending && loop->standby_asleep && loop->taken == before)
            g_cond_wait(&loop->changed, &loop->lock);
        loop->standby_asleep = false;
        quiet = 0;
    }
    return false;
}

static void *work(void *data);

static int start_worker(BnLoop *loop)
{
    pthread_t thread;
    int result =
        loop->workers < MOST_WORKERS ? -pthread_create(&thread, NULL, work, loop) : -EAGAIN;

    if (result == 0)
        loop->workers++;
    return result;
}

static void *work(void *data)
{
    BnLoop *loop = data;

    g_mutex_lock(&loop->lock);
    for (bool needed = loop->workers == 1; !loop->ending; needed = false) {
        if (!needed && loop->has_standby)
            break;
        if (!needed) {
            loop->has_standby = true;
            needed = stand_by(loop);
            loop->has_standby = false;
        }
        if (needed) {
            start_worker(loop);
            g_mutex_unlock(&loop->lock);
            serve(loop);
            g_mutex_lock(&loop->lock);
        }
    }

    if (loop->has_corpse)
        pthread_join(loop->corpse, NULL);
    loop->corpse = pthread_self();
    loop->has_corpse = true;
    loop->workers--;
    g_cond_broadcast(&loop->changed);
    g_mutex_unlock(&loop->lock);
    return NULL;
}

int bn_loop_start(BnLoop *loop)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loop->lock);

    return start_worker(loop);
}

void bn_loop_stop(BnLoop *loop)
{
    end(loop);
    g_mutex_lock(&loop->lock);
    while (loop->workers > 0)
        g_cond_wait(&loop->changed, &loop->lock);
    if (loop->has_corpse)
        pthread_join(loop->corpse, NULL);
    loop->has_corpse = false;
    g_mutex_unlock(&loop->lock);
}

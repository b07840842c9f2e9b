#include "fs/view/cache/ahead.h"

#include <pthread.h>

#include "fs/base/path.h"
#include "fs/view/cache/watches.h"

enum {
    MOST_THREADS = 40,
    MOST_WAITING = 256,
    MOST_MET = 4096,
    /* A command that looks up fewer names than this has nothing done ahead of it. */
    FIRST_LOOKUPS = 128,
    /* A small directory is listed at its first lookup, a larger after an eighth of its names. */
    SMALL_DIRECTORY = 4096,
    BYTES_PER_LOOKUP = 256,
    BYTES_LISTED_PER_BYTE = 4,
    /* Reading git's index waits until the lookups have cost about as much. */
    INDEX_BYTES_PER_LOOKUP = 16384,
};

struct BnAhead {
    const BnOwnMount *mount;
    BnNodes *nodes;
    BnGate *gate;
    const char *view_at;
    atomic_uint_least64_t lookups;
    atomic_uint_least64_t guesses_from; /* a count of lookups */
    GHashTable *_Atomic tracked;        /* constant, once it is set */
    atomic_bool stopping;

    GMutex lock; /* guards the rest */
    GCond changed;
    GQueue waiting; /* paths in the mount */
    GQueue met;     /* numbers of small directories, the oldest first */
    pthread_t threads[MOST_THREADS];
    unsigned thread_count;
    unsigned busy;
};

void bn_ahead_meet(BnAhead *ahead, BnNode *dir, const struct stat *st)
{
    int more = (int)MIN(MAX(st->st_size - SMALL_DIRECTORY, 0) / BYTES_PER_LOOKUP, G_MAXINT / 2);

    if (dir->gate != ahead->gate ||
        !atomic_compare_exchange_strong(&dir->until_listed, &(int){0}, 1 + more) || more > 0)
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ahead->lock);
    g_queue_push_tail(&ahead->met, GSIZE_TO_POINTER(dir->number));
    if (ahead->met.length > MOST_MET)
        g_queue_pop_head(&ahead->met);
}

/* Brings the directory's turn one step nearer, and returns whether it has come. */
static bool advance(BnAhead *ahead, BnNode *dir, GHashTable *only)
{
    /* Where the host replaces files, only a LOOKUP holds one for the open that follows. */
    if (dir->until_listed <= 0 || !bn_node_is_watched(dir) || dir->shared)
        return false;
    g_autofree char *path = bn_nodes_path(ahead->nodes, dir, "");
    if (!path || (only && !g_hash_table_contains(only, path)) || --dir->until_listed != 0)
        return false;
    bn_ahead_forgo(dir);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ahead->lock);
    if (ahead->waiting.length < MOST_WAITING) {
        g_queue_push_tail(&ahead->waiting, bn_path_join(ahead->view_at + 1, path));
        g_cond_signal(&ahead->changed);
    }
    return true;
}

static uint64_t next_met(BnAhead *ahead)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ahead->lock);

    return ahead->waiting.length < MOST_THREADS ? GPOINTER_TO_SIZE(g_queue_pop_head(&ahead->met))
                                                : 0;
}

static void guess(BnAhead *ahead)
{
    bool done = false;

    for (uint64_t number; !done && (number = next_met(ahead));) {
        BnNode *dir = bn_nodes_get(ahead->nodes, number);

        done = dir && advance(ahead, dir, ahead->tracked);
        bn_nodes_release(ahead->nodes, dir);
    }
}

static void count_lookup(BnAhead *ahead, BnNode *dir)
{
    uint64_t count = ++ahead->lookups;
    BnStat index;

    if (count < FIRST_LOOKUPS)
        return;
    advance(ahead, dir, NULL);
    if (count == FIRST_LOOKUPS && bn_gate_stat(ahead->gate, ".git/index", &index) == 0)
        ahead->guesses_from = count + (uint64_t)index.st.st_size / INDEX_BYTES_PER_LOOKUP;

    uint64_t from = ahead->guesses_from;
    if (from && count >= from && atomic_exchange(&ahead->guesses_from, 0))
        ahead->tracked = bn_gate_tracked_dirs(ahead->gate);
    if (ahead->tracked)
        guess(ahead);
}

void bn_ahead_count(BnAhead *ahead, uint64_t number)
{
    BnNode *dir = bn_nodes_get(ahead->nodes, number);

    if (dir && dir->gate == ahead->gate && bn_node_is_watched(dir))
        count_lookup(ahead, dir);
    bn_nodes_release(ahead->nodes, dir);
}

static void *run(void *data);

/* Under the lock. */
static int add_thread(BnAhead *ahead)
{
    int failure = pthread_create(&ahead->threads[ahead->thread_count], NULL, run, ahead);

    ahead->thread_count += failure == 0;
    return failure;
}

static void list(BnAhead *ahead, const char *path)
{
    int dir = bn_aside_open(ahead->mount, path, O_RDONLY);
    /* A size can promise fewer names than there are, as in a draft. */
    off_t left = dir < 0 ? 0 : BYTES_LISTED_PER_BYTE * MAX(bn_aside_size(dir), SMALL_DIRECTORY);

    for (int size; left > 0 && !ahead->stopping && (size = bn_aside_list_some(dir)) > 0;)
        left -= size;
    bn_aside_close(dir);
}

/* It has no descriptor of the daemon's, so it uses neither the gate nor a node. */
static void *run(void *data)
{
    BnAhead *ahead = data;
    bool aside = false;

    g_mutex_lock(&ahead->lock);
    while (!ahead->stopping) {
        g_autofree char *path = g_queue_pop_head(&ahead->waiting);

        if (!path) {
            g_cond_wait(&ahead->changed, &ahead->lock);
            continue;
        }
        aside = aside || bn_aside_begin(ahead->mount) == 0;
        if (++ahead->busy == ahead->thread_count && aside && ahead->thread_count < MOST_THREADS)
            add_thread(ahead);
        g_mutex_unlock(&ahead->lock);
        if (aside)
            list(ahead, path);
        g_mutex_lock(&ahead->lock);
        ahead->busy--;
    }
    g_mutex_unlock(&ahead->lock);
    return NULL;
}

BnAhead *bn_ahead_new(const BnOwnMount *mount, BnNodes *nodes, BnGate *gate, const char *view_at)
{
    BnAhead *ahead = g_new(BnAhead, 1);

    *ahead = (BnAhead){mount, nodes, gate, .view_at = view_at};
    g_mutex_init(&ahead->lock);
    g_cond_init(&ahead->changed);
    int failure = add_thread(ahead);
    if (failure == 0)
        return ahead;
    bn_ahead_free(ahead);
    errno = failure;
    return NULL;
}

void bn_ahead_stop(BnAhead *ahead)
{
    g_mutex_lock(&ahead->lock);
    ahead->stopping = true;
    g_cond_broadcast(&ahead->changed);
    g_mutex_unlock(&ahead->lock);
    while (ahead->thread_count > 0)
        pthread_join(ahead->threads[--ahead->thread_count], NULL);
}

void bn_ahead_free(BnAhead *ahead)
{
    g_queue_clear_full(&ahead->waiting, g_free);
    g_queue_clear(&ahead->met);
    if (ahead->tracked)
        g_hash_table_unref(ahead->tracked);
    g_cond_clear(&ahead->changed);
    g_mutex_clear(&ahead->lock);
    g_free(ahead);
}

#include "fs/view/cache/teller.h"

enum {
    /* Must outlast a second try, with all its waits on a busy machine: a second ESTALE is final. */
    TURNED_BACK_MICROSECONDS = 10 * G_USEC_PER_SEC,
    MOST_TURNED_BACK = 64,
};

typedef struct {
    uint64_t dir; /* first, as the key in `bars` */
    uint64_t node;
    BnTelling telling;
    char *name;
} Item;

struct BnTeller {
    struct fuse_session *session;
    BnNodes *nodes;

    /* Counts of items. They change under the lock. */
    atomic_uint_least64_t added;
    atomic_uint_least64_t barred;
    atomic_uint_least64_t told;

    GMutex lock;
    GCond changed;
    GQueue items;     /* the first is being told */
    GHashTable *bars; /* for each directory that is barred, the item that lifts its bar */
    bool stopping;
    struct {
        pid_t tid;
        gint64 until;
    } turned_back[MOST_TURNED_BACK];
    unsigned turns;
};

static void item_free(void *data)
{
    g_free(((Item *)data)->name);
    g_free(data);
}

BnTeller *bn_teller_new(struct fuse_session *session, BnNodes *nodes)
{
    BnTeller *teller = g_new0(BnTeller, 1);

    teller->session = session;
    teller->nodes = nodes;
    teller->bars = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_mutex_init(&teller->lock);
    g_cond_init(&teller->changed);
    return teller;
}

void bn_teller_free(BnTeller *teller)
{
    g_hash_table_unref(teller->bars);
    g_queue_clear_full(&teller->items, item_free);
    g_cond_clear(&teller->changed);
    g_mutex_clear(&teller->lock);
    g_free(teller);
}

void bn_teller_add(BnTeller *teller, BnTelling telling, uint64_t dir, const char *name,
                   uint64_t node)
{
    const Item item = {dir, node, telling, g_strdup(name)};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&teller->lock);

    g_queue_push_tail(&teller->items, g_memdup2(&item, sizeof item));
    if (teller->added++ == teller->told)
        g_cond_broadcast(&teller->changed);
}

static void tell(const BnTeller *teller, const Item *item)
{
    BnNode *node =
        item->telling == BN_TELL_DELETED ? bn_nodes_get(teller->nodes, item->node) : NULL;
    bool deleted = node && bn_nodes_name_count(teller->nodes, node) == 0;

    bn_nodes_release(teller->nodes, node);
    if (item->telling == BN_TELL_EXPIRE)
        bn_notify_expire_name(teller->session, item->dir, item->name);
    else
        bn_notify_drop_name(teller->session, item->dir, item->name, deleted ? item->node : 0);
    /* The kernel takes a deleted file to have no link at all, which may be wrong. */
    if (deleted || (item->telling == BN_TELL_EXPIRE && item->node))
        bn_notify_node(teller->session, item->node, !deleted);
}

void *bn_teller_run(void *data)
{
    BnTeller *teller = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&teller->lock);

    while (!teller->stopping) {
        Item *item = g_queue_peek_head(&teller->items);
        if (!item) {
            g_cond_wait(&teller->changed, &teller->lock);
            continue;
        }
        g_mutex_unlock(&teller->lock);
        tell(teller, item);
        g_mutex_lock(&teller->lock);
        bool lifts = g_hash_table_lookup(teller->bars, item) == item &&
                     g_hash_table_remove(teller->bars, item);
        item_free(g_queue_pop_head(&teller->items));
        if (++teller->told == teller->added || lifts)
            g_cond_broadcast(&teller->changed);
    }
    return NULL;
}

void bn_teller_stop(BnTeller *teller)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&teller->lock);

    teller->stopping = true;
    g_cond_broadcast(&teller->changed);
}

bool bn_teller_drain(BnTeller *teller, gint64 until)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&teller->lock);
    uint64_t last = teller->added;

    while (teller->told < last && !teller->stopping &&
           g_cond_wait_until(&teller->changed, &teller->lock, until))
        continue;
    return teller->told >= last;
}

void bn_teller_bar(BnTeller *teller)
{
    g_autoptr(GArray) dirs = g_array_new(FALSE, FALSE, sizeof(uint64_t));

    g_mutex_lock(&teller->lock);
    uint64_t last = teller->added;
    uint64_t count = last - MAX(teller->barred, teller->told);
    for (GList *link =
             count ? g_queue_peek_nth_link(&teller->items, teller->items.length - (guint)count)
                   : NULL;
         link; link = link->next) {
        /* One that is barred already has had no attributes since. */
        if (g_hash_table_add(teller->bars, link->data))
            g_array_append_vals(dirs, link->data, 1);
    }
    g_mutex_unlock(&teller->lock);
    for (guint i = 0; i < dirs->len; i++)
        bn_notify_node(teller->session, g_array_index(dirs, uint64_t, i), false);
    teller->barred = last;
}

bool bn_teller_is_behind(const BnTeller *teller)
{
    uint64_t done = MAX(teller->barred, teller->told);

    return teller->added > done;
}

bool bn_teller_bars(BnTeller *teller, uint64_t dir)
{
    return !bn_teller_await(teller, dir, 0);
}

bool bn_teller_await(BnTeller *teller, uint64_t dir, gint64 microseconds)
{
    if (teller->told == teller->added)
        return true;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&teller->lock);
    uint64_t told = G_MAXUINT64;
    gint64 until = 0;
    while (g_hash_table_contains(teller->bars, &dir)) {
        gint64 now = g_get_monotonic_time();
        if (told != teller->told)
            until = now + microseconds;
        told = teller->told;
        if (now >= until || teller->stopping)
            return false;
        g_cond_wait_until(&teller->changed, &teller->lock, until);
    }
    return true;
}

bool bn_teller_turn_back(BnTeller *teller, pid_t tid)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&teller->lock);
    gint64 now = g_get_monotonic_time();

    for (size_t i = 0; i < MOST_TURNED_BACK; i++) {
        if (teller->turned_back[i].tid == tid && teller->turned_back[i].until > now)
            return false;
    }
    unsigned next = teller->turns++ % MOST_TURNED_BACK;
    teller->turned_back[next].tid = tid;
    teller->turned_back[next].until = now + TURNED_BACK_MICROSECONDS;
    return true;
}

#include "fs/view/cache/events.h"

enum {
    /* An echo never comes if its directory is forgotten first. */
    PATIENCE_MICROSECONDS = G_USEC_PER_SEC,
};

struct BnEvents {
    BnWatches *watches;
    atomic_uint serial; /* of the next batch */

    GMutex lock; /* guards the rest; the lock of BnWatches comes after it */
    BnHints *next;
    bool foreign;       /* that has a change of names that no request made */
    bool taken_foreign; /* so has the batch that is being dealt with */
    /* How often each echo is expected, by its digest: lately, and since before that. */
    GHashTable *expected[2];
    gint64 ages_at;
};

BnEvents *bn_events_new(BnWatches *watches)
{
    BnEvents *events = g_new0(BnEvents, 1);

    events->watches = watches;
    events->serial = 1;
    events->next = bn_hints_new();
    events->expected[0] = g_hash_table_new(NULL, NULL);
    events->expected[1] = g_hash_table_new(NULL, NULL);
    g_mutex_init(&events->lock);
    return events;
}

void bn_events_free(BnEvents *events)
{
    bn_hints_free(events->next);
    g_hash_table_unref(events->expected[0]);
    g_hash_table_unref(events->expected[1]);
    g_mutex_clear(&events->lock);
    g_free(events);
}

static void *digest_of(uint64_t dir, const char *name, uint32_t event)
{
    uint64_t digest = dir << 12 ^ (event & (BN_APPEARED | BN_VANISHED));

    for (; *name; name++) {
        digest = (digest ^ digest >> 29) * 0x9e3779b97f4a7c15U;
        digest ^= (unsigned char)*name;
    }
    return GSIZE_TO_POINTER((gsize)digest);
}

static bool was_expected(BnEvents *events, void *digest)
{
    for (size_t age = G_N_ELEMENTS(events->expected); age-- > 0;) {
        gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(events->expected[age], digest));
        if (count > 1)
            g_hash_table_insert(events->expected[age], digest, GSIZE_TO_POINTER(count - 1));
        if (count > 1 || g_hash_table_remove(events->expected[age], digest))
            return true;
    }
    return false;
}

static void add_foreign(BnEvents *events, uint64_t dir, const char *name, uint32_t mask)
{
    bn_hints_add(events->next, dir, name, mask)->heard |= mask;
    if (mask & (BN_APPEARED | BN_VANISHED))
        bn_hints_add(events->next, dir, "", BN_ENTRIES);
    events->foreign |= (mask & (BN_APPEARED | BN_VANISHED | IN_Q_OVERFLOW)) != 0;
}

static void hear(void *data, uint64_t dir, const char *name, uint32_t mask)
{
    BnEvents *events = data;

    if (mask & IN_Q_OVERFLOW) {
        g_hash_table_remove_all(events->expected[0]);
        g_hash_table_remove_all(events->expected[1]);
    }
    if (!(mask & (BN_APPEARED | BN_VANISHED)) ||
        !was_expected(events, digest_of(dir, name, mask))) {
        add_foreign(events, dir, name, mask);
        return;
    }
    BnHint *earlier = bn_hints_find(events->next, dir, name);
    if (earlier)
        earlier->gone = mask & BN_VANISHED;
}

static bool echoes(const BnNode *dir)
{
    return dir->watch > BN_WATCH_NEEDLESS && !bn_gate_copies(dir->gate);
}

void bn_events_expect(BnEvents *events, const BnNode *dir, const char *name, uint32_t event)
{
    if (!echoes(dir))
        return;

    void *digest = digest_of(dir->number, name, event);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&events->lock);
    gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(events->expected[0], digest));
    g_hash_table_insert(events->expected[0], digest, GSIZE_TO_POINTER(count + 1));
}

void bn_events_retract(BnEvents *events, const BnNode *dir, const char *name, uint32_t event)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&events->lock);

    /* Another's change has meanwhile passed for the echo. */
    if (echoes(dir) && !was_expected(events, digest_of(dir->number, name, event)))
        add_foreign(events, dir->number, name, event);
}

void bn_events_alter(BnEvents *events, BnNode *node, bool done)
{
    if (!bn_gate_copies(node->gate))
        node->echoes = events->serial + (done ? 0 : G_MAXUINT16);
}

bool bn_events_gather(BnEvents *events)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&events->lock);

    bn_watches_read(events->watches, hear, events);
    return events->foreign || events->taken_foreign;
}

bool bn_events_any(BnEvents *events)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&events->lock);

    return events->next->all->len > 0;
}

BnHints *bn_events_take(BnEvents *events, unsigned *serial)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&events->lock);
    BnHints *batch = events->next;
    gint64 now = g_get_monotonic_time();

    /* First, so that a change which ended under this number has its echo in this batch at last. */
    *serial = events->serial++;
    bn_watches_read(events->watches, hear, events);
    events->next = bn_hints_new();
    events->taken_foreign = events->foreign;
    events->foreign = false;
    if (now >= events->ages_at) {
        g_hash_table_unref(events->expected[1]);
        events->expected[1] = events->expected[0];
        events->expected[0] = g_hash_table_new(NULL, NULL);
        events->ages_at = now + PATIENCE_MICROSECONDS;
    }
    return batch;
}

void bn_events_finish(BnEvents *events, const BnHints *left)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&events->lock);

    for (guint i = 0; i < left->all->len; i++) {
        const BnHint *hint = left->all->pdata[i];
        bn_hints_add(events->next, hint->dir, hint->name, hint->mask)->heard |= hint->heard;
    }
    events->foreign |= events->taken_foreign && left->all->len > 0;
    events->taken_foreign = false;
}

#include "fs/view/cache/files.h"

#include <sys/resource.h>

#include "fs/view/cache/closer.h"

enum {
    MOST_KEPT = 256,
    MOST_IN_USE = 4096,
    SWEEP_BATCH = MOST_KEPT,
    /* A removed file that is not forgotten by then is in use. */
    FORGOTTEN_MICROSECONDS = G_USEC_PER_SEC / 2,
    NAP_MICROSECONDS = 1000,
};

typedef struct BnKept {
    GList link; /* in `queue`; its data is the node */
    GQueue *queue;
    BnHeld *file;
    char *path;
    gint64 removed; /* when a request took a name of it, or 0 */
    bool used;      /* since the last sweep */
    bool swept;
} BnKept;

struct BnFiles {
    GMutex lock;
    BnNodes *nodes;
    BnCloser *closer;
    atomic_uint closing; /* files that are no longer kept, and still open */
    GQueue recent;       /* the most recently used first */
    GQueue in_use; /* not recent, but open in a caller, who would miss it if the host replaced it */
    GQueue nameless; /* cannot be opened again, and so cannot be closed */
    unsigned recent_limit;
    unsigned in_use_limit;
    unsigned removed;        /* kept files that a request took a name of */
    unsigned nameless_limit; /* of those, and again of those that the host removed */
};

static void kept_free(BnKept *kept)
{
    if (!kept)
        return;
    bn_held_unref(kept->file);
    g_free(kept->path);
    g_free(kept);
}

/* Closing can be slow, so what is taken out under the lock is freed after it. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnKept, kept_free)

static void move_to(GQueue *queue, BnKept *kept)
{
    if (kept->queue)
        g_queue_unlink(kept->queue, &kept->link);
    kept->queue = queue;
    if (queue)
        g_queue_push_head_link(queue, &kept->link);
}

static BnKept *take_out(BnFiles *files, BnNode *node)
{
    BnKept *kept = g_steal_pointer(&node->kept);

    if (kept) {
        move_to(NULL, kept);
        files->removed -= kept->removed != 0;
        bn_held_count(kept->file, &files->closing);
    }
    return kept;
}

BnFiles *bn_files_new(BnNodes *nodes)
{
    BnFiles *files = g_new0(BnFiles, 1);
    struct rlimit descriptors = {0};

    getrlimit(RLIMIT_NOFILE, &descriptors);
    g_mutex_init(&files->lock);
    files->nodes = nodes;
    files->closer = bn_closer_new((unsigned)MIN(descriptors.rlim_cur / 16, MOST_KEPT));
    files->recent_limit = (unsigned)CLAMP(descriptors.rlim_cur / 4, 2, MOST_KEPT);
    files->in_use_limit = (unsigned)MIN(descriptors.rlim_cur / 4, MOST_IN_USE);
    files->nameless_limit = (unsigned)CLAMP(descriptors.rlim_cur / 8, 2, G_MAXINT);
    return files;
}

void bn_files_free(BnFiles *files)
{
    if (!files)
        return;
    GQueue *queues[] = {&files->recent, &files->in_use, &files->nameless};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        while (queues[i]->head)
            kept_free(take_out(files, queues[i]->head->data));
    }
    bn_closer_free(files->closer);
    g_mutex_clear(&files->lock);
    g_free(files);
}

static BnKept *evict(BnFiles *files)
{
    while (files->recent.length > files->recent_limit ||
           files->in_use.length > files->in_use_limit) {
        bool recent = files->recent.length > files->recent_limit;
        BnNode *node = (recent ? files->recent.tail : files->in_use.tail)->data;
        bool nameless = bn_nodes_name_count(files->nodes, node) == 0;
        if (nameless && (node->unlinked || files->nameless.length < files->nameless_limit))
            move_to(&files->nameless, node->kept);
        else if (recent && node->opens > 0)
            move_to(&files->in_use, node->kept);
        else
            return take_out(files, node);
    }
    return NULL;
}

/* Makes `file` the node's, and returns what that pushes out. */
static BnKept *install(BnFiles *files, BnNode *node, const char *path, BnHeld *file)
{
    BnKept *old = take_out(files, node);
    BnKept *kept = g_new(BnKept, 1);

    /* It may have been kept before. */
    bn_held_count(file, NULL);
    *kept = (BnKept){.link.data = node, .file = bn_held_ref(file), .used = true};
    kept->path = g_strdup(path || !old ? path : old->path);
    kept->removed = old ? old->removed : 0;
    files->removed += kept->removed != 0;
    node->kept = kept;
    move_to(&files->recent, kept);
    return old ? old : evict(files);
}

bool bn_files_offer(BnFiles *files, BnNode *node, uint32_t *upgrades, const char *path,
                    BnHeld *file, bool changes, bool wanted)
{
    g_autoptr(BnKept) pushed_out = NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);

    /* In a draft that was a copy-up, and `file` may be the original. */
    if (upgrades && *upgrades != node->upgrades)
        return false;
    node->upgrades += changes;
    if (upgrades)
        *upgrades = node->upgrades;
    if (node->kept || wanted)
        pushed_out = install(files, node, path, file);
    return true;
}

BnHeld *bn_files_get(BnFiles *files, BnNode *node, bool uses, uint32_t *upgrades)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);
    BnKept *kept = node->kept;

    if (upgrades)
        *upgrades = node->upgrades;
    if (kept && uses) {
        kept->used = true;
        kept->swept = false;
        if (kept->queue == &files->recent)
            move_to(&files->recent, kept);
    }
    return kept ? bn_held_ref(kept->file) : NULL;
}

char *bn_files_last_path(BnFiles *files, BnNode *node)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);

    return node->kept ? g_strdup(node->kept->path) : NULL;
}

void bn_files_note_removed(BnFiles *files, BnNode *node)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);

    if (node->kept) {
        files->removed += node->kept->removed == 0;
        node->kept->removed = g_get_monotonic_time();
    }
}

static bool holds_any_removed(BnFiles *files, gint64 from, gint64 to)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);
    const GQueue *queues[] = {&files->recent, &files->in_use, &files->nameless};

    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        for (const GList *link = queues[i]->head; link; link = link->next) {
            const BnNode *node = link->data;
            if (node->kept->removed > MAX(from, 0) && node->kept->removed <= to &&
                bn_nodes_name_count(files->nodes, node) == 0)
                return true;
        }
    }
    return files->closing > 0 && from < to;
}

void bn_files_await_room(BnFiles *files)
{
    gint64 start = g_get_monotonic_time();

    while (holds_any_removed(files, g_get_monotonic_time() - FORGOTTEN_MICROSECONDS, start))
        g_usleep(NAP_MICROSECONDS);
}

static bool is_below_limit(BnFiles *files)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);

    /* One that has another name may never be forgotten, and can be closed like any other. */
    for (GList *link = files->recent.head; link && files->removed >= files->nameless_limit;
         link = link->next) {
        BnNode *node = link->data;
        if (node->kept->removed && bn_nodes_name_count(files->nodes, node) > 0) {
            node->kept->removed = 0;
            files->removed--;
        }
    }
    return files->removed < files->nameless_limit;
}

bool bn_files_can_keep_removed(BnFiles *files)
{
    if (!is_below_limit(files))
        bn_files_await_room(files);
    return is_below_limit(files);
}

void bn_files_drop(BnFiles *files, BnNode *node)
{
    g_mutex_lock(&files->lock);
    g_autoptr(BnKept) kept = take_out(files, node);
    g_mutex_unlock(&files->lock);

    if (kept && node->unlinked)
        bn_closer_take(files->closer, g_steal_pointer(&kept->file));
}

void bn_files_count_open(BnFiles *files, BnNode *node)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);

    node->opens++;
}

void bn_files_count_close(BnFiles *files, BnNode *node)
{
    g_autoptr(BnKept) kept = NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);

    if (node->opens > 0)
        node->opens--;
    if (node->opens == 0 && !node->unlinked && !node->awaited &&
        bn_nodes_name_count(files->nodes, node) > 0)
        kept = take_out(files, node);
}

/* Swaps the node's `file` for one that only reads, unless it was used meanwhile. */
static void demote(BnFiles *files, uint64_t number, BnHeld *file)
{
    g_autoptr(BnHeld) reader = bn_held_demote(file);

    if (!reader)
        return;
    BnNode *node = bn_nodes_get(files->nodes, number);
    g_mutex_lock(&files->lock);
    if (node && node->kept && node->kept->file == file && node->kept->swept) {
        node->kept->file = g_steal_pointer(&reader);
        reader = file;
        bn_held_count(file, &files->closing);
    }
    g_mutex_unlock(&files->lock);
    bn_nodes_release(files->nodes, node);
}

bool bn_files_sweep(BnFiles *files)
{
    struct {
        uint64_t number;
        BnHeld *file;
    } idle[SWEEP_BATCH];
    size_t count = 0;
    bool again = false;

    g_mutex_lock(&files->lock);
    for (GList *link = files->recent.head; link; link = link->next) {
        BnNode *node = link->data;
        BnKept *kept = node->kept;
        if (!bn_held_writes(kept->file) || kept->swept)
            continue;
        if (kept->used || count == SWEEP_BATCH) {
            kept->used = false;
            again = true;
        } else {
            kept->swept = true;
            idle[count].number = node->number;
            idle[count++].file = bn_held_ref(kept->file);
        }
    }
    g_mutex_unlock(&files->lock);

    for (size_t i = 0; i < count; i++) {
        demote(files, idle[i].number, idle[i].file);
        bn_held_unref(idle[i].file);
    }
    return again;
}

/*
 * The order of the walk keeps a repository sound. First come its refs and index, again and again
 * until they hold still; then its objects, which the host only adds to or packs; then its work
 * tree, in which a later change of the host's looks uncommitted and never like a revert.
 */
#include "fs/draft/pin/take.h"

#include <fcntl.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/draft/pin/unpinned.h"
#include "fs/host/meter.h"
#include "fs/repo/detect.h"
#include "fs/repo/files.h"

enum {
    /* How long a file or a repository may keep changing before the snapshot is given up. */
    PATIENCE = 5 * G_USEC_PER_SEC,
    PAUSE = G_USEC_PER_SEC / 500,
    /* git is taken to be at work for this long after it takes a lock, or writes any file. */
    LOCKED = G_USEC_PER_SEC / 2,
    WRITTEN = G_USEC_PER_SEC / 50,
    RESCANS = 20,
    REWALKS = 3,
    LARGE_FILE = 1 << 30,
};

typedef enum {
    ZONE_TREE,
    ZONE_STATE, /* of a repository */
    ZONE_OBJECTS,
} Zone;

/* A directory to scan. */
typedef struct {
    BnPinnedTree *tree;
    Zone zone;
    char path[];
} Pending;

typedef struct {
    const BnTakeSetup *setup;
    BnStore *host;
    uint64_t device;
    BnUnpinned *unpinned;
    GHashTable *guides; /* the ctime of each index and ignore file, by its path */
    char *at;           /* for an error */

    /* Of one pass over ZONE_STATE. */
    GString *stamp;
    gint64 last_lock;
    gint64 last_write;
} Walk;

typedef struct {
    GQueue now;
    GQueue later; /* what ZONE_STATE leads to in other zones */
} Queues;

static void queues_clear(Queues *queues)
{
    g_queue_clear_full(&queues->now, g_free);
    g_queue_clear_full(&queues->later, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Queues, queues_clear)

static void push(GQueue *queue, const char *path, BnPinnedTree *tree, Zone zone)
{
    Pending *pending = g_malloc(sizeof *pending + strlen(path) + 1);

    *pending = (Pending){tree, zone};
    memcpy(pending->path, path, strlen(path) + 1);
    g_queue_push_tail(queue, pending);
}

static int fail_at(Walk *walk, const char *path, int result)
{
    if (!walk->at)
        walk->at = g_strdup(path);
    return result;
}

static mode_t type_in(const GPtrArray *entries, const char *name)
{
    for (guint i = 0; i < entries->len; i++) {
        const BnEntry *entry = entries->pdata[i];
        if (*entry->name == *name && g_str_equal(entry->name, name))
            return entry->type;
    }
    return 0;
}

static bool is_concealed(const BnTakeSetup *setup, char *path, const BnStat *stat)
{
    BnTarget target = {.paths = (char *[]){path, NULL}, .stat = *stat};
    BnOp op = {S_ISDIR(stat->st.st_mode) ? BN_OP_SEE : BN_OP_OPEN, path, &target, .flags = O_RDONLY,
               .make.mode = stat->st.st_mode};

    for (guint i = 0; setup->gates && i < setup->gates->len; i++) {
        if (bn_gate_judge(setup->gates->pdata[i], &op, NULL) < 0)
            return true;
    }
    return false;
}

/* A lock or a temporary file of the host's git, which nothing would ever remove from a snapshot. */
static bool is_transient(const Walk *walk, const char *path)
{
    const char *name = bn_path_name(path);

    return (g_str_has_suffix(name, "lock") || g_str_has_prefix(name, "tmp_") ||
            g_str_equal(name, "gc.pid")) &&
           bn_git_role(walk->host, path, NULL) == BN_GIT_PRIVATE;
}

static void go_by(Walk *walk, const char *path, const BnPinned *pinned)
{
    g_hash_table_insert(walk->guides, g_strdup(path),
                        g_memdup2(&pinned->changed, sizeof pinned->changed));
}

static void note_state(Walk *walk, const char *path, const BnPinned *pinned, bool transient)
{
    const char *name = bn_path_name(path);
    gint64 *last = g_str_equal(name, "index.lock") ? &walk->last_lock : &walk->last_write;

    g_string_append_printf(walk->stamp, "%s %ju %ju %ju\n", path, (uintmax_t)pinned->ino,
                           (uintmax_t)pinned->changed, (uintmax_t)pinned->size);
    if (pinned->changed / 1000 <= (uint64_t)g_get_real_time())
        *last = MAX(*last, (gint64)(pinned->changed / 1000));
    if (!transient && (g_str_equal(name, "index") || g_str_equal(name, "checkout")))
        go_by(walk, path, pinned);
}

/* -ENOENT if it has gone, or turned into something else. */
static int keep_content(Walk *walk, const char *path, BnPinned *pinned)
{
    const BnTakeSetup *setup = walk->setup;

    if (bn_content_has(setup->content, pinned))
        return 0;
    if (pinned->blocks * S_BLKSIZE >= LARGE_FILE) {
        g_autofree char *size = g_format_size_full(pinned->size, G_FORMAT_SIZE_IEC_UNITS);
        bn_say("pinning %s (%s); a file that .gitignore names is not copied", path, size);
    }
    for (gint64 deadline = g_get_monotonic_time() + PATIENCE;; g_usleep(PAUSE)) {
        int result = bn_content_add(setup->content, setup->host, path, walk->device, pinned);

        /* What cannot be read is refused in the draft as it is on the host. */
        if (result == -EACCES)
            *pinned = (BnPinned){0};
        if (result != -EAGAIN || g_get_monotonic_time() > deadline)
            return result == -EACCES ? 0 : bn_is_missing(result) ? -ENOENT : result;
    }
}

/* Returns 1 for a name that is left out. */
static int pin_child(Walk *walk, const Pending *dir, const BnChild *child, BnPinned *out)
{
    g_autofree char *path = bn_path_join(dir->path, child->name);
    mode_t mode = child->error ? 0 : child->stat.st.st_mode;

    *out = (BnPinned){0};
    if (child->error)
        return child->error == -EACCES ? 0 : child->error;
    if (dir->zone == ZONE_TREE && bn_unpinned_has(walk->unpinned, path, S_ISDIR(mode)))
        return 1;
    if (!(S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode)) ||
        is_concealed(walk->setup, path, &child->stat))
        return 0;

    *out = bn_pinned_from(&child->stat, walk->device);
    if (S_ISDIR(mode))
        return 0;
    if (g_str_equal(child->name, ".gitignore"))
        go_by(walk, path, out);
    bool transient = dir->zone != ZONE_TREE && is_transient(walk, path);
    int result = transient ? 1 : keep_content(walk, path, out);
    if (dir->zone == ZONE_STATE)
        note_state(walk, path, out, transient);
    return result < 0 && result != -ENOENT ? fail_at(walk, path, result) : result;
}

/* -ENOENT if a name has gone since the listing, unless `lenient`: it may have another now. */
static int pin_children(Walk *walk, const Pending *dir, const GPtrArray *entries, bool lenient)
{
    g_autofree BnChild *children = g_new(BnChild, entries->len + 1);

    for (guint i = 0; i < entries->len; i++)
        children[i].name = ((BnEntry *)entries->pdata[i])->name;
    int result = bn_root_stat_children(walk->setup->host, dir->path, children, entries->len);
    bn_pinned_tree_empty(dir->tree);
    for (guint i = 0; result >= 0 && i < entries->len; i++) {
        BnPinned pinned;

        result = pin_child(walk, dir, &children[i], &pinned);
        if (result == 0)
            g_ptr_array_add(dir->tree->children, bn_pinned_tree_new(children[i].name, pinned));
        if (result == -ENOENT && lenient)
            result = 0;
    }
    return MIN(result, 0);
}

static bool holds_objects(const GPtrArray *entries, const char *name)
{
    const char *const names[] = {"objects", "lfs", "op_store", "index", NULL};

    return g_strv_contains(names, name) &&
           (type_in(entries, "HEAD") || type_in(entries, "op_heads"));
}

static int pin_repositories(Walk *walk, const GQueue *roots);

static BnPinnedTree *take_named(GPtrArray *trees, const char *name)
{
    for (guint i = 0; i < trees->len; i++) {
        if (g_str_equal(((BnPinnedTree *)trees->pdata[i])->name, name))
            return g_ptr_array_steal_index(trees, i);
    }
    return NULL;
}

/* `done` has the trees of children that were taken ahead. */
static void queue_children(const Pending *dir, const GPtrArray *entries, GPtrArray *done,
                           Queues *queues)
{
    for (guint i = 0; i < dir->tree->children->len; i++) {
        BnPinnedTree *child = dir->tree->children->pdata[i];

        if (!S_ISDIR(child->pinned.mode))
            continue;
        g_autoptr(BnPinnedTree) ahead = take_named(done, child->name);
        g_autofree char *path = bn_path_join(dir->path, child->name);
        if (ahead && ahead->children)
            child->children = g_steal_pointer(&ahead->children);
        else if (dir->zone == ZONE_STATE && holds_objects(entries, child->name))
            push(&queues->later, path, child, ZONE_OBJECTS);
        else
            push(&queues->now, path, child, dir->zone);
    }
}

/* Returns 1 if the directory has been dealt with as a whole. */
static int meet_repositories(Walk *walk, const Pending *dir, const GPtrArray *entries,
                             GPtrArray *done, Queues *queues)
{
    const char *const names[] = {".git", ".jj"};
    g_auto(Queues) roots = {0};
    bool is_top = type_in(entries, ".git") || type_in(entries, ".jj");

    /* A work tree may lie in its repository's directory. Another workspace's is not ours to copy.
     */
    if (is_top && dir->zone == ZONE_STATE) {
        if (walk->setup->gates)
            push(&queues->later, dir->path, dir->tree, ZONE_TREE);
        else
            dir->tree->pinned = (BnPinned){0};
        return 1;
    }
    if (dir->zone != ZONE_TREE)
        return 0;
    bool is_bare =
        !is_top && type_in(entries, "HEAD") && bn_repo_kind(walk->host, dir->path) & BN_DIR_USABLE;
    if (is_bare)
        push(&roots.now, dir->path, dir->tree, ZONE_STATE);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (!S_ISDIR(type_in(entries, names[i])))
            continue;
        g_autofree char *path = bn_path_join(dir->path, names[i]);
        g_ptr_array_add(done, bn_pinned_tree_new(names[i], (BnPinned){0}));
        push(&roots.now, path, done->pdata[done->len - 1], ZONE_STATE);
    }
    if (is_top)
        bn_unpinned_add_work_tree(walk->unpinned, dir->path);
    int result = roots.now.head ? pin_repositories(walk, &roots.now) : 0;
    return result < 0 ? result : is_bare;
}

static int scan(Walk *walk, const Pending *dir, Queues *queues)
{
    g_autoptr(GPtrArray) done = g_ptr_array_new_with_free_func((GDestroyNotify)bn_pinned_tree_free);

    for (int tries = 0;; tries++) {
        g_autoptr(GPtrArray) entries = NULL;
        int result = bn_root_list(walk->setup->host, dir->path, &entries);

        if (result == -EACCES && *dir->path)
            dir->tree->pinned = (BnPinned){0};
        if (*dir->path && (result == -EACCES || bn_is_missing(result)))
            return 0;
        if (result == 0 && tries == 0)
            result = meet_repositories(walk, dir, entries, done, queues);
        if (result != 0)
            return result < 0 ? fail_at(walk, dir->path, result) : 0;
        if (tries == 0 && done->len > 0)
            continue;

        /* In this order "pack" comes after the loose objects that a gc moves into it. */
        g_ptr_array_sort(entries, bn_entry_compare);
        result = pin_children(walk, dir, entries, tries >= RESCANS);
        if (result == 0)
            queue_children(dir, entries, done, queues);
        if (!bn_is_missing(result) || tries > RESCANS)
            return result < 0 ? fail_at(walk, dir->path, result) : 0;
    }
}

static int drain(Walk *walk, Queues *queues)
{
    int result = 0;

    for (Pending *dir; result == 0 && (dir = g_queue_pop_head(&queues->now)); g_free(dir))
        result = scan(walk, dir, queues);
    return result;
}

/* `roots` has a Pending for each of the directories that belong together. */
static int pin_repositories(Walk *walk, const GQueue *roots)
{
    g_autoptr(GString) earlier = NULL;

    for (gint64 begun = g_get_monotonic_time();;) {
        g_auto(Queues) queues = {0};

        walk->last_lock = walk->last_write = 0;
        g_string_truncate(walk->stamp, 0);
        for (const GList *at = roots->head; at; at = at->next) {
            const Pending *root = at->data;
            push(&queues.now, root->path, root->tree, ZONE_STATE);
        }
        int result = drain(walk, &queues);
        if (result < 0)
            return result;

        gint64 now = g_get_real_time();
        gint64 waited = g_get_monotonic_time() - begun;
        bool at_work = now - walk->last_lock < LOCKED ||
                       (now - walk->last_write < WRITTEN && waited < (gint64)10 * WRITTEN);
        if (!at_work && earlier && g_string_equal(earlier, walk->stamp)) {
            queues.now = queues.later;
            g_queue_init(&queues.later);
            return drain(walk, &queues);
        }
        if (!earlier) {
            earlier = g_string_new(NULL);
            begun = g_get_monotonic_time();
        } else if (waited > (gint64)6 * PATIENCE) {
            return fail_at(walk, ((Pending *)roots->head->data)->path, -EAGAIN);
        }
        g_string_assign(earlier, walk->stamp->str);
        if (at_work)
            g_usleep(PAUSE);
    }
}

/* Whether git or jj has been at work in a checkout since its index was taken, or a rule has
 * changed. */
static bool was_disturbed(const Walk *walk)
{
    GHashTableIter each;
    void *path;
    void *changed;
    BnStat stat;

    g_hash_table_iter_init(&each, walk->guides);
    while (g_hash_table_iter_next(&each, &path, &changed)) {
        g_autofree char *lock = g_strconcat(path, ".lock", NULL);

        if (bn_root_stat(walk->setup->host, path, &stat) < 0 ||
            bn_time_to_ns(stat.st.st_ctim) != *(uint64_t *)changed ||
            (bn_root_stat(walk->setup->host, lock, &stat) == 0 &&
             g_get_real_time() - (gint64)(bn_time_to_ns(stat.st.st_ctim) / 1000) < LOCKED))
            return true;
    }
    return false;
}

static int walk_once(Walk *walk, BnPinnedTree **out)
{
    g_autoptr(BnUnpinned) unpinned = bn_unpinned_new(walk->host);
    g_auto(Queues) queues = {0};
    BnStat root;
    int result = bn_root_stat(walk->setup->host, "", &root);

    if (result < 0)
        return fail_at(walk, "", result);
    g_clear_pointer(out, bn_pinned_tree_free);
    g_hash_table_remove_all(walk->guides);
    walk->unpinned = unpinned;
    walk->device = root.id.dev;
    *out = bn_pinned_tree_new("", bn_pinned_from(&root, walk->device));
    push(&queues.now, "", *out, ZONE_TREE);
    return walk->setup->gates ? drain(walk, &queues) : pin_repositories(walk, &queues.now);
}

BnPinnedTree *bn_snapshot_take(const BnTakeSetup *setup, GError **error)
{
    g_autoptr(GHashTable) guides = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(BnStore) host = bn_direct_store_new(setup->host);
    g_autoptr(GString) stamp = g_string_new(NULL);
    g_autoptr(BnPinnedTree) tree = NULL;
    g_autoptr(BnMeter) meter = bn_meter_start("Pinning");
    Walk walk = {setup, host, .guides = guides, .stamp = stamp};
    int result = walk_once(&walk, &tree);

    for (int walks = 1; result == 0 && walks < REWALKS && was_disturbed(&walk); walks++)
        result = walk_once(&walk, &tree);
    if (result == 0)
        return g_steal_pointer(&tree);

    g_autofree char *at = walk.at;
    g_autofree char *path = bn_path_join(bn_root_path(setup->host), at);
    if (result == -EAGAIN)
        bn_fail(error,
                "cannot pin %s: it keeps changing. Stop what writes it, or name it in .gitignore.",
                path);
    else
        bn_fail_errno(error, result, "cannot pin %s", path);
    return NULL;
}

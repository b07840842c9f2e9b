/* Installing seeds, and copying a whole overlay. */
#include <stdio.h>

#include "fs/base/path.h"
#include "fs/root/copy.h"
#include "fs/store/overlay/private.h"
#include "fs/store/seeded.h"

#define STAGING "seed.new"
/* Up to this many files are synced one by one; for more, the whole filesystem is quicker. */
#define SYNCED_SINGLY 200

typedef struct {
    BnRoot *from;
    BnRoot *to;
    bool link; /* hard links will do, as `from` is about to go */
    uint64_t size;
} TreeWork;

static int walk_tree(BnVisit visit, TreeWork *work)
{
    g_autoptr(BnStore) store = bn_direct_store_new(work->from);

    return bn_store_walk(store, "", visit, work);
}

static int add_size(const char *path, const BnEntry *entry, void *data)
{
    TreeWork *work = data;
    BnStat stat;
    int result = bn_root_stat(work->from, path, &stat);

    (void)entry;
    if (result == 0)
        work->size += bn_quota_size(&stat.st);
    return result;
}

static int count_seeds(BnOverlay *overlay, BnRoot *seed, bool exists)
{
    TreeWork work = {.from = seed};
    int result = overlay->quota && seed ? walk_tree(add_size, &work) : 0;

    if (result < 0)
        return result;
    bn_quota_drop(overlay->quota, BN_SEED_CHARGE);
    return bn_quota_add(overlay->quota, BN_SEED_CHARGE, work.size, exists);
}

int bn_overlay_load_baseline(BnOverlay *overlay)
{
    BnRoot *seed = NULL;
    int result = bn_root_new_beneath(overlay->store.written, BN_OVERLAY_SEED, &seed);

    if (result < 0 && result != -ENOENT)
        return result;
    if (overlay->seed)
        bn_store_free(overlay->baseline);
    g_clear_pointer(&overlay->seed, bn_root_unref);
    overlay->seed = seed;
    overlay->baseline = seed ? bn_seeded_store_new(seed, overlay->lower) : overlay->lower;
    bn_overlay_seed_abort(&overlay->store);
    return count_seeds(overlay, seed, true);
}

bool bn_overlay_is_seeded(BnStore *store, const char *path)
{
    return bn_overlay_of(store)->seed && bn_seeded_store_has(bn_overlay_baseline(store), path);
}

static int copy_one(const TreeWork *work, const char *path)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;
    BnStat stat;
    int result = bn_root_open(work->from, path, BN_OPEN_PATH, &file, &stat);

    if (result < 0)
        return result;
    if (work->link && S_ISREG(stat.st.st_mode) &&
        bn_root_link(work->from, path, work->to, path) == 0)
        return 0;
    return bn_root_copy(file, &stat.st, true, work->to, path, NULL);
}

/* A seeded directory may be one that its owner cannot write to. */
static int copy_into_any_dir(const TreeWork *work, const char *path)
{
    g_autofree char *parent = bn_path_parent(path);
    g_auto(BnHandle) dir = BN_NO_HANDLE;
    BnStat stat;
    int result = bn_root_open(work->to, parent, BN_OPEN_PATH, &dir, &stat);

    if (result < 0 || (stat.st.st_mode & S_IWUSR))
        return result < 0 ? result : copy_one(work, path);
    result = bn_handle_chmod(dir, (stat.st.st_mode & ALLPERMS) | S_IWUSR);
    if (result == 0)
        result = copy_one(work, path);
    int restored = bn_handle_chmod(dir, stat.st.st_mode & ALLPERMS);
    return result < 0 ? result : restored;
}

static int copy_if_missing(const char *path, const BnEntry *entry, void *data)
{
    const TreeWork *work = data;
    BnStat stat;
    int result = bn_root_stat(work->to, path, &stat);

    (void)entry;
    if (result == 0)
        return S_ISDIR(stat.st.st_mode) ? 0 : BN_WALK_SKIP;
    return result == -ENOENT ? copy_into_any_dir(work, path) : result;
}

int bn_overlay_seed_begin(BnStore *store, BnRoot **staging)
{
    int result = bn_overlay_of(store)->read_only ? -EROFS : 0;

    if (result == 0)
        result = bn_root_remove_tree(store->written, STAGING);
    if (result == 0)
        result = bn_root_make_dirs(store->written, STAGING, S_IRWXU);
    return result < 0 ? result : bn_root_new_beneath(store->written, STAGING, staging);
}

void bn_overlay_seed_abort(BnStore *store)
{
    if (!bn_overlay_of(store)->read_only)
        bn_root_remove_tree(store->written, STAGING);
}

static int collect(const char *path, const BnEntry *entry, void *data)
{
    GPtrArray *paths = data;

    if (S_ISREG(entry->type) || S_ISDIR(entry->type))
        g_ptr_array_add(paths, g_strdup(path));
    return paths->len > SYNCED_SINGLY ? -E2BIG : 0;
}

int bn_overlay_sync_tree(BnRoot *dir)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(BnStore) store = bn_direct_store_new(dir);
    int result = bn_store_walk(store, "", collect, paths);

    g_ptr_array_add(paths, g_strdup(""));
    for (guint i = 0; result == 0 && i < paths->len; i++)
        result = bn_root_sync(dir, paths->pdata[i]);
    return result == -E2BIG || result == -EACCES ? bn_root_sync_filesystem(dir) : result;
}

int bn_overlay_seed_commit(BnStore *store, bool durable)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(BnRoot) staging = NULL;
    int result = bn_root_new_beneath(store->written, STAGING, &staging);

    if (result == 0 && overlay->seed)
        result = walk_tree(copy_if_missing,
                           &(TreeWork){.from = overlay->seed, .to = staging, .link = true});
    if (result == 0)
        result = count_seeds(overlay, staging, false);
    if (result == 0 && durable)
        result = bn_overlay_sync_tree(staging);
    if (result == 0)
        result = bn_root_rename(store->written, STAGING, store->written, BN_OVERLAY_SEED,
                                overlay->seed ? RENAME_EXCHANGE : 0);
    if (result == 0 && durable)
        result = bn_root_sync(store->written, "");
    int loaded = bn_overlay_load_baseline(overlay);
    return result < 0 ? result : loaded;
}

static int make_root(BnRoot *parent, const char *name, BnRoot **out)
{
    int result = bn_root_make_dirs(parent, name, S_IRWXU);

    return result < 0 ? result : bn_root_new_beneath(parent, name, out);
}

int bn_overlay_fork(BnStore *store, BnRoot *to)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    g_autoptr(BnRoot) files = NULL;
    g_autoptr(BnRoot) seed = NULL;
    GHashTableIter slots;
    void *key;
    int result = make_root(to, BN_OVERLAY_FILES, &files);

    g_hash_table_iter_init(&slots, overlay->layout->slots);
    while (result == 0 && g_hash_table_iter_next(&slots, &key, NULL)) {
        const BnSlot *slot = key;
        if (bn_slot_is_stored(slot))
            result = copy_one(&(TreeWork){.from = overlay->files, .to = files},
                              bn_stored_name(slot->number).text);
    }
    /* The overlay is in use, and has dropped a file since we read its journal. */
    if (result == -ENOENT)
        return -EBUSY;
    if (result == 0 && overlay->seed)
        result = make_root(to, BN_OVERLAY_SEED, &seed);
    if (result == 0 && overlay->seed)
        result = walk_tree(copy_if_missing, &(TreeWork){.from = overlay->seed, .to = seed});
    return result < 0 ? result : bn_journal_write(overlay, overlay->layout, to, false);
}

#include "fs/draft/seed/staging.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/base/type.h"
#include "fs/draft/changes.h"
#include "fs/root/copy.h"
#include "fs/store/overlay/overlay.h"

#define NOTHING_COPIED "; nothing was copied"

struct BnStaging {
    BnStore *overlay;
    BnRoot *root; /* NULL once committed */
    BnId id;
    /* Path to struct stat. Directories stay writable until the commit gives them these. */
    GHashTable *dirs;
    GHashTable *moved; /* from a path of the baseline to where the draft shows it instead */
    GPtrArray *files;
    uint64_t bytes;
};

/* One file or directory of a source, on its way. */
typedef struct {
    const BnSeedSource *source;
    char *from;
    char *to;
    char *label;
    BnStat stat;
} Item;

static Item *item_new(const BnSeedSource *source, const char *to, const char *rest)
{
    Item *item = g_new0(Item, 1);

    item->source = source;
    item->from = bn_path_join(source->path, rest);
    item->to = bn_path_join(to, rest);
    item->label = bn_path_join(source->label, rest);
    return item;
}

static void item_free(Item *item)
{
    g_free(item->from);
    g_free(item->to);
    g_free(item->label);
    g_free(item);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Item, item_free)

static bool find_moved(BnStaging *staging, GError **error)
{
    g_autoptr(GPtrArray) changes = bn_changes_list(staging->overlay, error);

    for (guint i = 0; changes && i < changes->len; i++) {
        const BnChange *change = changes->pdata[i];

        if (change->moved_from)
            g_hash_table_insert(staging->moved, g_strdup(change->moved_from),
                                g_strdup(change->path));
    }
    return changes != NULL;
}

BnStaging *bn_staging_new(BnStore *overlay, GError **error)
{
    g_autoptr(BnStaging) staging = g_new0(BnStaging, 1);
    BnStat stat;

    staging->overlay = overlay;
    staging->dirs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    staging->files = g_ptr_array_new_with_free_func(g_free);
    staging->moved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!find_moved(staging, error))
        return NULL;

    int result = bn_overlay_seed_begin(overlay, &staging->root);
    if (result == 0)
        result = bn_root_stat(staging->root, "", &stat);
    if (result < 0) {
        bn_fail_errno(error, result, "cannot make room for seeds in %s",
                      bn_root_path(overlay->written));
        return NULL;
    }
    staging->id = stat.id;
    return g_steal_pointer(&staging);
}

void bn_staging_free(BnStaging *staging)
{
    if (staging->root) {
        bn_root_unref(staging->root);
        bn_overlay_seed_abort(staging->overlay);
    }
    g_hash_table_unref(staging->dirs);
    g_hash_table_unref(staging->moved);
    g_ptr_array_unref(staging->files);
    g_free(staging);
}

const GPtrArray *bn_staging_files(const BnStaging *staging)
{
    return staging->files;
}

uint64_t bn_staging_bytes(const BnStaging *staging)
{
    return staging->bytes;
}

static bool cannot_read(const Item *item, int result, GError **error)
{
    if (result == -ELOOP || result == -ESTALE || result == -ENXIO)
        return bn_fail(error, "seed %s was replaced while it was being read" NOTHING_COPIED,
                       item->label);
    return bn_fail(error, "seed %s cannot be read (%s)" NOTHING_COPIED, item->label,
                   g_strerror(-result));
}

static bool cannot_write(const Item *item, const char *to, int result, GError **error)
{
    if (result == -EEXIST)
        return bn_fail(error,
                       "seed %s and an earlier one both go to %s" NOTHING_COPIED
                       ". Give one of them another place, with PATH=DEST.",
                       item->label, to);
    return bn_fail(error, "seed %s cannot be copied to %s (%s)" NOTHING_COPIED, item->label, to,
                   g_strerror(-result));
}

static bool refuse_type(const Item *item, GError **error)
{
    BnStore *store = item->source->store;
    g_autofree char *target = NULL;

    if (!S_ISLNK(item->stat.st.st_mode))
        return bn_fail(error,
                       "seed %s is a %s" NOTHING_COPIED
                       ". Only regular files and directories can be seeded.",
                       item->label, bn_type_words(item->stat.st.st_mode));
    if (store->ops->readlink(store, item->from, &target) < 0)
        target = g_strdup("somewhere unknown");
    return bn_fail(error,
                   "seed %s is a symbolic link (to %s)" NOTHING_COPIED
                   ". Seed the real file or directory instead.",
                   item->label, target);
}

/* Finds out what the item is. What the source's rules hide gives -ENOENT, and sets *hidden. */
static int inspect(Item *item, bool *hidden)
{
    BnStore *store = item->source->store;
    BnGate *gate = item->source->gate;

    int result = store->ops->stat(store, item->from, &item->stat);
    if (result < 0 || !gate)
        return result;

    BnTarget target = {.paths = (char *[]){item->from, NULL}, .stat = item->stat};
    result = bn_gate_judge(gate, &(BnOp){BN_OP_SEE, item->from, .make.mode = item->stat.st.st_mode},
                           NULL);
    *hidden = result < 0;
    return result < 0 ? result : bn_gate_judge(gate, &(BnOp){BN_OP_READ, .target = &target}, NULL);
}

/* A directory may only merge with one, and a file may not take the place of one. */
static bool check_place(const Item *item, BnStore *store, const char *path, bool is_dir,
                        bool covers_links, GError **error)
{
    BnStat there;
    int result = store->ops->stat(store, path, &there);

    if (result == -ENOENT)
        return true;
    if (result < 0)
        return cannot_write(item, path, result, error);
    if (S_ISDIR(there.st.st_mode) == is_dir && (covers_links || !S_ISLNK(there.st.st_mode)))
        return true;
    return bn_fail(error,
                   "seed %s cannot go to %s, since %s is a %s" NOTHING_COPIED
                   ". Give it another place, with PATH=DEST.",
                   item->label, item->to, *path ? path : ".", bn_type_words(there.st.st_mode));
}

/*
 * What the draft has renamed still shows the baseline's old path. A seed put there would appear
 * under the new name, as if it were the draft's own work.
 */
static bool check_unmoved(const BnStaging *staging, const Item *item, const char *path,
                          GError **error)
{
    const char *now = g_hash_table_lookup(staging->moved, path);

    return !now || bn_fail(error,
                           "seed %s cannot go to %s, since the draft has renamed %s to "
                           "%s" NOTHING_COPIED ". Give it another place, with PATH=DEST.",
                           item->label, item->to, path, now);
}

static bool stage_dir(BnStaging *staging, const Item *item, const char *path,
                      const struct stat *like, GError **error)
{
    if (!*path)
        return true;
    if (!g_hash_table_contains(staging->dirs, path)) {
        int result =
            bn_root_make(staging->root, path, &(BnMake){.mode = S_IFDIR | S_IRWXU}, NULL, NULL);
        if (result < 0)
            return cannot_write(item, path, result, error);
    }
    g_hash_table_insert(staging->dirs, g_strdup(path), g_memdup2(like, sizeof *like));
    return true;
}

/* The directories above the seed keep the looks that they have in the baseline. */
static bool stage_parents(BnStaging *staging, const Item *item, GError **error)
{
    BnStore *baseline = bn_overlay_baseline(staging->overlay);

    for (const char *end = strchr(item->to, '/'); end; end = strchr(end + 1, '/')) {
        g_autofree char *dir = g_strndup(item->to, (size_t)(end - item->to));
        BnStat like;

        if (!check_place(item, baseline, dir, true, false, error) ||
            !check_place(item, staging->overlay, dir, true, false, error) ||
            !check_unmoved(staging, item, dir, error))
            return false;
        if (g_hash_table_contains(staging->dirs, dir))
            continue;
        if (baseline->ops->stat(baseline, dir, &like) < 0)
            like.st = (struct stat){
                .st_mode = 0755, .st_atim.tv_nsec = UTIME_NOW, .st_mtim.tv_nsec = UTIME_NOW};
        if (!stage_dir(staging, item, dir, &like.st, error))
            return false;
    }
    return true;
}

/* Permissions and times carry over; setuid and setgid bits, owners and xattrs do not. */
static int give_attributes(BnHandle handle, const struct stat *like)
{
    const struct timespec times[] = {like->st_atim, like->st_mtim};
    int result = bn_handle_chmod(handle, like->st_mode & ACCESSPERMS);

    return result < 0 ? result : bn_handle_set_times(handle, times);
}

static bool stage_file(BnStaging *staging, const Item *item, GError **error)
{
    BnStore *store = item->source->store;
    g_autoptr(BnFile) original = NULL;
    g_auto(BnHandle) copy = BN_NO_HANDLE;

    int result = store->ops->open(store, item->from, BN_ACCESS_READ, &item->stat.id, &original);
    if (result < 0)
        return cannot_read(item, result, error);

    result = bn_root_make(staging->root, item->to, &(BnMake){.mode = S_IFREG | 0600}, &copy, NULL);
    if (result == 0)
        result = bn_handle_copy_content(original->handle, copy);
    if (result == 0)
        result = give_attributes(copy, &item->stat.st);
    if (result < 0)
        return cannot_write(item, item->to, result, error);

    g_ptr_array_add(staging->files, g_strdup(item->to));
    staging->bytes += (uint64_t)item->stat.st.st_size;
    return true;
}

/* Copies the item itself, and adds to `pending` what it holds, relative to the seed. */
static bool stage_item(BnStaging *staging, const Item *item, GPtrArray *pending, GError **error)
{
    BnStore *store = item->source->store;
    bool is_dir = S_ISDIR(item->stat.st.st_mode);

    if (!is_dir && !S_ISREG(item->stat.st.st_mode))
        return refuse_type(item, error);
    if (bn_id_equal(&item->stat.id, &staging->id))
        return bn_fail(error, "seed %s holds the draft itself" NOTHING_COPIED ". Seed less of it.",
                       item->source->label);
    if (!check_place(item, bn_overlay_baseline(staging->overlay), item->to, is_dir, true, error) ||
        !check_unmoved(staging, item, item->to, error))
        return false;
    if (!is_dir)
        return stage_file(staging, item, error);

    g_autoptr(GPtrArray) entries = NULL;
    int result = store->ops->list(store, item->from, &entries);
    if (result < 0)
        return cannot_read(item, result == -ENOTDIR ? -ESTALE : result, error);

    const char *rest = bn_path_below(item->source->path, item->from);
    for (guint i = 0; i < entries->len; i++)
        g_ptr_array_add(pending, bn_path_join(rest, ((BnEntry *)entries->pdata[i])->name));
    return stage_dir(staging, item, item->to, &item->stat.st, error);
}

bool bn_staging_add(BnStaging *staging, const BnSeedSource *source, const char *to, bool into,
                    GError **error)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Item) top = item_new(source, to, "");
    bool hidden = false;

    int result = inspect(top, &hidden);
    if (result < 0)
        return cannot_read(top, result, error);

    bool is_dir = S_ISDIR(top->stat.st.st_mode);
    if (!is_dir && !S_ISREG(top->stat.st.st_mode))
        return refuse_type(top, error);
    if (into && !is_dir) {
        g_free(top->to);
        top->to = bn_path_join(to, bn_path_name(source->path));
    }
    if (!stage_parents(staging, top, error) ||
        !check_place(top, staging->overlay, top->to, is_dir, false, error) ||
        !stage_item(staging, top, pending, error))
        return false;

    while (pending->len > 0) {
        g_autofree char *rest = g_ptr_array_steal_index(pending, pending->len - 1);
        g_autoptr(Item) item = item_new(source, to, rest);

        hidden = false;
        result = inspect(item, &hidden);
        if (hidden)
            continue;
        if (result < 0)
            return cannot_read(item, result, error);
        if (!stage_item(staging, item, pending, error))
            return false;
    }
    return true;
}

static int children_first(const void *a, const void *b)
{
    return strcmp(*(char *const *)b, *(char *const *)a);
}

static int finish_dirs(BnStaging *staging)
{
    guint count = 0;
    g_autofree gpointer *paths = g_hash_table_get_keys_as_array(staging->dirs, &count);
    int result = 0;

    qsort(paths, count, sizeof *paths, children_first);
    for (guint i = 0; result == 0 && i < count; i++) {
        g_auto(BnHandle) dir = BN_NO_HANDLE;

        result = bn_root_open(staging->root, paths[i], BN_OPEN_PATH, &dir, NULL);
        if (result == 0)
            result = give_attributes(dir, g_hash_table_lookup(staging->dirs, paths[i]));
    }
    return result;
}

bool bn_staging_commit(BnStaging *staging, bool durable, GError **error)
{
    int result = finish_dirs(staging);

    if (result == 0) {
        g_clear_pointer(&staging->root, bn_root_unref);
        result = bn_overlay_seed_commit(staging->overlay, durable);
    }
    if (result == -ENOSPC)
        return bn_fail(error,
                       "the seeds do not fit in the draft's quota or on its disk" NOTHING_COPIED
                       ". Raise --quota, or seed less.");
    if (result < 0)
        return bn_fail(error, "the seeds cannot be added to the draft (%s)" NOTHING_COPIED,
                       g_strerror(-result));
    return true;
}

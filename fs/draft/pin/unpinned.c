#include "fs/draft/pin/unpinned.h"

#include "fs/base/path.h"
#include "fs/repo/detect.h"
#include "fs/repo/ignore.h"
#include "fs/repo/outside.h"
#include "fs/repo/tracked.h"

struct BnUnpinned {
    BnStore *host;
    BnIgnores *ignores;
    GPtrArray *unread;   /* absolute paths of the work trees whose indexes have not been needed */
    GHashTable *tracked; /* paths, and the directories above them */
    const char *top;     /* of the work tree that is being read */
};

BnUnpinned *bn_unpinned_new(BnStore *host)
{
    BnUnpinned *unpinned = g_new(BnUnpinned, 1);
    char *around = bn_outside_work_tree(bn_root_path(host->shown));

    *unpinned =
        (BnUnpinned){host, bn_ignores_new(host), g_ptr_array_new_with_free_func(g_free),
                     .tracked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    if (around && !g_str_equal(around, bn_root_path(host->shown)))
        g_ptr_array_add(unpinned->unread, g_steal_pointer(&around));
    g_free(around);
    return unpinned;
}

void bn_unpinned_free(BnUnpinned *unpinned)
{
    bn_ignores_free(unpinned->ignores);
    g_ptr_array_unref(unpinned->unread);
    g_hash_table_unref(unpinned->tracked);
    g_free(unpinned);
}

void bn_unpinned_add_work_tree(BnUnpinned *unpinned, const char *top)
{
    g_ptr_array_add(unpinned->unread, bn_path_join(bn_root_path(unpinned->host->shown), top));
}

static void add_tracked(const char *name, void *data)
{
    BnUnpinned *unpinned = data;
    g_autofree char *whole = bn_path_join(unpinned->top, name);
    const char *inside = bn_path_below(bn_root_path(unpinned->host->shown), whole);

    for (char *path = g_strdup(inside); path && g_hash_table_add(unpinned->tracked, path);)
        path = bn_path_parent(path);
}

static void read_work_trees(BnUnpinned *unpinned)
{
    for (guint i = 0; i < unpinned->unread->len; i++) {
        unpinned->top = unpinned->unread->pdata[i];

        g_autofree char *git_dir = bn_outside_git_dir(unpinned->top);
        g_autoptr(BnStore) git = git_dir ? bn_outside_store(git_dir) : NULL;
        g_autoptr(BnStore) top = bn_outside_store(unpinned->top);
        if (git)
            bn_git_each_tracked(git, "", add_tracked, unpinned);
        if (top)
            bn_jj_each_tracked(top, "", add_tracked, unpinned);
    }
    g_ptr_array_set_size(unpinned->unread, 0);
}

static bool is_ignored(BnIgnores *ignores, const char *path, bool is_dir)
{
    return bn_ignores_match(ignores, path, is_dir) > 0 && !bn_path_in_repository(path);
}

/* An ignore file often names itself, and has to be kept all the same. */
bool bn_unpinned_has(BnUnpinned *unpinned, const char *path, bool is_dir)
{
    if (!is_ignored(unpinned->ignores, path, is_dir) || bn_name_is(path, ".gitignore"))
        return false;
    read_work_trees(unpinned);
    return !g_hash_table_contains(unpinned->tracked, path);
}

typedef struct {
    BnStore *pinned; /* the same snapshot, without new names */
    GMutex lock;     /* guards the next */
    BnIgnores *ignores;
} Live;

static bool is_live(void *data, const char *path, bool is_dir)
{
    Live *live = data;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&live->lock);

    return is_ignored(live->ignores, path, is_dir);
}

static void live_free(void *data)
{
    Live *live = data;

    bn_ignores_free(live->ignores);
    bn_store_free(live->pinned);
    g_mutex_clear(&live->lock);
    g_free(live);
}

int bn_snapshot_open(BnRoot *dir, BnRoot *host, BnRoot *content, bool is_workspace, BnStore **out)
{
    BnManifest manifest;
    int result = bn_manifest_read(dir, &manifest);

    if (result < 0)
        return result;
    *out = bn_snapshot_store_new(host, content, manifest, (BnLiveNames){0});
    if (is_workspace) {
        Live *live = g_new(Live, 1);

        *live = (Live){*out, .ignores = bn_ignores_new(*out)};
        g_mutex_init(&live->lock);
        g_bytes_ref(manifest.bytes);
        *out =
            bn_snapshot_store_new(host, content, manifest, (BnLiveNames){is_live, live_free, live});
    }
    return 0;
}

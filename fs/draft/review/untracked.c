#include "fs/draft/review/untracked.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/repo/outside.h"
#include "fs/repo/tracked.h"

/* One work tree's say on the paths. Of `dir` and `prefix`, one is "". */
typedef struct {
    GHashTable *paths;
    const char *dir;    /* the work tree, in the view */
    const char *prefix; /* the view, in the work tree */
} Sieve;

static void drop_tracked(const char *tracked, void *data)
{
    const Sieve *sieve = data;
    const char *rest = bn_path_below(sieve->prefix, tracked);
    g_autofree char *joined = rest && *sieve->dir ? bn_path_join(sieve->dir, rest) : NULL;

    if (rest)
        g_hash_table_remove(sieve->paths, joined ? joined : rest);
}

static gboolean is_below(void *path, G_GNUC_UNUSED void *value, void *dir)
{
    return bn_path_below(dir, path) != NULL;
}

static void drop_all(const Sieve *sieve)
{
    g_hash_table_foreach_remove(sieve->paths, is_below, (char *)sieve->dir);
}

/* Whether the draft shows the baseline's own index, which then need not be read twice. */
static bool keeps_index(BnStore *overlay, const char *dir)
{
    g_autofree char *path = bn_path_join(dir, ".git/index");

    return bn_overlay_shows_baseline(overlay, path);
}

static void sift_by_git(Sieve *sieve, BnStore *store, const char *git_dir)
{
    if (!store || !bn_git_each_tracked(store, git_dir, drop_tracked, sieve))
        drop_all(sieve);
}

/* Where the pointer file `dot_git` leads, if that is in the store. */
static char *follow_pointer(BnStore *store, const char *root, const char *dir, const char *dot_git)
{
    g_autoptr(GBytes) text = NULL;

    if (bn_store_read(store, dot_git, BN_POINTER_MAX_BYTES, &text) < 0)
        return NULL;

    g_autofree char *target = bn_pointer_parse(text, BN_GITFILE_PREFIX);
    g_autofree char *base = bn_path_join(root, dir);
    g_autofree char *absolute = target ? g_canonicalize_filename(target, base) : NULL;
    return absolute ? g_strdup(bn_path_below(root, absolute)) : NULL;
}

static void sift_by_dot_jj(Sieve *sieve, BnStore *store)
{
    if (!bn_jj_each_tracked(store, sieve->dir, drop_tracked, sieve))
        drop_all(sieve);
}

static void sift_by_dot_git(Sieve *sieve, BnStore *store, const char *root, bool known_outside)
{
    g_autofree char *dot_git = bn_path_join(sieve->dir, ".git");
    BnStat stat;

    if (store->ops->stat(store, dot_git, &stat) < 0)
        return;

    g_autofree char *git_dir = S_ISDIR(stat.st.st_mode)
                                   ? g_strdup(dot_git)
                                   : follow_pointer(store, root, sieve->dir, dot_git);
    if (git_dir)
        sift_by_git(sieve, store, git_dir);
    else if (!known_outside)
        drop_all(sieve);
}

/* A git directory outside the workspace: as the host has it, and as a layer of the draft does. */
static void sift_by_outside_git(Sieve *sieve, const GPtrArray *layers, const char *git_dir)
{
    g_autoptr(BnStore) host = bn_outside_store(git_dir);

    sift_by_git(sieve, host, "");
    for (guint i = 1; layers && i < layers->len; i++) {
        const BnLayer *layer = layers->pdata[i];
        const char *within = bn_path_below(bn_root_path(layer->host), git_dir);

        if (within)
            sift_by_git(sieve, layer->store, within);
    }
}

/* Returns whether the workspace's own .git points outside, and has been dealt with. */
static bool sift_by_surroundings(GHashTable *paths, const GPtrArray *layers, const char *root)
{
    g_autofree char *top = g_strdup(root);
    bool points_outside = false;

    while (!g_str_equal(top, "/")) {
        Sieve sieve = {paths, "", bn_path_below(top, root)};
        g_autofree char *git_dir = bn_outside_git_dir(top);
        g_autoptr(BnStore) around = *sieve.prefix ? bn_outside_store(top) : NULL;

        if (git_dir && !bn_path_below(root, git_dir)) {
            sift_by_outside_git(&sieve, layers, git_dir);
            points_outside = points_outside || !*sieve.prefix;
        }
        if (around)
            bn_jj_each_tracked(around, "", drop_tracked, &sieve);

        g_autofree char *inner = top;
        top = bn_path_parent(inner);
    }
    return points_outside;
}

static GHashTable *dirs_above(GHashTable *paths)
{
    GHashTable *dirs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter each;
    void *path = NULL;

    for (g_hash_table_iter_init(&each, paths); g_hash_table_iter_next(&each, &path, NULL);) {
        char *dir = bn_path_parent(path);

        while (g_hash_table_add(dirs, dir))
            dir = bn_path_parent(dir);
    }
    return dirs;
}

void bn_keep_untracked(const char *root, const BnDraft *draft, BnStore *before, BnStore *after,
                       GHashTable *paths)
{
    if (g_hash_table_size(paths) == 0)
        return;

    const GPtrArray *layers = draft ? bn_draft_layers(draft) : NULL;
    bool points_outside = sift_by_surroundings(paths, layers, root);
    g_autoptr(GHashTable) dirs = dirs_above(paths);
    GHashTableIter each;
    void *dir = NULL;

    for (g_hash_table_iter_init(&each, dirs); g_hash_table_iter_next(&each, &dir, NULL);) {
        Sieve sieve = {paths, dir, ""};
        bool known_outside = points_outside && !*sieve.dir;

        sift_by_dot_jj(&sieve, before);
        sift_by_dot_jj(&sieve, after);
        sift_by_dot_git(&sieve, before, root, known_outside);
        if (!(after->can & BN_STORE_COPIES) || !keeps_index(after, dir))
            sift_by_dot_git(&sieve, after, root, known_outside);
    }
}

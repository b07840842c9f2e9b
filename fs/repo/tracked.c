#include "fs/repo/tracked.h"

#include "fs/base/path.h"
#include "fs/repo/outside.h"

#define MAX_INDEX_BYTES ((size_t)512 << 20)
#define MAX_DIRS_BYTES ((size_t)32 << 20)
#define BYTES_PER_DIR 32

static int read_in(BnStore *store, const char *dir, const char *name, GBytes **out)
{
    g_autofree char *path = bn_path_join(dir, name);

    return bn_store_read(store, path, MAX_INDEX_BYTES, out);
}

/* Of a split index, the paths that it deletes from its shared part are visited too. */
bool bn_git_each_tracked(BnStore *store, const char *git_dir, BnVisitPath visit, void *data)
{
    g_autoptr(GBytes) index = NULL;
    g_autoptr(GBytes) rest = NULL;
    g_autofree char *shared = NULL;
    int result = read_in(store, git_dir, "index", &index);

    if (result < 0 || !bn_git_index_each(index, visit, data, &shared))
        return result == -ENOENT;
    if (shared && read_in(store, git_dir, shared, &rest) == 0)
        bn_git_index_each(rest, visit, data, NULL);
    return !shared;
}

typedef struct {
    GHashTable *set;
    size_t spent; /* bytes of paths; the ancestors of one can take the square of its length */
} Dirs;

static void add_dirs(const char *path, void *data)
{
    Dirs *dirs = data;

    while (dirs->spent < MAX_DIRS_BYTES && strchr(path, '/')) {
        char *dir = bn_path_parent(path);

        dirs->spent += strlen(path) + BYTES_PER_DIR;
        if (!g_hash_table_add(dirs->set, dir))
            return;
        path = dir;
    }
}

GHashTable *bn_git_tracked_dirs(BnStore *store)
{
    Dirs dirs = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), 0};

    bn_git_each_tracked(store, ".git", add_dirs, &dirs);
    return dirs.set;
}

GHashTable *bn_git_read_index(BnStore *store, const char *path)
{
    g_autoptr(GBytes) index = NULL;

    bn_store_read(store, path, MAX_INDEX_BYTES, &index);
    return bn_git_index_entries(index);
}

/* In jj's state, a protocol buffer, each path is a field 1: the byte 10, a length, the text. */
bool bn_jj_each_tracked(BnStore *store, const char *top, BnVisitPath visit, void *data)
{
    g_autoptr(GBytes) state = NULL;
    int result = read_in(store, top, BN_JJ_STATE, &state);
    gsize size = 0;
    const guchar *bytes = state ? g_bytes_get_data(state, &size) : NULL;

    for (size_t i = 0; i + 3 < size; i++) {
        bool is_long = bytes[i + 1] & 0x80;
        size_t length = (bytes[i + 1] & 0x7fU) | (is_long ? (size_t)bytes[i + 2] << 7 : 0);
        size_t start = i + (is_long ? 3 : 2);

        if (bytes[i] == 10 && length <= size - start) {
            g_autofree char *path = g_strndup((const char *)bytes + start, length);
            visit(path, data);
        }
    }
    return result == 0 || bn_is_missing(result);
}

struct BnTracked {
    BnStore *store;
    BnStore *apart; /* the git directory, if it is not the store's .git */
    char *prefix;   /* of the store in git's work tree */
    GMutex lock;    /* guards the next */
    GHashTable *known;
};

BnTracked *bn_tracked_new(BnStore *store)
{
    BnTracked *tracked = g_new0(BnTracked, 1);
    const char *root = bn_root_path(store->shown);
    g_autofree char *top = bn_outside_work_tree(root);
    g_autofree char *git_dir = top ? bn_outside_git_dir(top) : NULL;

    tracked->store = store;
    tracked->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mutex_init(&tracked->lock);
    if (git_dir && g_strcmp0(bn_path_below(root, git_dir), ".git") != 0)
        tracked->apart = bn_outside_store(git_dir);
    tracked->prefix = g_strdup(tracked->apart ? bn_path_below(top, root) : "");
    return tracked;
}

void bn_tracked_free(BnTracked *tracked)
{
    if (!tracked)
        return;
    bn_store_free(tracked->apart);
    g_free(tracked->prefix);
    g_hash_table_unref(tracked->known);
    g_mutex_clear(&tracked->lock);
    g_free(tracked);
}

BnRoot *bn_tracked_git_dir(const BnTracked *tracked)
{
    return tracked && tracked->apart ? tracked->apart->shown : NULL;
}

typedef struct {
    const char *path;
    bool found;
} Search;

static void compare(const char *path, void *data)
{
    Search *search = data;

    search->found = search->found || bn_path_below(search->path, path);
}

static bool is_tracked(const BnTracked *tracked, const char *path, const char *creator)
{
    BnStore *git = tracked->apart ? tracked->apart : tracked->store;
    g_autofree char *in_tree = bn_path_join(tracked->prefix, path);
    Search by_git = {in_tree, false};
    Search by_jj = {path, false};

    if (g_strcmp0(creator, "jj") == 0 &&
        bn_type_at(tracked->store, ".jj/working_copy/working_copy.lock"))
        return true;
    if (g_strcmp0(creator, "git") == 0 &&
        bn_type_at(git, tracked->apart ? "index.lock" : ".git/index.lock"))
        return true;
    bn_git_each_tracked(git, tracked->apart ? "" : ".git", compare, &by_git);
    if (!by_git.found)
        bn_jj_each_tracked(tracked->store, "", compare, &by_jj);
    return by_git.found || by_jj.found;
}

bool bn_tracked_has(BnTracked *tracked, const char *path, const char *creator)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tracked->lock);

    if (!g_hash_table_contains(tracked->known, path) && is_tracked(tracked, path, creator))
        g_hash_table_add(tracked->known, g_strdup(path));
    return g_hash_table_contains(tracked->known, path);
}

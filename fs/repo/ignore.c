#include "fs/repo/ignore.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/policy/pattern.h"

enum {
    FILE_LIMIT = 1 << 20,
};

typedef struct Dir Dir;
struct Dir {
    char *path;
    const Dir *outer; /* whose patterns hold here too; NULL at the top of a repository */
    GPtrArray *patterns;
    size_t ignored; /* the length of the highest part of the path that is ignored, or 0 */
};

struct BnIgnores {
    BnStore *store;
    GHashTable *dirs; /* by path */
};

static void dir_free(void *data)
{
    Dir *dir = data;

    g_ptr_array_unref(dir->patterns);
    g_free(dir->path);
    g_free(dir);
}

BnIgnores *bn_ignores_new(BnStore *store)
{
    BnIgnores *ignores = g_new(BnIgnores, 1);

    ignores->store = store;
    ignores->dirs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, dir_free);
    return ignores;
}

void bn_ignores_free(BnIgnores *ignores)
{
    g_hash_table_unref(ignores->dirs);
    g_free(ignores);
}

/* Drops a carriage return, and spaces at the end that no backslash keeps. */
static void trim(char *line)
{
    size_t length = strlen(line);

    if (length > 0 && line[length - 1] == '\r')
        length--;
    while (length > 0 && line[length - 1] == ' ' && (length < 2 || line[length - 2] != '\\'))
        length--;
    line[length] = '\0';
}

/* As in git, a file that is a link or cannot be read says nothing, nor does a bad pattern. */
static void read_patterns(BnStore *store, Dir *dir, const char *name)
{
    g_autofree char *path = bn_path_join(dir->path, name);
    g_autoptr(GBytes) content = NULL;

    if (bn_store_read(store, path, FILE_LIMIT, &content) < 0 || g_bytes_get_size(content) == 0)
        return;

    g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(content, NULL), "\n", -1);
    for (char **line = lines; *line; line++) {
        trim(*line);

        BnPattern *pattern = **line && **line != '#' ? bn_pattern_new(*line, NULL) : NULL;
        if (pattern)
            g_ptr_array_add(dir->patterns, pattern);
    }
}

typedef struct {
    size_t depth;
    bool found;
} Wanted;

static void note_depth(void *data, size_t depth)
{
    Wanted *wanted = data;

    wanted->found = wanted->found || depth == wanted->depth;
}

/* The last pattern of the nearest file that matches the path itself decides. */
static bool is_ignored(const Dir *parent, const char *path, bool is_dir)
{
    Wanted wanted = {0};

    for (const Dir *dir = parent; dir; dir = dir->outer, wanted.depth++) {
        for (guint i = dir->patterns->len; i-- > 0;) {
            const BnPattern *pattern = dir->patterns->pdata[i];

            bn_pattern_match(pattern, bn_path_below(dir->path, path), is_dir, note_depth, &wanted);
            if (wanted.found)
                return !pattern->negated;
        }
    }
    return false;
}

static const Dir *enter(BnIgnores *ignores, const Dir *parent, const char *path)
{
    g_autofree char *git = bn_path_join(path, ".git");
    BnStat stat;
    bool is_top = ignores->store->ops->stat(ignores->store, git, &stat) == 0;

    Dir *dir = g_new(Dir, 1);
    dir->path = g_strdup(path);
    dir->outer = is_top ? NULL : parent;
    dir->patterns = g_ptr_array_new_with_free_func((GDestroyNotify)bn_pattern_free);
    dir->ignored = is_ignored(parent, path, true) ? strlen(path) : 0;
    if (is_top)
        read_patterns(ignores->store, dir, ".git/info/exclude");
    read_patterns(ignores->store, dir, ".gitignore");
    g_hash_table_insert(ignores->dirs, dir->path, dir);
    return dir;
}

size_t bn_ignores_match(BnIgnores *ignores, const char *path, bool is_dir)
{
    g_autoptr(GPtrArray) unknown = g_ptr_array_new_with_free_func(g_free);
    const Dir *dir = NULL;

    /* From the nearest directory that is known, as the whole way for each path would be quadratic.
     */
    for (const char *below = path; !dir && (*below || unknown->len == 0);) {
        char *above = bn_path_parent(below);

        dir = g_hash_table_lookup(ignores->dirs, above);
        g_ptr_array_add(unknown, above);
        below = above;
    }
    for (guint i = unknown->len - (dir != NULL); i-- > 0 && !(dir && dir->ignored);)
        dir = enter(ignores, dir, unknown->pdata[i]);
    if (dir->ignored)
        return dir->ignored;
    return *path && is_ignored(dir, path, is_dir) ? strlen(path) : 0;
}

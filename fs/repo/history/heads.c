#include "fs/repo/history/heads.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/repo/refs.h"
#include "fs/repo/reftable.h"

#define TABLE_LIMIT ((size_t)1 << 30)
#define MAX_SYMBOLIC_DEPTH 5 /* as in git */
#define READ_TRIES 3

char *bn_git_common_dir(BnStore *store, const char *git_dir)
{
    g_autofree char *pointer = bn_path_join(git_dir, "commondir");
    g_autofree char *above = bn_path_parent(git_dir);

    return bn_type_at(store, pointer) && g_str_equal(bn_path_name(above), "worktrees")
               ? bn_path_parent(above)
               : g_strdup(git_dir);
}

GPtrArray *bn_git_checkouts(BnStore *store, const char *common_dir)
{
    GPtrArray *dirs = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *worktrees = bn_path_join(common_dir, "worktrees");
    g_autoptr(GPtrArray) entries = NULL;

    g_ptr_array_add(dirs, g_strdup(common_dir));
    if (store->ops->list(store, worktrees, &entries) < 0)
        return dirs;
    for (guint i = 0; i < entries->len; i++) {
        const BnEntry *entry = entries->pdata[i];

        if (S_ISDIR(entry->type))
            g_ptr_array_add(dirs, bn_path_join(worktrees, entry->name));
    }
    return dirs;
}

static int add_loose(const char *path, const BnEntry *entry, void *paths)
{
    if (S_ISREG(entry->type) && !g_str_has_suffix(path, ".lock"))
        g_ptr_array_add(paths, g_strdup(path));
    return 0;
}

GPtrArray *bn_git_loose_paths(BnStore *store, const char *git_dir)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *dir = bn_path_join(git_dir, "refs");

    bn_store_walk(store, dir, add_loose, paths);
    return paths;
}

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static gboolean move_ref(void *name, void *value, void *to)
{
    g_hash_table_replace(to, name, value);
    return TRUE;
}

/* Loose refs are read first, so that one which is being packed is not missed. */
static GHashTable *read_files(BnStore *store, const char *git_dir)
{
    g_autoptr(GPtrArray) paths = bn_git_loose_paths(store, git_dir);
    g_autoptr(GHashTable) loose = table_new();
    g_autofree char *packed = NULL;

    g_ptr_array_add(paths, bn_path_join(git_dir, "HEAD"));
    for (guint i = 0; i < paths->len; i++) {
        char *value = NULL;

        if (bn_git_loose_ref(store, paths->pdata[i], &value) == 0)
            g_hash_table_insert(loose, g_strdup(bn_path_below(git_dir, paths->pdata[i])), value);
    }
    if (bn_git_read_packed(store, git_dir, &packed) < 0)
        return NULL;

    GHashTable *refs = bn_git_parse_packed(packed);
    g_hash_table_foreach_steal(loose, move_ref, refs);
    return refs;
}

static GHashTable *read_tables(BnStore *store, const char *git_dir)
{
    g_autoptr(GPtrArray) paths = bn_reftable_paths(store, git_dir);
    g_autoptr(GHashTable) refs = table_new();

    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(GBytes) table = NULL;

        if (bn_store_read(store, paths->pdata[i], TABLE_LIMIT, &table) < 0 ||
            !bn_reftable_play(table, refs))
            return NULL;
    }
    return g_steal_pointer(&refs);
}

static GHashTable *read_own(BnStore *store, const char *git_dir)
{
    g_autofree char *list = bn_path_join(git_dir, BN_REFTABLE_LIST);
    GHashTable *refs = NULL;

    if (!bn_type_at(store, list))
        return read_files(store, git_dir);
    /* git may merge tables between our reading of the list and of them. */
    for (int i = 0; !refs && i < READ_TRIES; i++)
        refs = read_tables(store, git_dir);
    return refs;
}

GHashTable *bn_git_read_refs(BnStore *store, const char *git_dir)
{
    g_autofree char *common_dir = bn_git_common_dir(store, git_dir);
    g_autoptr(GHashTable) refs = read_own(store, common_dir);

    if (refs && !g_str_equal(common_dir, git_dir)) {
        g_autoptr(GHashTable) own = read_own(store, git_dir);

        if (!own)
            return NULL;
        g_hash_table_foreach_steal(own, move_ref, refs);
    }
    return g_steal_pointer(&refs);
}

const char *bn_git_symbolic_target(const char *value)
{
    return g_str_has_prefix(value, "ref: ") ? value + strlen("ref: ") : NULL;
}

const char *bn_git_resolve(GHashTable *refs, const char *name)
{
    for (int depth = 0; depth < MAX_SYMBOLIC_DEPTH; depth++) {
        const char *value = g_hash_table_lookup(refs, name);

        if (!value)
            break;
        name = bn_git_symbolic_target(value);
        if (!name)
            return value;
    }
    return "";
}

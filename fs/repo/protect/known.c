#include "fs/repo/protect/known.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/repo/outside.h"
#include "fs/repo/protect/claims.h"
#include "fs/repo/protect/sources.h"
#include "fs/repo/reftable.h"

enum {
    /* How soon a repository that the host makes, or a change to its config, is noticed. */
    REFRESH_MICROSECONDS = G_USEC_PER_SEC,
    MAX_CACHED_DIRS = 16384,
    /* Below this depth a repository is known by its name alone. */
    MAX_PROBED_DEPTH = 32,

    /* Beside the BnDirKind bits, in the cache. */
    KIND_BITS = BN_DIR_GIT | BN_DIR_DOT_JJ | BN_DIR_JJ,
    PROBED = 1 << 8,
    CLEAR = 1 << 9, /* neither it nor any directory above it has a kind */
    WORK_TREE = 1 << 10,
};

struct BnKnownRepos {
    BnStore *store;
    GStrv own_trees; /* absolute paths that mean the workspace */
    bool lent;       /* the store is a repository whose main worktree is not the workspace */

    GMutex lock; /* guards the rest; the store is called under it */
    BnSourceSet *sources;
    BnClaims *claims;
    /* Bits by directory. It only spares work: whatever it leads to is checked against the store. */
    GHashTable *dirs;
    gint64 expires_at;
    GHashTable *rebases; /* directories in which the state of a rebase or the like was written */
    GString *scratch;
};

static const BnPart nothing = {BN_PROTECT_NONE, NULL};

BnKnownRepos *bn_known_repos_new(BnStore *store, const char *const *aliases, const char *workspace,
                                 bool is_workspace)
{
    BnKnownRepos *repos = g_new0(BnKnownRepos, 1);
    g_autofree char *own = is_workspace ? NULL : bn_outside_git_dir(workspace);

    repos->own_trees =
        g_strdupv((char **)(is_workspace ? aliases : (const char *[]){workspace, NULL}));
    repos->lent = !is_workspace && g_strcmp0(own, bn_root_path(store->shown)) != 0;
    repos->store = store;
    repos->sources = bn_sources_new(store, aliases);
    repos->claims = bn_claims_new(store);
    repos->dirs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    repos->rebases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    repos->scratch = g_string_new(NULL);
    g_mutex_init(&repos->lock);
    return repos;
}

void bn_known_repos_free(BnKnownRepos *repos)
{
    if (!repos)
        return;
    g_strfreev(repos->own_trees);
    bn_sources_free(repos->sources);
    bn_claims_free(repos->claims);
    g_hash_table_unref(repos->dirs);
    g_hash_table_unref(repos->rebases);
    g_string_free(repos->scratch, TRUE);
    g_mutex_clear(&repos->lock);
    g_free(repos);
}

static bool is_hosts(BnKnownRepos *repos, const char *dir, const char *name)
{
    g_autofree char *path = bn_path_join(dir, name);

    return bn_claims_maker(repos->claims, path) == BN_MAKER_HOST;
}

/* Whether `dir` is, right now, a directory of this kind that the view did not make. */
static bool is_hosts_dir(BnKnownRepos *repos, const char *dir, BnDirKind kind)
{
    if (bn_repo_kind_by_name(dir) == kind)
        return is_hosts(repos, dir, "");
    if (!(bn_repo_kind(repos->store, dir) & kind))
        return false;
    if (kind == BN_DIR_GIT)
        return is_hosts(repos, dir, "objects") && is_hosts(repos, dir, "refs");
    return is_hosts(repos, dir, "op_store") && is_hosts(repos, dir, "store");
}

static void learn_jj_file(BnKnownRepos *repos, const char *dir, const char *name)
{
    g_autofree char *path = bn_path_join(dir, name);

    if (is_hosts(repos, path, ""))
        bn_sources_learn_file(repos->sources, path, BN_WHAT_JJ_CONFIG);
}

/* A submodule's hooks may be links into the tree around it, which nobody need enter it to reach. */
static int visit_module(const char *path, const BnEntry *entry, void *data)
{
    BnKnownRepos *repos = data;

    if (!S_ISDIR(entry->type) || !(bn_repo_kind(repos->store, path) & BN_DIR_GIT))
        return 0;
    if (is_hosts_dir(repos, path, BN_DIR_GIT))
        bn_sources_learn_git_dir(repos->sources, path);
    return BN_WALK_SKIP;
}

static unsigned probe(BnKnownRepos *repos, const char *dir)
{
    BnChild seen[] = {{.name = ".git"}, {.name = ".jj"}, {.name = "objects"}, {.name = "op_store"}};
    BnStore *store = repos->store;
    unsigned kind = bn_repo_kind_by_name(dir);
    int result = store->ops->stat_children(store, dir, seen, G_N_ELEMENTS(seen));

    if (bn_is_missing(result))
        return kind | PROBED;
    /* A chmod must not make a repository pass for a plain directory. */
    if (result < 0 || (seen[0].error < 0 && seen[0].error != -ENOENT))
        return BN_DIR_GIT | BN_DIR_JJ | kind;

    if (seen[0].error == 0 && is_hosts(repos, dir, ".git")) {
        g_autofree char *modules = bn_path_join(dir, ".git/modules");

        bn_sources_learn_work_tree(repos->sources, dir);
        bn_store_walk(store, modules, visit_module, repos);
    }
    if (seen[1].error == 0) {
        learn_jj_file(repos, dir, ".jj/repo/config.toml");
        learn_jj_file(repos, dir, ".jj/workspace-config.toml");
    }
    if (!kind && (seen[2].error == 0 || seen[3].error == 0)) {
        kind = bn_repo_kind(store, dir) & KIND_BITS;
        if (kind & BN_DIR_GIT && is_hosts_dir(repos, dir, BN_DIR_GIT))
            bn_sources_learn_git_dir(repos->sources, dir);
    }
    return kind | PROBED | (seen[0].error == 0 ? WORK_TREE : 0);
}

static unsigned cached_bits(const BnKnownRepos *repos, const char *dir)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(repos->dirs, dir));
}

static void cache_bits(BnKnownRepos *repos, const char *dir, unsigned bits)
{
    g_hash_table_replace(repos->dirs, g_strdup(dir), GUINT_TO_POINTER(bits));
}

static unsigned bits_of(BnKnownRepos *repos, const char *dir, unsigned depth)
{
    if (depth > MAX_PROBED_DEPTH)
        return bn_repo_kind_by_name(dir);

    unsigned bits = cached_bits(repos, dir);
    if (!(bits & PROBED)) {
        bits = probe(repos, dir);
        cache_bits(repos, dir, bits);
    }
    return bits;
}

/* Whether the worktree that a record stands for lies outside the workspace. */
static bool is_foreign(BnKnownRepos *repos, const char *record)
{
    g_autofree char *pointer = bn_path_join(record, "gitdir");
    g_autoptr(GBytes) text = NULL;

    bn_store_read(repos->store, pointer, BN_POINTER_MAX_BYTES, &text);
    g_autofree char *value = bn_pointer_parse(text, "");
    if (!value)
        return true;

    g_autofree char *base = bn_path_join(bn_root_path(repos->store->shown), record);
    g_autofree char *dot_git = g_canonicalize_filename(value, base);
    for (char **tree = repos->own_trees; *tree; tree++) {
        if (bn_path_below(*tree, dot_git))
            return false;
    }
    return true;
}

static bool is_listed(BnKnownRepos *repos, const char *table)
{
    g_autofree char *dir = bn_path_parent(table);
    g_autofree char *path = bn_path_join(dir, "tables.list");
    g_autoptr(GBytes) list = NULL;

    if (!bn_name_is(dir, "reftable") || bn_store_read(repos->store, path, G_MAXINT, &list) < 0)
        return false;
    g_auto(GStrv) names = bn_reftable_names(list);
    return g_strv_contains((const char *const *)names, bn_path_name(table));
}

/* The list of another worktree's reftables is judged by its HEAD, so what it names must stay. */
static BnPart part_of_record(BnKnownRepos *repos, BnWorktreeRecord record, const char *path,
                             const char *rest)
{
    if (record != BN_WORKTREE_OWN && strcasestr(rest, "reftable/") && is_listed(repos, path))
        return (BnPart){BN_PROTECT_ALL, BN_DETAIL_WORKTREE};
    return bn_names_record_part(record, rest);
}

/* `rest` starts at the record's name. */
static BnPart part_in_record(BnKnownRepos *repos, const char *path, const char *rest)
{
    const char *end = strchrnul(rest, '/');
    g_autofree char *record = g_strndup(path, end - path);

    if (bn_claims_maker(repos->claims, record) != BN_MAKER_HOST)
        return *end ? nothing : (BnPart){BN_PROTECT_WAY, BN_WHAT_DIRECTORY};
    return part_of_record(repos, is_foreign(repos, record) ? BN_WORKTREE_FOREIGN : BN_WORKTREE_OWN,
                          path, *end ? end + 1 : end);
}

static BnPart stricter(BnPart a, BnPart b)
{
    return b.protection > a.protection ? b : a;
}

static BnPart part_in_dir(BnKnownRepos *repos, const char *dir, unsigned kinds, const char *path,
                          bool is_link)
{
    static const char records[] = "worktrees/";
    const char *rest = bn_path_below(dir, path);
    BnPart strictest = nothing;

    for (unsigned kind = 1; kind <= kinds; kind <<= 1) {
        if (!(kinds & kind))
            continue;
        BnPart part;
        if (kind == BN_DIR_GIT && g_ascii_strncasecmp(rest, records, strlen(records)) == 0)
            part = part_in_record(repos, path, rest + strlen(records));
        else if (kind == BN_DIR_GIT && !*dir && repos->lent)
            part = part_of_record(repos, BN_WORKTREE_MAIN, path, rest);
        else
            part = bn_names_part(kind, rest);
        if (is_link &&
            (part.protection == BN_PROTECT_INERT || part.protection == BN_PROTECT_UNKNOWN))
            part = (BnPart){BN_PROTECT_ALL, BN_WHAT_LINK};
        else if (part.protection == BN_PROTECT_INERT)
            part = nothing;
        if (part.protection > strictest.protection && is_hosts_dir(repos, dir, kind))
            strictest = part;
    }
    return strictest;
}

static const char *prefix_of(BnKnownRepos *repos, const char *path, const char *end)
{
    g_string_truncate(repos->scratch, 0);
    return g_string_append_len(repos->scratch, path, end - path)->str;
}

/* Each directory above `path` has its say: one that was made up cannot mask a real one. */
static BnPart part_by_layout(BnKnownRepos *repos, const char *path, bool is_link)
{
    const char *name = bn_path_name(path);
    const char *parent_end = name > path ? name - 1 : path;
    BnPart part = nothing;
    unsigned depth = 0;
    bool clear = true;

    if (!*path || cached_bits(repos, prefix_of(repos, path, parent_end)) & CLEAR)
        return nothing;
    for (const char *end = path; end; end = strchr(end + 1, '/')) {
        const char *dir = prefix_of(repos, path, end);
        unsigned bits = bits_of(repos, dir, depth++);
        unsigned kinds = bits & KIND_BITS;

        /* Some keep their worktrees inside a bare repository. */
        if (bits & WORK_TREE &&
            (part.protection == BN_PROTECT_UNKNOWN || g_strcmp0(part.what, BN_WHAT_LINK) == 0))
            part = nothing;
        clear = clear && !kinds;
        if (kinds)
            part = stricter(part, part_in_dir(repos, dir, kinds, path, is_link));
        if (clear && end == parent_end)
            cache_bits(repos, dir, PROBED | CLEAR);
    }
    return part;
}

static BnPart part_by_sources(BnKnownRepos *repos, const char *path)
{
    const GPtrArray *sources = bn_sources_list(repos->sources);
    BnPart strictest = nothing;

    for (guint i = 0; i < sources->len; i++) {
        const BnSource *source = sources->pdata[i];
        BnPart part = {BN_PROTECT_NONE, source->what};

        if (bn_path_below(source->path, path))
            part.protection = BN_PROTECT_ALL;
        else if (bn_path_below(path, source->path))
            part.protection = BN_PROTECT_WAY;
        if (part.protection > strictest.protection && is_hosts(repos, source->owner, ""))
            strictest = part;
    }
    return strictest;
}

/* Some tools leave an empty file named .git, which points nowhere. */
static bool is_hosts_dot_name(BnKnownRepos *repos, const char *path)
{
    BnStat stat;

    if (!bn_repo_kind_by_name(path) || !is_hosts(repos, path, ""))
        return false;
    return repos->store->ops->stat(repos->store, path, &stat) < 0 || !S_ISREG(stat.st.st_mode) ||
           stat.st.st_size > 0;
}

static void remember_rebase(BnKnownRepos *repos, const char *path)
{
    static const char *const dirs[] = {"rebase-merge", "rebase-apply", "sequencer"};

    for (size_t i = 0; i < G_N_ELEMENTS(dirs); i++) {
        const char *name = strcasestr(path, dirs[i]);
        if (name && g_hash_table_size(repos->rebases) < MAX_CACHED_DIRS)
            g_hash_table_add(repos->rebases, g_strndup(path, strchrnul(name, '/') - path));
    }
}

BnPart bn_known_repos_part(BnKnownRepos *repos, const char *path, bool is_link)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&repos->lock);
    gint64 now = g_get_monotonic_time();

    if (now >= repos->expires_at || g_hash_table_size(repos->dirs) > MAX_CACHED_DIRS) {
        g_hash_table_remove_all(repos->dirs);
        repos->expires_at = now + REFRESH_MICROSECONDS;
    }
    remember_rebase(repos, path);

    /* In this order: looking at the directories is what finds the sources. */
    BnPart part = part_by_layout(repos, path, is_link);
    part = stricter(part, part_by_sources(repos, path));
    if (is_hosts_dot_name(repos, path))
        part = stricter(part, (BnPart){BN_PROTECT_WAY, BN_WHAT_POINTER});
    return part;
}

bool bn_known_repos_founded_by(BnKnownRepos *repos, const char *path)
{
    if (!bn_repo_is_marker(path))
        return false;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&repos->lock);
    g_autofree char *dir = bn_path_parent(path);
    return is_hosts_dot_name(repos, path) ||
           (bn_name_is(path, "objects") && is_hosts_dir(repos, dir, BN_DIR_GIT)) ||
           (bn_name_is(path, "op_store") && is_hosts_dir(repos, dir, BN_DIR_JJ));
}

bool bn_known_repos_hooks_are_relative(BnKnownRepos *repos, const char *git_dir)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&repos->lock);

    return bn_sources_hooks_are_relative(repos->sources, git_dir);
}

void bn_known_repos_making(BnKnownRepos *repos, const char *path)
{
    if (!repos || !bn_repo_is_marker(path))
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&repos->lock);
    bn_claims_add(repos->claims, path);
}

void bn_known_repos_renaming(BnKnownRepos *repos, const char *from, const char *to, bool exchange)
{
    if (!repos)
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&repos->lock);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    bn_claims_list(repos->claims, from, to, paths);
    g_ptr_array_add(paths, g_strdup(to));
    if (exchange) {
        bn_claims_list(repos->claims, to, from, paths);
        g_ptr_array_add(paths, g_strdup(from));
    }
    for (guint i = 0; i < paths->len; i++) {
        if (bn_repo_is_marker(paths->pdata[i]))
            bn_claims_add(repos->claims, paths->pdata[i]);
    }
}

GPtrArray *bn_known_repos_fresh_dirs(BnKnownRepos *repos)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&repos->lock);
    g_autoptr(GPtrArray) markers = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) dirs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter iter;
    void *dir;

    bn_claims_list(repos->claims, "", "", markers);
    for (guint i = 0; i < markers->len; i++) {
        const char *marker = markers->pdata[i];
        g_hash_table_add(dirs,
                         bn_repo_kind_by_name(marker) ? g_strdup(marker) : bn_path_parent(marker));
    }
    g_hash_table_iter_init(&iter, repos->rebases);
    while (g_hash_table_iter_next(&iter, &dir, NULL))
        g_hash_table_add(dirs, g_strdup(dir));

    g_hash_table_iter_init(&iter, dirs);
    while (g_hash_table_iter_next(&iter, &dir, NULL))
        g_ptr_array_add(list, g_strdup(dir));
    return list;
}

#include "fs/draft/branch/files.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/repo/detect.h"
#include "fs/repo/ignore.h"

typedef struct {
    const BnBranchWork *work;
    BnStore *store;
    BnIgnores *ignores;
    GHashTable *known;
} Search;

static int visit(const char *path, const BnEntry *entry, void *data)
{
    const Search *search = data;
    bool is_dir = S_ISDIR(entry->type);

    if (bn_path_in_repository(path) || bn_ignores_match(search->ignores, path, is_dir))
        return BN_WALK_SKIP;
    if (!is_dir) {
        g_hash_table_add(search->known, g_strdup(path));
        return 0;
    }
    if (bn_store_is_closed(search->store, path)) {
        bn_branch_remark(search->work->branch->left, path, "it cannot be read");
        return BN_WALK_SKIP;
    }
    g_autofree char *dot_git = bn_path_join(path, ".git");
    return bn_type_at(search->store, dot_git) ? BN_WALK_SKIP : 0;
}

/* The host's git knows the user's own list. Of a .gitignore, the draft's version counts. */
static bool add_ignored_by_host(const Search *search, const GString *list, GHashTable *ignored,
                                GError **error)
{
    g_auto(BnHandle) input = BN_NO_HANDLE;
    BnGit git = search->work->git;

    if (!bn_branch_file(search->work, list, &input, error))
        return false;
    git.input = input.fd;
    git.fails_above = 1;
    g_autoptr(GBytes) output =
        bn_git_run(git, error, "check-ignore", "-z", "-v", "--stdin", "--no-index", NULL);
    g_autoptr(GPtrArray) fields = bn_branch_fields(output);
    for (guint i = 0; i + 3 < fields->len; i += 4) {
        const char *source = fields->pdata[i];
        const char *pattern = fields->pdata[i + 2];
        const char *path = (char *)fields->pdata[i + 3] + strlen("./");
        bool in_tree = *source != '/' && !g_str_has_prefix(source, "../") &&
                       g_str_equal(bn_path_name(source), ".gitignore");

        if (*pattern != '!' && !(in_tree && bn_overlay_decides(search->store, source)))
            g_hash_table_insert(ignored, g_hash_table_lookup(search->known, path),
                                GSIZE_TO_POINTER(strlen(path)));
    }
    return output != NULL;
}

static int compare_paths(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

BnBranchFiles bn_branch_files(const BnBranchWork *work, GHashTable *known, GHashTable *tracked,
                              GError **error)
{
    BnStore *store = bn_draft_store(work->setup->draft);
    g_autoptr(BnIgnores) ignores = bn_ignores_new(store);
    Search search = {work, store, ignores, known};
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GHashTable) ignored = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) untracked = g_string_new(NULL);
    int result = bn_store_walk(store, "", visit, &search);
    GHashTableIter each;
    void *path;

    if (result < 0) {
        bn_fail_errno(error, result, "cannot list the files of the draft");
        return (BnBranchFiles){0};
    }
    g_hash_table_iter_init(&each, known);
    while (g_hash_table_iter_next(&each, &path, NULL)) {
        BnStat stat;

        g_ptr_array_add(paths, path);
        if (g_hash_table_contains(tracked, path))
            continue;
        size_t length = bn_ignores_match(ignores, path, S_ISDIR(bn_type_at(store, path)));
        if (length)
            g_hash_table_insert(ignored, path, GSIZE_TO_POINTER(length));
        /* git gives up at a path that leads through a link of the host's. */
        else if (bn_root_stat(work->setup->workspace->root, path, &stat) != -ELOOP)
            g_string_append_printf(untracked, "./%s%c", (char *)path, '\0');
    }
    g_ptr_array_sort(paths, compare_paths);
    if (!add_ignored_by_host(&search, untracked, ignored, error))
        return (BnBranchFiles){0};
    return (BnBranchFiles){g_steal_pointer(&paths), g_steal_pointer(&ignored)};
}

void bn_branch_files_clear(BnBranchFiles *files)
{
    g_clear_pointer(&files->paths, g_ptr_array_unref);
    g_clear_pointer(&files->ignored, g_hash_table_unref);
}

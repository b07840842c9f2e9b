#include "fs/repo/protect/runs.h"

#include "fs/base/path.h"
#include "fs/repo/outside.h"
#include "fs/repo/protect/inert.h"
#include "fs/repo/reftable.h"

#define BUILT_IN "(ort|recursive|resolve|octopus|ours|subtree)"

/* All that git itself writes to each, less what names a program or a path outside. */
static const struct {
    const char *name;
    const char *harmless;
    const char *otherwise;
} options[] = {
    {"strategy", "(" BUILT_IN "\\n?)?", "a merge strategy that is not git's own"},
    {"opts",
     "(\\[options\\]\\n(\\t(strategy = " BUILT_IN
     "|(?!strategy )[a-z-]+ = (?:[^\\\\\\n]|\\\\[^\\r\\n])*+)\\n)*+)?",
     "a merge strategy that is not git's own"},
    {"apply-opt",
     "( '(--(no-)?(whitespace|directory|exclude|include|ignore-space-change|ignore-whitespace|"
     "reject)(=[^']*)?|-[Cp][0-9]+)')*+\\n?",
     "options that `git am` does not take"},
    {"tables.list", "([\\w-][\\w.-]*+\\n)*+", "a reftable that lies elsewhere"},
    {"MERGE_RR", "([0-9a-f.]++\\t(?!/)((?!\\.\\./)[^/\\x00]*+/)*+[^/\\x00]*+\\x00)*+",
     "a conflict outside the work tree"},
};

static int options_of(const char *path)
{
    int i = G_N_ELEMENTS(options) - 1;

    while (i >= 0 && !bn_name_is(path, options[i].name))
        i--;
    return i;
}

bool bn_runs_may_hold_options(const char *path)
{
    return options_of(path) >= 0;
}

char *bn_runs_object_to_options(const char *path, const void *text, size_t size)
{
    int i = options_of(path);
    g_autofree char *whole = g_strconcat("\\A", options[i].harmless, "\\z", NULL);
    g_autoptr(GRegex) harmless = g_regex_new(whole, G_REGEX_RAW, 0, NULL);

    if (g_regex_match_full(harmless, size ? text : "", (gssize)size, 0, 0, NULL, NULL))
        return NULL;
    return g_strdup(options[i].otherwise);
}

static GBytes *read_file(BnStore *store, const char *path)
{
    GBytes *text = NULL;

    bn_store_read(store, path, BN_GIT_CONFIG_MAX_BYTES, &text);
    return text;
}

static char *object_to_config(const BnInquiry *inquiry, const char *path, GBytes *old, GBytes *new)
{
    g_autofree char *dir = bn_path_parent(path);
    g_autofree char *git_dir = bn_path_join(bn_root_path(inquiry->host->shown), dir);

    if (!new)
        return g_strdup("not a readable config file");
    return bn_config_change_objection(
        &(BnConfigChange){old, new, git_dir, inquiry->workspace,
                          bn_known_repos_hooks_are_relative(inquiry->repos, git_dir)});
}

static char *object_to_options(const char *path, GBytes *text)
{
    if (!text)
        return g_strdup("not a readable file");
    return bn_runs_object_to_options(path, g_bytes_get_data(text, NULL), g_bytes_get_size(text));
}

static bool keeps_head(const BnInquiry *inquiry, const char *path, GBytes *old, GBytes *new)
{
    g_autofree char *dir = bn_path_parent(path);
    g_autofree char *before = bn_reftable_head(inquiry->host, dir, old);
    g_autofree char *after = bn_reftable_head(inquiry->coming, dir, new);

    return before && g_strcmp0(before, after) == 0;
}

char *bn_runs_object_to_content(const BnInquiry *inquiry, BnPart part, const char *path,
                                const char *source)
{
    g_autoptr(GBytes) new = read_file(inquiry->coming, source);
    g_autoptr(GBytes) old = NULL;
    char *objection = bn_runs_may_hold_options(path) ? object_to_options(path, new) : NULL;

    if (objection || part.protection == BN_PROTECT_OPTIONS)
        return objection;
    int result = bn_store_read(inquiry->host, path, BN_GIT_CONFIG_MAX_BYTES, &old);
    if (bn_name_is(path, "tables.list"))
        return keeps_head(inquiry, path, old, new) ? NULL : g_strdup(part.what);
    if (result < 0 && result != -ENOENT)
        return g_strdup("the present config cannot be read");
    return object_to_config(inquiry, path, old, new);
}

static bool has_exec_step(BnStore *store, const char *path)
{
    g_autoptr(GBytes) steps = NULL;
    size_t size = 0;

    if (bn_store_read(store, path, BN_GIT_CONFIG_MAX_BYTES, &steps) < 0)
        return true;
    const char *bytes = g_bytes_get_data(steps, &size);
    return size > 0 &&
           (memchr(bytes, 0, size) || g_regex_match_simple("^[ \t\r]*(x|exec)\\s", bytes,
                                                           G_REGEX_MULTILINE | G_REGEX_RAW, 0));
}

/*
 * Whether `dir` is a worktree's record whose commondir names the whole repository around it. Any
 * other could lend a HEAD to hooks and config that never looked like a repository's.
 */
static bool is_plain_record(BnStore *store, const char *dir, const char *pointer)
{
    g_autofree char *records = bn_path_parent(dir);
    g_autofree char *common = bn_path_parent(records);
    g_autofree char *head = bn_path_join(common, "HEAD");
    g_autofree char *config = bn_path_join(common, "config");
    g_autofree char *on_host = bn_path_join(bn_root_path(store->shown), common);
    g_autoptr(GBytes) text = NULL;

    bn_store_read(store, pointer, BN_POINTER_MAX_BYTES, &text);
    g_autofree char *value = bn_pointer_parse(text, "");
    if (!value || !bn_name_is(records, "worktrees"))
        return false;
    return (g_str_equal(value, "../..") || g_strcmp0(bn_path_below(on_host, value), "") == 0) &&
           bn_repo_kind(store, common) & BN_DIR_GIT && bn_type_at(store, head) &&
           bn_type_at(store, config) == S_IFREG;
}

/* What `path` is to the nearest git directory above it, be that the host's or new. */
static BnPart part_in_any(BnStore *store, const char *path)
{
    for (const char *name = bn_path_name(path);; name--) {
        if (name > path && name[-1] != '/')
            continue;
        BnPart part = bn_names_part(BN_DIR_GIT, name);
        if (part.protection == BN_PROTECT_ALL || part.protection == BN_PROTECT_OPTIONS) {
            g_autofree char *dir = g_strndup(path, name > path ? name - path - 1 : 0);
            if (bn_repo_kind(store, dir) & (BN_DIR_GIT | BN_DIR_USABLE))
                return part;
        }
        if (name == path)
            return (BnPart){BN_PROTECT_NONE, NULL};
    }
}

static char *what_would_run(const BnInquiry *inquiry, const char *path)
{
    BnStore *store = inquiry->coming;
    g_autofree char *dir = bn_path_parent(path);
    g_autofree char *head = bn_path_join(dir, "HEAD");
    mode_t type = bn_type_at(store, path);

    /* The last two are what git's templates and jj's put among the hooks. */
    if (!type || S_ISDIR(type) || g_str_has_suffix(path, ".sample") || bn_name_is(path, "docs.url"))
        return NULL;
    if ((bn_name_is(path, "config") && bn_repo_kind(store, dir) & BN_DIR_GIT) ||
        (bn_name_is(path, "config.worktree") && bn_type_at(store, head))) {
        g_autoptr(GBytes) text = read_file(store, path);
        return object_to_config(inquiry, path, NULL, text);
    }
    if (bn_name_is(path, "commondir") && bn_type_at(store, head) &&
        !is_plain_record(store, dir, path))
        return g_strdup(BN_WHAT_POINTER);
    if ((bn_name_is(path, "config.toml") && bn_repo_kind(store, dir) & BN_DIR_JJ) ||
        (bn_name_is(path, "workspace-config.toml") && bn_name_is(dir, ".jj")))
        return g_strdup(BN_WHAT_JJ_CONFIG);
    if (bn_name_is(path, "git-rebase-todo") && bn_name_is(dir, "rebase-merge") &&
        has_exec_step(store, path))
        return g_strdup("an exec step of an unfinished rebase");

    BnPart part = part_in_any(store, path);
    g_autoptr(GBytes) text = part.protection == BN_PROTECT_OPTIONS ? read_file(store, path) : NULL;
    if (part.protection == BN_PROTECT_OPTIONS)
        return object_to_options(path, text);
    /* `git clone --shared` writes a pointer that runs nothing. */
    return g_strcmp0(part.what, BN_WHAT_POINTER) == 0 ? NULL : g_strdup(part.what);
}

static void add_entries(GPtrArray *paths, BnStore *store, const char *dir)
{
    g_autoptr(GPtrArray) entries = NULL;

    if (store->ops->list(store, dir, &entries) < 0)
        return;
    for (guint i = 0; i < entries->len; i++)
        g_ptr_array_add(paths, bn_path_join(dir, ((const BnEntry *)entries->pdata[i])->name));
}

GPtrArray *bn_runs_candidates(BnStore *store, const char *dir)
{
    static const char *const inner[] = {"", "hooks", "remotes", "branches"};
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < G_N_ELEMENTS(inner); i++) {
        g_autofree char *path = bn_path_join(dir, inner[i]);
        add_entries(paths, store, path);
    }
    return paths;
}

char *bn_runs_what(const BnInquiry *inquiry, const char *path)
{
    g_autofree char *dir = bn_path_parent(path);
    char *what = what_would_run(inquiry, path);

    /* A new HEAD can make a repository of files that an earlier apply let through as plain ones. */
    if (what || !bn_name_is(path, "HEAD") || bn_type_at(inquiry->host, path) ||
        !(bn_repo_kind(inquiry->coming, dir) & (BN_DIR_GIT | BN_DIR_USABLE)))
        return what;

    g_autoptr(GPtrArray) paths = bn_runs_candidates(inquiry->host, dir);
    for (guint i = 0; i < paths->len && !what; i++)
        what = what_would_run(inquiry, paths->pdata[i]);
    return what;
}

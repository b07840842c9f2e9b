#include "fs/repo/protect/sources.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/repo/config.h"
#include "fs/repo/outside.h"
#include "fs/repo/protect/names.h"

enum {
    MAX_CONFIGS = 256, /* for one repository: includes can multiply */
};

struct BnSourceSet {
    BnStore *store;
    const char *root;
    GStrv aliases;
    bool starting;         /* the host may still be read */
    GPtrArray *user_hooks; /* values of core.hooksPath, which hold for every repository */
    GPtrArray *found;
    GHashTable *known;   /* path and owner of each */
    GHashTable *movable; /* common git directories whose core.hooksPath is relative */
};

/* The study of one repository. Its paths are absolute, as the host sees them. */
typedef struct {
    BnSourceSet *sources;
    const char *owner;
    GPtrArray *hooks;   /* values of core.hooksPath */
    GPtrArray *modules; /* values of submodule.*.gitdir */
    char *work_tree;    /* core.worktree */
    unsigned configs;
} Study;

static Study study_new(BnSourceSet *sources, const char *owner)
{
    return (Study){sources, owner, .hooks = g_ptr_array_new_with_free_func(g_free),
                   .modules = g_ptr_array_new_with_free_func(g_free)};
}

static void study_clear(Study *study)
{
    g_ptr_array_unref(study->hooks);
    g_ptr_array_unref(study->modules);
    g_free(study->work_tree);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Study, study_clear)

static void source_free(void *data)
{
    BnSource *source = data;

    g_free(source->path);
    g_free(source->owner);
    g_free(source);
}

static const char *inside(const Study *study, const char *path)
{
    return bn_path_below(study->sources->root, path);
}

static void add(const Study *study, const char *path, const char *what)
{
    const char *below = inside(study, path);

    if (!below || !*below ||
        !g_hash_table_add(study->sources->known, g_strconcat(below, "//", study->owner, NULL)))
        return;

    BnSource *source = g_new(BnSource, 1);
    *source = (BnSource){g_strdup(below), g_strdup(study->owner), what};
    g_ptr_array_add(study->sources->found, source);
}

static char *link_text(const Study *study, const char *path)
{
    BnStore *store = study->sources->store;
    const char *below = inside(study, path);
    char *text = NULL;
    int result = -EINVAL;

    if (below && *below)
        result = store->ops->readlink(store, below, &text);
    else if (!below && study->sources->starting)
        result = bn_host_readlink(path, &text);
    return result < 0 ? NULL : text;
}

static GBytes *content_of(const Study *study, const char *path, size_t limit)
{
    const char *below = inside(study, path);
    GBytes *content = NULL;

    if (below)
        return bn_store_read(study->sources->store, below, limit, &content) < 0 ? NULL : content;
    return study->sources->starting ? bn_outside_read(path, limit) : NULL;
}

/* Goes one name further. Returns the text of the link that stands there, and then stays. */
static char *step(const Study *study, GString *at, const char *name, const char *what)
{
    if (!*name || g_str_equal(name, "."))
        return NULL;

    bool up = g_str_equal(name, "..");
    g_autofree char *next = up ? bn_path_parent(at->str) : bn_path_join(at->str, name);
    if (g_strv_contains((const char *const *)study->sources->aliases, next)) {
        g_string_assign(at, study->sources->root);
        return NULL;
    }
    char *text = up ? NULL : link_text(study, next);
    if (text)
        add(study, next, what);
    else
        g_string_assign(at, next);
    return text;
}

/* Where `path` really leads from the directory `base`. Protects the links on the way. */
static char *resolve(const Study *study, const char *base, const char *path, const char *what)
{
    GString *at = g_string_new(*path == '/' ? "/" : base);
    g_autoptr(GString) rest = g_string_new(path);

    for (int links = 0; rest->len > 0 && links < BN_MAX_LINKS;) {
        size_t length = strcspn(rest->str, "/");
        g_autofree char *name = g_strndup(rest->str, length);
        g_autofree char *text = step(study, at, name, what);

        g_string_erase(rest, 0, (gssize)(text ? length : MIN(length + 1, rest->len)));
        if (!text)
            continue;
        g_string_prepend(rest, text);
        if (*text == '/')
            g_string_assign(at, "/");
        links++;
    }
    return g_string_free(at, FALSE);
}

/* Protects where a file of a repository's own leads, if that is somewhere else. */
static char *resolve_own(const Study *study, const char *dir, const char *name, const char *what)
{
    g_autofree char *plain = bn_path_join(dir, name);
    char *real = resolve(study, dir, name, what);

    if (!g_str_equal(real, plain))
        add(study, real, what);
    return real;
}

static char *follow_pointer(const Study *study, const char *dir, const char *file,
                            const char *prefix)
{
    g_autoptr(GBytes) text = content_of(study, file, BN_POINTER_MAX_BYTES);
    g_autofree char *value = bn_pointer_parse(text, prefix);

    return value ? resolve(study, dir, value, BN_WHAT_POINTER) : NULL;
}

/* Every include counts, whatever its condition: a change of branch can make one true. */
static void read_config(Study *study, const char *dir, const char *real, int depth)
{
    if (depth > BN_GIT_MAX_INCLUDE_DEPTH || study->configs++ > MAX_CONFIGS)
        return;
    g_autoptr(GBytes) text = content_of(study, real, BN_GIT_CONFIG_MAX_BYTES);
    g_autoptr(GPtrArray) settings = text ? bn_git_config_parse(text, NULL) : g_ptr_array_new();

    for (guint i = 0; i < settings->len; i++) {
        const BnGitSetting *setting = settings->pdata[i];

        if (!setting->value || !*setting->value)
            continue;
        if (g_str_equal(setting->key, "core.hookspath")) {
            g_ptr_array_add(study->hooks, bn_git_expand(setting->value, study->sources->root));
        } else if (g_str_equal(setting->key, "core.worktree") && !study->work_tree) {
            study->work_tree = g_strdup(setting->value);
        } else if (g_str_has_prefix(setting->key, "submodule.") &&
                   g_str_has_suffix(setting->key, ".gitdir")) {
            g_ptr_array_add(study->modules, g_strdup(setting->value));
        } else if (bn_git_setting_includes(setting)) {
            g_autofree char *value = bn_git_expand(setting->value, study->sources->root);
            g_autofree char *parent = bn_path_parent(value);
            g_autofree char *its_dir = resolve(study, dir, parent, BN_WHAT_INCLUDE);
            g_autofree char *file = resolve(study, its_dir, bn_path_name(value), BN_WHAT_INCLUDE);

            add(study, file, BN_WHAT_INCLUDE);
            read_config(study, its_dir, file, depth + 1);
        }
    }
}

static void follow_hook_links(const Study *study, const char *dir)
{
    BnStore *store = study->sources->store;
    const char *below = inside(study, dir);
    g_autoptr(GPtrArray) entries = NULL;
    g_autoptr(BnRoot) root = NULL;

    if (below)
        store->ops->list(store, below, &entries);
    else if (study->sources->starting && bn_root_new(dir, &root) == 0)
        bn_root_list(root, "", &entries);
    for (guint i = 0; entries && i < entries->len; i++) {
        const BnEntry *entry = entries->pdata[i];

        if (S_ISLNK(entry->type))
            g_free(resolve_own(study, dir, entry->name, BN_WHAT_HOOKS));
    }
}

static void add_hooks_path(const Study *study, const char *top, const char *value)
{
    static const char names[] =
        "applypatch-msg commit-msg fsmonitor-watchman post-applypatch post-checkout post-commit "
        "post-index-change post-merge post-receive post-rewrite post-update pre-applypatch "
        "pre-auto-gc pre-commit pre-merge-commit pre-push pre-rebase pre-receive "
        "prepare-commit-msg proc-receive push-to-checkout reference-transaction "
        "sendemail-validate update p4-changelist p4-prepare-changelist p4-post-changelist "
        "p4-pre-submit";
    g_autofree char *dir = resolve(study, top, value, BN_WHAT_HOOKS_PATH);

    if (!bn_path_below(dir, top) && !g_str_equal(dir, study->sources->root)) {
        add(study, dir, BN_WHAT_HOOKS_PATH);
        follow_hook_links(study, dir);
        return;
    }
    /* Protecting the whole directory would leave nothing to work on. */
    g_auto(GStrv) hooks = g_strsplit(names, " ", -1);
    for (char **name = hooks; *name; name++) {
        g_autofree char *hook = resolve(study, dir, *name, BN_WHAT_HOOKS_PATH);
        add(study, hook, BN_WHAT_HOOKS_PATH);
    }
}

/* The hooks of a push run in the git directory that receives it, even if it has a work tree. */
static void add_relative_hooks(const Study *study, const char *common, const char *git_dir,
                               const char *value)
{
    g_autofree char *config = bn_path_join(common, "config");
    g_autofree char *dir = g_canonicalize_filename(value, git_dir);

    g_hash_table_add(study->sources->movable, g_strdup(common));
    /* That name stays a file, and must stay replaceable. */
    if (!bn_path_below(config, dir))
        add_hooks_path(study, git_dir, value);
}

/* `top` is NULL if no work tree led here. */
static void study_git_dir(BnSourceSet *sources, const char *owner, const char *git_dir,
                          const char *top)
{
    g_auto(Study) study = study_new(sources, owner);
    g_autofree char *pointer = bn_path_join(git_dir, "commondir");
    g_autofree char *elsewhere = follow_pointer(&study, git_dir, pointer, "");
    const char *common = elsewhere ? elsewhere : git_dir;
    g_autofree char *hooks = resolve_own(&study, common, "hooks", BN_WHAT_HOOKS);
    g_autofree char *config = resolve_own(&study, common, "config", BN_WHAT_CONFIG);
    g_autofree char *own_config = resolve_own(&study, git_dir, "config.worktree", BN_WHAT_CONFIG);

    follow_hook_links(&study, hooks);
    read_config(&study, common, config, 0);
    read_config(&study, git_dir, own_config, 0);

    /* Hooks run at the top of the work tree, or in the git directory if there is none. */
    g_autofree char *base =
        top ? g_strdup(top)
            : resolve(&study, git_dir, study.work_tree ? study.work_tree : "", BN_WHAT_POINTER);
    for (guint i = 0; i < sources->user_hooks->len; i++)
        g_ptr_array_add(study.hooks, g_strdup(sources->user_hooks->pdata[i]));
    for (guint i = 0; i < study.hooks->len; i++) {
        const char *value = study.hooks->pdata[i];

        add_hooks_path(&study, base, value);
        if (!g_path_is_absolute(value))
            add_relative_hooks(&study, common, git_dir, value);
    }
    for (guint i = 0; top && i < study.modules->len; i++) {
        g_autofree char *module = resolve(&study, top, study.modules->pdata[i], BN_WHAT_POINTER);
        study_git_dir(sources, owner, module, NULL);
    }
}

static void study_work_tree(BnSourceSet *sources, const char *owner, const char *top)
{
    g_auto(Study) study = study_new(sources, owner);
    g_autofree char *dot_git = resolve(&study, top, ".git", BN_WHAT_POINTER);
    g_autofree char *named = follow_pointer(&study, top, dot_git, BN_GITFILE_PREFIX);

    if (named && !g_str_equal(bn_path_name(dot_git), ".git"))
        add(&study, dot_git, BN_WHAT_POINTER);
    study_git_dir(sources, owner, named ? named : dot_git, top);
}

void bn_sources_learn_work_tree(BnSourceSet *sources, const char *dir)
{
    g_autofree char *top = bn_path_join(sources->root, dir);
    g_autofree char *owner = bn_path_join(dir, ".git");

    study_work_tree(sources, owner, top);
}

void bn_sources_learn_git_dir(BnSourceSet *sources, const char *dir)
{
    g_autofree char *git_dir = bn_path_join(sources->root, dir);
    g_autofree char *owner = bn_path_join(dir, "objects");

    study_git_dir(sources, owner, git_dir, NULL);
}

void bn_sources_learn_file(BnSourceSet *sources, const char *path, const char *what)
{
    g_auto(Study) study = study_new(sources, path);

    g_free(resolve_own(&study, sources->root, path, what));
}

static void study_user(BnSourceSet *sources)
{
    g_auto(Study) study = study_new(sources, "");
    g_auto(GStrv) configs = bn_git_user_configs();

    for (char **path = configs; *path; path++) {
        g_autofree char *parent = bn_path_parent(*path);
        g_autofree char *dir = resolve(&study, "/", parent, BN_WHAT_CONFIG);
        g_autofree char *real = resolve(&study, dir, bn_path_name(*path), BN_WHAT_CONFIG);

        add(&study, real, BN_WHAT_CONFIG);
        read_config(&study, dir, real, 0);
    }
    sources->user_hooks = g_ptr_array_ref(study.hooks);
    for (guint i = 0; i < study.hooks->len; i++) {
        if (g_path_is_absolute(study.hooks->pdata[i]))
            add_hooks_path(&study, "/", study.hooks->pdata[i]);
    }
}

BnSourceSet *bn_sources_new(BnStore *store, const char *const *aliases)
{
    BnSourceSet *sources = g_new0(BnSourceSet, 1);

    sources->aliases = g_strdupv((char **)aliases);
    sources->store = store;
    sources->root = bn_root_path(store->shown);
    sources->found = g_ptr_array_new_with_free_func(source_free);
    sources->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sources->movable = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    sources->starting = true;
    study_user(sources);
    g_autofree char *top = bn_outside_work_tree(sources->root);
    if (top)
        study_work_tree(sources, "", top);
    sources->starting = false;
    return sources;
}

void bn_sources_free(BnSourceSet *sources)
{
    g_strfreev(sources->aliases);
    g_ptr_array_unref(sources->user_hooks);
    g_ptr_array_unref(sources->found);
    g_hash_table_unref(sources->known);
    g_hash_table_unref(sources->movable);
    g_free(sources);
}

bool bn_sources_hooks_are_relative(const BnSourceSet *sources, const char *git_dir)
{
    g_autofree char *records = bn_path_parent(git_dir);
    g_autofree char *common = bn_path_parent(records);

    return g_hash_table_contains(sources->movable, git_dir) ||
           (bn_name_is(records, "worktrees") && g_hash_table_contains(sources->movable, common));
}

const GPtrArray *bn_sources_list(const BnSourceSet *sources)
{
    return sources->found;
}

/* Judging by content: a config that is replaced, a new repository, and a draft's changes. */
#include "fs/repo/protect/runs.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/gate/internal.h"
#include "fs/repo/outside.h"
#include "fs/repo/protect/inert.h"
#include "fs/store/probe.h"

/* Why the file `source` in `store` may not become the config at `path`; NULL if it may. */
static char *object_to_config(const BnGate *gate, const char *path, GBytes *old, BnStore *store,
                              const char *source)
{
    g_autofree char *dir = bn_path_parent(path);
    g_autofree char *git_dir = bn_path_join(bn_root_path(gate->store->shown), dir);
    g_autoptr(GBytes) new = NULL;

    if (bn_type_at(store, source) != S_IFREG ||
        bn_store_read(store, source, BN_GIT_CONFIG_MAX_BYTES, &new) < 0)
        return g_strdup("not a readable config file");
    return bn_config_change_objection(
        &(BnConfigChange){old, new, git_dir, gate->workspace,
                          bn_known_repos_hooks_are_relative(gate->repos, git_dir)});
}

int bn_gate_replace_config(BnGate *gate, const BnAsk *ask, const char *path, BnStore *store,
                           const char *source)
{
    g_autoptr(GBytes) old = NULL;
    int result = bn_store_read(gate->store, path, BN_GIT_CONFIG_MAX_BYTES, &old);
    g_autofree char *objection = result < 0 && result != -ENOENT
                                     ? g_strdup("the present config cannot be read")
                                     : object_to_config(gate, path, old, store, source);

    if (!objection)
        return 0;
    return bn_gate_refuse(gate, ask, (BnFinding){BN_REASON_GIT_CONFIG, path, .detail = objection});
}

static bool is_hook(BnStore *store, const char *path)
{
    /* What git's templates and jj's put there. */
    if (g_str_has_suffix(path, ".sample") || bn_name_is(path, "docs.url"))
        return false;
    for (const char *name = path; (name = strcasestr(name, "hooks")); name++) {
        char after = name[strlen("hooks")];

        if ((name > path && name[-1] != '/') || (after && after != '/'))
            continue;
        g_autofree char *dir = g_strndup(path, name > path ? name - path - 1 : 0);
        if (bn_layout_kind(store, dir) & BN_DIR_GIT)
            return true;
    }
    return false;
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
           bn_layout_kind(store, common) & BN_DIR_GIT && bn_type_at(store, head) &&
           bn_type_at(store, config) == S_IFREG;
}

/* What the host would run because of a file that no rule protects; NULL if nothing. */
static char *what_would_run(const BnGate *gate, BnStore *store, const char *path)
{
    g_autofree char *dir = bn_path_parent(path);
    g_autofree char *head = bn_path_join(dir, "HEAD");
    mode_t type = bn_type_at(store, path);

    if (!type || S_ISDIR(type))
        return NULL;
    if ((bn_name_is(path, "config") && bn_layout_kind(store, dir) & BN_DIR_GIT) ||
        (bn_name_is(path, "config.worktree") && bn_type_at(store, head)))
        return object_to_config(gate, path, NULL, store, path);
    if (bn_name_is(path, "commondir") && bn_type_at(store, head) &&
        !is_plain_record(store, dir, path))
        return g_strdup(BN_WHAT_POINTER);
    if ((bn_name_is(path, "config.toml") && bn_layout_kind(store, dir) & BN_DIR_JJ) ||
        (bn_name_is(path, "workspace-config.toml") && bn_name_is(dir, ".jj")))
        return g_strdup(BN_WHAT_JJ_CONFIG);
    if (bn_name_is(path, "git-rebase-todo") && bn_name_is(dir, "rebase-merge") &&
        has_exec_step(store, path))
        return g_strdup("an exec step of an unfinished rebase");
    return is_hook(store, path) ? g_strdup(BN_WHAT_HOOKS) : NULL;
}

static void add_entries(GPtrArray *paths, BnStore *store, const char *dir)
{
    g_autoptr(GPtrArray) entries = NULL;

    if (store->ops->list(store, dir, &entries) < 0)
        return;
    for (guint i = 0; i < entries->len; i++)
        g_ptr_array_add(paths, bn_path_join(dir, ((const BnEntry *)entries->pdata[i])->name));
}

/* The paths at which a repository in `dir` could hold something that the host would run. */
static GPtrArray *files_of(BnStore *store, const char *dir)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *hooks = bn_path_join(dir, "hooks");

    add_entries(paths, store, dir);
    add_entries(paths, store, hooks);
    return paths;
}

void bn_gate_conclude(BnGate *gate)
{
    const BnAsk ask = {.operation = "leave"};

    if (!gate->repos || !gate->audit || gate->concluded)
        return;
    gate->concluded = true;

    g_autoptr(GPtrArray) dirs = bn_known_repos_fresh_dirs(gate->repos);
    for (guint i = 0; i < dirs->len; i++) {
        g_autoptr(GPtrArray) paths = files_of(gate->store, dirs->pdata[i]);

        for (guint j = 0; j < paths->len; j++) {
            const char *path = paths->pdata[j];
            g_autofree char *what = what_would_run(gate, gate->store, path);

            if (what)
                bn_gate_note(gate, &ask,
                             (BnFinding){BN_REASON_NEW_REPOSITORY, path, .detail = what});
        }
    }
}

/* A new HEAD can make a repository of files that an earlier apply let through as plain ones. */
static char *awakened_by(const BnGate *host, BnStore *draft, const char *path)
{
    g_autofree char *dir = bn_path_parent(path);
    g_autofree char *pointer = bn_path_join(dir, "commondir");

    if (!bn_name_is(path, "HEAD") ||
        !(bn_layout_kind(draft, dir) & BN_DIR_GIT || bn_type_at(draft, pointer)))
        return NULL;

    g_autoptr(GPtrArray) paths = files_of(host->store, dir);
    char *what = NULL;
    for (guint i = 0; i < paths->len && !what; i++)
        what = what_would_run(host, draft, paths->pdata[i]);
    return what;
}

/* Asks what the view would have been asked. */
static void replay(BnGate *host, const BnAsk *ask, const char *path, mode_t old, mode_t new)
{
    if (S_ISDIR(old) && S_ISDIR(new)) {
        bn_gate_touch(host, ask, path, new, BN_TOUCH_CHANGE);
    } else if (old == new) {
        bn_gate_touch(host, ask, path, new, BN_TOUCH_ARRIVE);
    } else {
        if (old)
            bn_gate_touch(host, ask, path, old, BN_TOUCH_REMOVE);
        if (new && ask->verdict->reason == BN_REASON_NONE)
            bn_gate_touch(host, ask, path, new, BN_TOUCH_MAKE);
    }
}

bool bn_gate_holds(BnGate *host, BnStore *draft, const char *path, BnVerdict *why)
{
    const BnAsk ask = {.operation = "apply", .verdict = why};
    mode_t old = bn_type_at(host->store, path);
    mode_t new = bn_type_at(draft, path);

    bn_verdict_clear(why);
    if (S_ISREG(new) && bn_gate_is_config(host, path))
        return bn_gate_touch(host, &ask, path, new, BN_TOUCH_INSTALL) < 0 ||
               bn_gate_replace_config(host, &ask, path, draft, path) < 0;

    replay(host, &ask, path, old, new);
    /* No checkout waits on an apply, so a tracked file is held like any other. */
    if (why->reason == BN_REASON_TRACKED)
        why->reason = BN_REASON_PROTECT;
    if (why->reason != BN_REASON_NONE)
        return true;
    if (!host->repos)
        return false;

    g_autofree char *what = what_would_run(host, draft, path);
    if (!what && !old)
        what = awakened_by(host, draft, path);
    if (what)
        bn_verdict_set(why, &(BnFinding){BN_REASON_NEW_REPOSITORY, path, .detail = what});
    return what != NULL;
}

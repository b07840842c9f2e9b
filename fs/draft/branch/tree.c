/* The tree of a branch's last commit, and what the user has to know of its paths. */
#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/apply/planner.h"
#include "fs/draft/branch/indexes.h"
#include "fs/draft/branch/work.h"
#include "fs/draft/protected.h"
#include "fs/draft/review/patch.h"
#include "fs/repo/ignore.h"
#include "fs/repo/tracked.h"

typedef struct {
    const BnBranchWork *work;
    BnStore *store;
    BnGate *gate;        /* the host's */
    GHashTable *held;    /* the detail of each path that `apply` would hold */
    GHashTable *tracked; /* by the draft's index */
    GHashTable *seen;    /* paths, and directories that were remarked on */
    BnIgnores *ignores;
    GString *updates; /* for `git update-index` */
    char *no_id;
    BnIndex ours;       /* the draft's index */
    BnIndex theirs;     /* that of its snapshot, or the host's */
    GHashTable *head;   /* BnIndexEntry by path, of the draft's commit */
    GHashTable *mixed;  /* the paths that were looked at for work of the host's */
    bool ignores_modes; /* core.fileMode is off */
} Builder;

static char *take_text(GBytes *output)
{
    char *text =
        output ? g_strndup(g_bytes_get_data(output, NULL), g_bytes_get_size(output)) : NULL;

    g_bytes_unref(output);
    return text;
}

/* The host's attributes and filters say how content is stored, as they would for `git add`. */
static char *store_blob(const Builder *builder, BnStore *store, const char *path, mode_t mode,
                        GError **error)
{
    g_autofree char *as = g_strconcat("--path=", path, NULL);
    g_auto(BnHandle) link = BN_NO_HANDLE;
    g_autofree char *target = NULL;
    g_autoptr(BnFile) file = NULL;
    BnGit git = builder->work->git;
    int result = S_ISLNK(mode) ? store->ops->readlink(store, path, &target)
                               : store->ops->open(store, path, BN_ACCESS_READ | BN_ACCESS_AS_OWNER,
                                                  NULL, &file);

    if (result < 0) {
        bn_fail_errno(error, result, "cannot read %s in the draft", path);
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(target);
    if (!file && !bn_branch_file(builder->work, text, &link, error))
        return NULL;
    git.input = file ? file->handle.fd : link.fd;
    return take_text(bn_git_run(git, error, "hash-object", "--stdin", file ? as : "--no-filters",
                                store == builder->store ? "-w" : NULL, NULL));
}

/* The submodule or other repository that `path` lies in, or NULL. */
static char *nested_repository(BnStore *store, const char *path)
{
    g_autofree char *dir = g_strdup(path);

    for (char *slash; (slash = strrchr(dir, '/'));) {
        *slash = '\0';
        g_autofree char *dot_git = bn_path_join(dir, ".git");
        if (bn_type_at(store, dot_git) || bn_repo_kind_by_name(dir))
            return g_strdup(bn_repo_kind_by_name(dir) ? "" : dir);
    }
    return NULL;
}

static void leave(Builder *builder, char *path, const char *detail)
{
    if (*path && !g_hash_table_contains(builder->seen, path))
        bn_branch_remark(builder->work->branch->left, path, detail);
    g_hash_table_add(builder->seen, path);
}

/* Remarks on a file that the branch has, if the draft got it with uncommitted changes. */
static void look_for_hosts_work(const Builder *builder, const char *path)
{
    BnStore *baseline = bn_overlay_baseline(builder->store);
    const BnIndexEntry *entry = g_hash_table_lookup(builder->theirs.entries, path);
    BnStat stat;

    if (!g_hash_table_add(builder->mixed, g_strdup(path)) ||
        bn_store_probe(baseline, path, &stat) < 0 || !S_ISREG(stat.st.st_mode) ||
        bn_index_clean_entry(&builder->theirs, path, &stat))
        return;

    g_autofree char *id = entry ? store_blob(builder, baseline, path, S_IFREG, NULL) : NULL;
    if (!entry || g_strcmp0(id, entry->id) != 0)
        bn_branch_remark(builder->work->branch->mixed, path,
                         entry ? "it has uncommitted changes there" : "it is untracked there");
}

/* The length of the part of an untracked `path` that the draft's rules ignore, or the host's git.
 */
static size_t ignored_part(const Builder *builder, const char *path, mode_t mode)
{
    g_autofree char *literal = g_strconcat("./", path, NULL);
    size_t length = bn_ignores_match(builder->ignores, path, S_ISDIR(mode));
    g_autoptr(GBytes) ignored = length ? NULL
                                       : bn_git_run(builder->work->git, NULL, "check-ignore", "-q",
                                                    "--no-index", literal, NULL);

    return ignored ? strlen(path) : length;
}

static void set_entry(Builder *builder, const char *path, mode_t mode, const char *id)
{
    g_string_append_printf(builder->updates, "%o %s\t%s%c", mode, id, path, '\0');
}

/* What the draft has committed stays as its git stored it, be that through a filter. */
static bool put_file(Builder *builder, const char *path, const BnStat *stat, GError **error)
{
    const BnIndexEntry *committed = g_hash_table_lookup(builder->head, path);
    const BnIndexEntry *staged = g_hash_table_lookup(builder->ours.entries, path);
    const BnIndexEntry *clean = bn_index_clean_entry(&builder->ours, path, stat);
    mode_t mode = bn_patch_mode(stat->st.st_mode);
    g_autofree char *id = clean && committed && g_str_equal(clean->id, committed->id)
                              ? g_strdup(clean->id)
                              : store_blob(builder, builder->store, path, mode, error);

    if (builder->ignores_modes && S_ISREG(mode))
        mode = staged && S_ISREG(staged->mode) ? bn_patch_mode(staged->mode) : S_IFREG | 0644;
    if (id)
        set_entry(builder, path, mode, id);
    look_for_hosts_work(builder, path);
    return id != NULL;
}

/* A submodule that `git rm` has taken out is in no list of files. */
static void drop_submodules(Builder *builder)
{
    GHashTableIter each;
    void *path;
    void *entry;

    g_hash_table_iter_init(&each, builder->head);
    while (g_hash_table_iter_next(&each, &path, &entry)) {
        if (((const BnIndexEntry *)entry)->mode == BN_GITLINK_MODE &&
            !bn_type_at(builder->store, path) && !g_hash_table_contains(builder->tracked, path) &&
            !bn_index_skips(&builder->ours, path))
            set_entry(builder, path, 0, builder->no_id);
    }
}

/* Has the tree get what the draft has at `path`. */
static bool update(Builder *builder, const char *path, GError **error)
{
    const char *held = g_hash_table_lookup(builder->held, path);
    BnStat stat;

    if (bn_path_in_repository(path) || g_hash_table_contains(builder->seen, path))
        return true;
    bn_store_probe(builder->store, path, &stat);

    mode_t mode = stat.st.st_mode;
    if (!mode && bn_index_skips(&builder->ours, path))
        return true;

    size_t ignored = mode && !g_hash_table_contains(builder->tracked, path)
                         ? ignored_part(builder, path, mode)
                         : 0;
    char *nested = ignored ? NULL : nested_repository(builder->store, path);
    if (ignored || nested) {
        leave(builder, nested ? nested : g_strndup(path, ignored),
              nested ? "a repository of its own" : "ignored");
        return true;
    }
    g_hash_table_add(builder->seen, g_strdup(path));
    if (held) {
        bn_branch_remark(builder->work->branch->held, path, held);
        return true;
    }
    if (bn_patch_mode(mode))
        return put_file(builder, path, &stat, error);
    set_entry(builder, path, 0, builder->no_id);
    return true;
}

/* A commit can have what the draft's files never had, so it is put to the gate by itself. */
static void judge_committed(const Builder *builder, const char *path, mode_t mode, const char *id)
{
    const BnRules *allow = builder->work->setup->choice.allow;
    g_autofree char *target =
        S_ISLNK(mode)
            ? take_text(bn_git_run(builder->work->git, NULL, "cat-file", "blob", id, NULL))
            : NULL;
    BnOp op = {mode ? BN_OP_MAKE : BN_OP_REMOVE, path,
               .make = {target ? S_IFLNK : S_IFREG, .target = target}};
    g_auto(BnVerdict) why = {0};

    bn_gate_judge(builder->gate, &op, &why);

    g_autofree char *detail = bn_verdict_holds(&why) ? bn_verdict_detail(&why) : NULL;
    if (detail && !bn_rules_match(allow, path, false))
        bn_branch_remark(builder->work->branch->committed, path, detail);
}

/* Adds the paths that commits change which the host does not have. */
static bool find_own_paths(const BnBranchWork *work, GHashTable *paths, GError **error)
{
    g_auto(BnHandle) commits = BN_NO_HANDLE;
    BnGit git = work->git;
    size_t size = 0;

    if (!bn_branch_file(work, NULL, &commits, error))
        return false;
    git.output = commits.fd;
    g_autoptr(GBytes) listed =
        bn_git_run(git, error, "rev-list", work->head, "--not", "--all", NULL);
    git = work->git;
    git.input = commits.fd;
    g_autoptr(GBytes) names = listed ? bn_git_run(git, error, "diff-tree", "--stdin", "--root",
                                                  "-r", "-z", "--no-commit-id", "--name-only", NULL)
                                     : NULL;
    const char *text = names ? g_bytes_get_data(names, &size) : NULL;

    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        g_hash_table_add(paths, g_strdup(text + at));
    return names != NULL;
}

/* Goes through the paths that the draft's commits change. It may have changed one back since. */
static bool review_commits(Builder *builder, const char *empty_tree, GError **error)
{
    const BnBranchWork *work = builder->work;
    g_autoptr(GHashTable) own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!find_own_paths(work, own, error))
        return false;

    g_autofree char *fork =
        *work->base
            ? take_text(bn_git_run(work->git, NULL, "merge-base", work->base, work->head, NULL))
            : NULL;
    g_autoptr(GBytes) raw = bn_git_run(work->git, error, "diff-tree", "-r", "-z", "--no-renames",
                                       fork ? fork : empty_tree, work->head, NULL);
    size_t size = 0;
    const char *text = raw ? g_bytes_get_data(raw, &size) : NULL;

    for (size_t at = 0; at < size;) {
        g_auto(GStrv) fields = g_strsplit(text + at, " ", 5);
        const char *path = text + at + strlen(text + at) + 1;
        mode_t mode = (mode_t)g_ascii_strtoull(fields[1], NULL, 8);
        const char *held = g_hash_table_lookup(builder->held, path);

        at = (size_t)(path - text) + strlen(path) + 1;
        if (held) {
            bn_branch_remark(work->branch->committed, path, held);
            g_hash_table_add(builder->seen, g_strdup(path));
            continue;
        }
        judge_committed(builder, path, mode, fields[3]);
        if (mode)
            look_for_hosts_work(builder, path);
        /* At any other path the draft shows the host's work, as of another branch. */
        if (mode != BN_GITLINK_MODE &&
            (g_hash_table_contains(own, path) || bn_overlay_decides(builder->store, path)) &&
            !update(builder, path, error))
            return false;
    }
    return raw != NULL;
}

static bool add_changes(Builder *builder, GError **error)
{
    const BnBranchWork *work = builder->work;
    g_autoptr(GPtrArray) changes = bn_changes_list(builder->store, error);

    for (guint i = 0; changes && i < changes->len; i++) {
        const BnChange *change = changes->pdata[i];

        if (!bn_patch_mode(change->old.st.st_mode) && !bn_patch_mode(change->new.st.st_mode))
            continue;
        if (change->conflict && g_str_equal(work->head, work->base) &&
            !bn_path_in_repository(change->path))
            bn_branch_remark(work->branch->left, change->path,
                             "the host's own change to it, which a merge may not bring back");
        if (!update(builder, change->path, error))
            return false;
    }
    return changes != NULL;
}

/* Leaves the draft's commit in the scratch index. */
static bool read_head(Builder *builder, const char *empty_tree, GError **error)
{
    const BnBranchWork *work = builder->work;
    g_autoptr(GBytes) read =
        bn_git_run(work->git, error, "read-tree", *work->head ? work->head : empty_tree, NULL);
    g_autofree char *modes =
        take_text(bn_git_run(work->git, NULL, "config", "--bool", "core.fileMode", NULL));
    g_autoptr(GBytes) index = NULL;

    bn_root_read(work->scratch, "index", G_MAXINT, &index);
    builder->head = bn_git_index_entries(index);
    builder->ignores_modes = g_strcmp0(modes, "false") == 0;
    return read != NULL;
}

static char *build(Builder *builder, GError **error)
{
    const BnBranchWork *work = builder->work;
    const char *unmerged = bn_index_unmerged(&builder->ours);
    g_auto(BnHandle) updates = BN_NO_HANDLE;
    BnGit fed = work->git;

    if (unmerged) {
        bn_fail(error,
                "git is in the middle of merging %s in the draft. Finish or abort that first.",
                unmerged);
        return NULL;
    }
    g_autofree char *empty = take_text(bn_git_run(work->git, error, "write-tree", NULL));
    if (!empty || !read_head(builder, empty, error))
        return NULL;
    builder->no_id = g_strnfill(strlen(empty), '0');
    drop_submodules(builder);
    if ((*work->head && !review_commits(builder, empty, error)) || !add_changes(builder, error) ||
        !bn_branch_file(work, builder->updates, &updates, error))
        return NULL;

    fed.input = updates.fd;
    g_autoptr(GBytes) updated = bn_git_run(fed, error, "update-index", "-z", "--index-info", NULL);
    return updated ? take_text(bn_git_run(work->git, error, "write-tree", NULL)) : NULL;
}

static void add_tracked(const char *path, void *tracked)
{
    g_hash_table_add(tracked, g_strdup(path));
}

char *bn_branch_write_tree(const BnBranchWork *work, GError **error)
{
    const BnApplySetup *setup = work->setup;
    g_autoptr(GPtrArray) protected = bn_draft_protected(bn_draft_dir(setup->draft), error);

    if (!protected)
        return NULL;

    BnStore *store = bn_draft_store(setup->draft);
    BnSettings settings = *setup->settings;
    settings.read_only = false;
    g_autoptr(BnStore) host = bn_direct_store_new(setup->workspace->root);
    g_autoptr(BnGate) gate = bn_workspace_gate(
        setup->workspace,
        (BnGateSetup){.store = host, .settings = &settings, .protect = protected});
    g_autoptr(GHashTable) held = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) tracked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(BnIgnores) ignores = bn_ignores_new(store);
    g_autoptr(GString) updates = g_string_new(NULL);
    g_autoptr(GHashTable) mixed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(BnIndex) ours = bn_index_read(work->layer->store, work->git_dir);
    g_auto(BnIndex) theirs = bn_index_read(bn_overlay_baseline(work->layer->store), work->git_dir);
    Builder builder = {work,          store,   gate,    held,         tracked,
                       seen,          ignores, updates, .ours = ours, .theirs = theirs,
                       .mixed = mixed};

    for (guint i = 0; i < work->plan->items->len; i++) {
        const BnItem *item = work->plan->items->pdata[i];
        g_autofree char *path = bn_item_shown_path(item);

        if (item->fate == BN_FATE_HELD && (*item->layer->name || bn_path_in_repository(path)))
            bn_branch_remark(work->branch->held, path, item->detail);
        else if (item->fate == BN_FATE_HELD)
            g_hash_table_insert(held, item->path, item->detail);
    }
    bn_git_each_tracked(work->layer->store, work->git_dir, add_tracked, tracked);

    char *tree = build(&builder, error);
    g_free(builder.no_id);
    g_clear_pointer(&builder.head, g_hash_table_unref);
    return tree;
}

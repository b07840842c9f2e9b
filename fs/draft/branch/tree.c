/* The tree of a branch's last commit, and what the user has to know of its paths. */
#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/apply/planner.h"
#include "fs/draft/branch/blobs.h"
#include "fs/draft/branch/files.h"
#include "fs/draft/branch/indexes.h"
#include "fs/draft/protected.h"
#include "fs/draft/review/patch.h"
#include "fs/repo/history/heads.h"
#include "fs/repo/outside.h"
#include "fs/repo/tracked.h"

typedef struct {
    const BnBranchWork *work;
    BnStore *store;
    BnGate *gate;         /* the host's */
    GHashTable *held;     /* the detail of each path that `apply` would hold */
    GHashTable *tracked;  /* by the draft's index */
    GHashTable *seen;     /* paths, and directories that were remarked on */
    GHashTable *changed;  /* the paths that the draft has changed */
    GPtrArray *concealed; /* BnRules */
    BnBranchFiles files;
    BnBlobs blobs;
    GString *updates; /* for `git update-index` */
    char *no_id;
    BnIndex ours;       /* the draft's index */
    BnIndex theirs;     /* that of its snapshot, or the host's */
    GHashTable *head;   /* BnIndexEntry by path, of the draft's commit */
    GHashTable *base;   /* the same, of its snapshot's or the host's */
    GHashTable *mixed;  /* the paths that were named for work of the host's */
    bool ignores_modes; /* core.fileMode is off */
} Builder;

static char *take_text(GBytes *output)
{
    char *text =
        output ? g_strndup(g_bytes_get_data(output, NULL), g_bytes_get_size(output)) : NULL;

    g_bytes_unref(output);
    return text;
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

static void remark_mixed(const Builder *builder, const char *path, const char *detail)
{
    if (g_hash_table_add(builder->mixed, g_strdup(path)))
        bn_branch_remark(builder->work->branch->mixed, path, detail);
}

/* Remarks on a file that the branch has, if the draft got it with uncommitted changes. */
static void look_for_hosts_work(const Builder *builder, const char *path)
{
    BnStore *baseline = bn_overlay_baseline(builder->store);
    const BnIndexEntry *entry = g_hash_table_lookup(builder->theirs.entries, path);
    BnStat stat;

    if (g_hash_table_contains(builder->mixed, path) || bn_store_probe(baseline, path, &stat) < 0 ||
        !S_ISREG(stat.st.st_mode) || bn_index_clean_entry(&builder->theirs, path, &stat))
        return;

    g_autofree char *id =
        entry ? bn_blobs_id(&builder->blobs,
                            (BnBlobSource){baseline, path, S_IFREG, .known = entry->id}, NULL)
              : NULL;
    if (!entry || g_strcmp0(id, entry->id) != 0)
        remark_mixed(builder, path,
                     entry ? "it has uncommitted changes there" : "it is untracked there");
}

static bool have_same(GHashTable *entries, GHashTable *others, const char *path)
{
    const BnIndexEntry *one = g_hash_table_lookup(entries, path);
    const BnIndexEntry *other = g_hash_table_lookup(others, path);

    return one && other ? one->mode == other->mode && g_str_equal(one->id, other->id)
                        : one == other;
}

/* Then what is uncommitted there is the host's, and would clash with the host's next commit. */
static bool is_untouched(const Builder *builder, const char *path)
{
    return !g_hash_table_contains(builder->changed, path) &&
           have_same(builder->head, builder->base, path) &&
           have_same(builder->ours.entries, builder->theirs.entries, path);
}

/* A mode of 0 takes the path out. */
static void set_entry(Builder *builder, const char *path, mode_t mode, const char *id)
{
    const BnIndexEntry *committed = g_hash_table_lookup(builder->head, path);

    if (committed ? committed->mode == mode && g_str_equal(committed->id, id) : !mode)
        return;
    if (is_untouched(builder, path)) {
        leave(builder, g_strdup(path), "uncommitted work of the host's");
        return;
    }
    g_string_append_printf(builder->updates, "%o %s\t%s%c", mode, id, path, '\0');
    if (mode)
        look_for_hosts_work(builder, path);
    if (mode != BN_GITLINK_MODE && !bn_overlay_decides(builder->store, path) &&
        (mode || !bn_type_at(builder->store, path)))
        remark_mixed(builder, path, "the last commit takes it as the host has it");
}

/* What the draft has committed stays as its git stored it, be that through a filter. */
static bool put_file(Builder *builder, const char *path, const BnStat *stat, GError **error)
{
    const BnIndexEntry *committed = g_hash_table_lookup(builder->head, path);
    const BnIndexEntry *staged = g_hash_table_lookup(builder->ours.entries, path);
    const BnIndexEntry *clean = bn_index_clean_entry(&builder->ours, path, stat);
    mode_t mode = bn_patch_mode(stat->st.st_mode);
    BnBlobSource source = {builder->store, path, mode, committed ? committed->id : NULL,
                           !is_untouched(builder, path)};

    if (!source.keep && !committed) {
        set_entry(builder, path, mode, builder->no_id);
        return true;
    }
    g_autofree char *id = clean && g_strcmp0(clean->id, source.known) == 0
                              ? g_strdup(clean->id)
                              : bn_blobs_id(&builder->blobs, source, error);

    if (builder->ignores_modes && S_ISREG(mode))
        mode = staged && S_ISREG(staged->mode) ? bn_patch_mode(staged->mode) : S_IFREG | 0644;
    if (id)
        set_entry(builder, path, mode, id);
    return id != NULL;
}

/* Whether the draft's git was not shown `path`. */
static bool is_concealed(const Builder *builder, const char *path)
{
    const BnSettings *settings = builder->work->setup->settings;
    bool found =
        bn_rules_match(settings->hide, path, false) || bn_rules_match(settings->deny, path, false);

    for (guint i = 0; !found && i < builder->concealed->len; i++)
        found = bn_rules_match(builder->concealed->pdata[i], path, false);
    return found;
}

static bool is_submodule(const Builder *builder, const char *dir)
{
    const BnIndexEntry *committed = g_hash_table_lookup(builder->head, dir);

    return committed && committed->mode == BN_GITLINK_MODE;
}

/* The branch takes a submodule's commit from the index, as the host may lack one that is newer. */
static void check_submodule(Builder *builder, const char *dir, const char *id)
{
    g_autofree char *git_dir = bn_path_join(dir, ".git");
    g_autoptr(GBytes) file = NULL;

    if (bn_store_read(builder->store, git_dir, PATH_MAX, &file) == 0) {
        g_autofree char *text = take_text(g_bytes_ref(file));
        g_autofree char *from = bn_path_join("/", dir);

        if (!text || !g_str_has_prefix(text, BN_GITFILE_PREFIX))
            return;
        g_autofree char *whole =
            g_canonicalize_filename(g_strchomp(text + strlen(BN_GITFILE_PREFIX)), from);
        g_free(git_dir);
        git_dir = g_strdup(whole + 1);
    }
    g_autoptr(GHashTable) refs = bn_git_read_refs(builder->store, git_dir);
    const char *head = refs ? bn_git_resolve(refs, "HEAD") : "";
    if (*head && !g_str_equal(head, id))
        leave(builder, g_strdup(dir), "a submodule, whose move to another commit is not staged");
}

/* Has the tree get what the draft has at `path`. */
static bool update(Builder *builder, const char *path, GError **error)
{
    const char *held = g_hash_table_lookup(builder->held, path);
    const BnIndexEntry *staged = g_hash_table_lookup(builder->ours.entries, path);
    bool changed = g_hash_table_contains(builder->changed, path);
    size_t ignored = GPOINTER_TO_SIZE(g_hash_table_lookup(builder->files.ignored, path));
    BnStat stat;

    if (bn_path_in_repository(path) || g_hash_table_contains(builder->seen, path) ||
        (!changed && is_concealed(builder, path)))
        return true;
    int result = bn_store_probe(builder->store, path, &stat);
    if (result < 0)
        return result == -EACCES ||
               bn_fail_errno(error, result, "cannot read %s in the draft", path);

    mode_t mode = stat.st.st_mode;
    bool skipped = (!mode || !changed) && bn_index_skips(&builder->ours, path);
    if (skipped || (staged && staged->mode == BN_GITLINK_MODE && S_ISDIR(mode))) {
        if (staged)
            set_entry(builder, path, staged->mode, staged->id);
        if (!skipped)
            check_submodule(builder, path, staged->id);
        return true;
    }

    g_autofree char *nested = ignored || g_hash_table_contains(builder->tracked, path)
                                  ? NULL
                                  : nested_repository(builder->store, path);
    if (ignored || nested) {
        if (changed && (mode || nested))
            leave(builder, nested ? g_strdup(nested) : g_strndup(path, ignored),
                  nested ? "a repository of its own" : "ignored");
        if (!held)
            set_entry(builder, path, 0, builder->no_id);
    } else if (held && (mode || !is_submodule(builder, path))) {
        bn_branch_remark(builder->work->branch->held, path, held);
    } else if (!changed && bn_overlay_is_seeded(builder->store, path)) {
        leave(builder, g_strdup(path), "seeded");
    } else if (bn_patch_mode(mode)) {
        return put_file(builder, path, &stat, error);
    } else if (!S_ISDIR(mode) || !is_submodule(builder, path)) {
        set_entry(builder, path, 0, builder->no_id);
    }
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

/* Remarks on the paths that the draft's commits change. */
static bool review_commits(Builder *builder, const char *empty_tree, GError **error)
{
    const BnBranchWork *work = builder->work;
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
    }
    return raw != NULL;
}

static bool note_changes(Builder *builder, GError **error)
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
        g_hash_table_add(builder->changed, g_strdup(change->path));
    }
    return changes != NULL;
}

/* Leaves it in the scratch index too. NULL if git cannot read it. */
static GHashTable *read_tree(const BnBranchWork *work, const char *id, GError **error)
{
    g_autoptr(GBytes) read = bn_git_run(work->git, error, "read-tree", id, NULL);
    g_autoptr(GBytes) index = NULL;
    int result = read ? bn_root_read(work->scratch, "index", G_MAXINT, &index) : 0;

    if (result < 0)
        bn_fail_errno(error, result, "cannot read %s/index", bn_root_path(work->scratch));
    return index ? bn_git_index_entries(index) : NULL;
}

/* Leaves the draft's commit in the scratch index. The host may have pruned the base. */
static bool read_commits(Builder *builder, const char *empty_tree, GError **error)
{
    const BnBranchWork *work = builder->work;
    GHashTable *base = *work->base ? read_tree(work, work->base, NULL) : NULL;
    g_autofree char *modes =
        take_text(bn_git_run(work->git, NULL, "config", "--bool", "core.fileMode", NULL));

    builder->base = base ? base : bn_git_index_entries(NULL);
    builder->head = read_tree(work, *work->head ? work->head : empty_tree, error);
    builder->ignores_modes = g_strcmp0(modes, "false") == 0;
    return builder->head != NULL;
}

/* A sparse index has directories too. */
static void add_key(void *path, G_GNUC_UNUSED void *value, void *set)
{
    if (!g_str_has_suffix(path, "/"))
        g_hash_table_add(set, g_strdup(path));
}

static bool add_all(Builder *builder, const char *empty_tree, GError **error)
{
    const BnBranchWork *work = builder->work;
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    g_hash_table_foreach(builder->head, add_key, known);
    g_hash_table_foreach(builder->tracked, add_key, known);
    g_hash_table_foreach(builder->changed, add_key, known);
    g_auto(BnBranchFiles) files = bn_branch_files(work, known, builder->tracked, error);
    builder->files = files;
    if (!files.paths || !bn_blobs_init(&builder->blobs, work, files.paths, empty_tree, error) ||
        (*work->head && !review_commits(builder, empty_tree, error)))
        return false;
    for (guint i = 0; i < files.paths->len; i++)
        if (!update(builder, files.paths->pdata[i], error))
            return false;
    return bn_blobs_flush(&builder->blobs, error);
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
    if (!empty || !read_commits(builder, empty, error))
        return NULL;
    builder->no_id = g_strnfill(strlen(empty), '0');
    if (!note_changes(builder, error) || !add_all(builder, empty, error) ||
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
    g_autoptr(GPtrArray) concealed =
        protected ? bn_draft_concealed(bn_draft_dir(setup->draft), error) : NULL;

    if (!concealed)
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
    g_autoptr(GHashTable) changed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) updates = g_string_new(NULL);
    g_autoptr(GHashTable) mixed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(BnIndex) ours = bn_index_read(work->layer->store, work->git_dir);
    g_auto(BnIndex) theirs = bn_index_read(bn_overlay_baseline(work->layer->store), work->git_dir);
    Builder builder = {work,
                       store,
                       gate,
                       held,
                       tracked,
                       seen,
                       changed,
                       concealed,
                       .updates = updates,
                       .ours = ours,
                       .theirs = theirs,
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
    bn_blobs_clear(&builder.blobs);
    g_free(builder.no_id);
    g_clear_pointer(&builder.head, g_hash_table_unref);
    g_clear_pointer(&builder.base, g_hash_table_unref);
    return tree;
}

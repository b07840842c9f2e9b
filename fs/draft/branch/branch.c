#include "fs/draft/branch/branch.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/apply/repos.h"
#include "fs/draft/branch/work.h"
#include "fs/repo/history/heads.h"
#include "fs/repo/outside.h"

static void remark_clear(void *data)
{
    BnBranchRemark *remark = data;

    g_free(remark->path);
    g_free(remark->detail);
}

static GArray *remarks_new(void)
{
    GArray *remarks = g_array_new(FALSE, FALSE, sizeof(BnBranchRemark));

    g_array_set_clear_func(remarks, remark_clear);
    return remarks;
}

void bn_branch_free(BnBranch *branch)
{
    g_free(branch->tip);
    g_array_unref(branch->committed);
    g_array_unref(branch->held);
    g_array_unref(branch->left);
    g_array_unref(branch->mixed);
    g_free(branch);
}

/* `git_dir` is absolute, or NULL. */
static bool find_layer(BnBranchWork *work, const char *git_dir, GError **error)
{
    if (!git_dir)
        return bn_fail(error, "%s is not the top of a git checkout, so it can get no branch",
                       work->setup->workspace->path);
    work->layer = bn_draft_layer_of(work->setup->draft, git_dir, &work->git_dir);
    return work->layer ||
           bn_fail(error,
                   "the repository %s lies outside the workspace, and the draft %s has not been "
                   "run with --repo, so it is not known which commit it builds on",
                   git_dir, bn_draft_name(work->setup->draft));
}

/* git allows no ref beneath another. */
static gboolean is_in_the_way(void *name, void *value, void *ref)
{
    return *(char *)value && (bn_path_below(name, ref) || bn_path_below(ref, name));
}

static bool check_ref(const BnBranchWork *work, const char *ref, GError **error)
{
    const char *name = bn_path_below("refs/heads", ref);
    g_autoptr(BnStore) host = bn_direct_store_new(work->layer->host);
    g_autoptr(GHashTable) refs = bn_git_read_refs(host, work->git_dir);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) fit = bn_git_run(work->git, &cause, "check-ref-format", ref, NULL);
    g_autoptr(GBytes) works = fit ? NULL : bn_git_run(work->git, error, "version", NULL);

    if (!fit && !works)
        return false;
    if (!fit || *name == '-' || g_str_equal(name, "HEAD"))
        return bn_fail_usage(error, "\"%s\" cannot name a git branch", ref + strlen("refs/heads/"));
    if (refs && g_hash_table_find(refs, is_in_the_way, (char *)ref))
        return bn_fail(
            error, "there is a branch %s already, or one above or beneath it. Give another name.",
            name);
    return true;
}

static bool check_plan(const BnPlan *plan, GError **error)
{
    for (guint i = 0; i < plan->items->len; i++) {
        const BnItem *item = plan->items->pdata[i];

        if (item->fate == BN_FATE_CONFLICT && g_str_equal(item->reason, "markers"))
            return bn_fail(error,
                           "%s has conflict markers. Edit those lines in the draft, and take the "
                           "markers out.",
                           item->path);
    }
    return true;
}

static void remark_on_refs(const BnBranchWork *work)
{
    g_autoptr(GPtrArray) repos = bn_plan_repositories(work->plan);

    for (guint i = 0; i < repos->len; i++) {
        const BnRepoChange *repo = repos->pdata[i];
        bool is_ours = repo->layer == work->layer && g_str_equal(repo->git_dir, work->common_dir);

        for (guint j = 0; is_ours && j < repo->refs->len; j++) {
            const BnRefChange *ref = repo->refs->pdata[j];

            if (*ref->new && ref->item->role == BN_GIT_REF && !bn_git_symbolic_target(ref->new) &&
                !g_str_has_prefix(ref->name, "refs/jj/") &&
                (!g_str_equal(ref->new, work->head) ||
                 !g_str_has_prefix(ref->name, "refs/heads/")) &&
                !g_str_equal(ref->name, "HEAD"))
                bn_branch_remark(work->branch->left, ref->name, "another ref of the draft's");
        }
    }
}

/* Sets the branch's tip, with a commit for uncommitted work if there is any. */
static bool make_tip(const BnBranchWork *work, GError **error)
{
    const char *name = bn_draft_name(work->setup->draft);
    g_autofree char *tree = bn_branch_write_tree(work, error);
    g_autofree char *committed = g_strconcat(work->head, "^{tree}", NULL);
    g_autofree char *subject = g_strdup_printf("Uncommitted work of the draft %s", name);
    g_autoptr(GBytes) old =
        !tree         ? NULL
        : *work->head ? bn_git_run(work->git, error, "rev-parse", "--verify", committed, NULL)
                      : bn_git_run(work->git, error, "mktree", NULL);

    if (!old)
        return false;
    work->branch->uncommitted = !g_str_equal(tree, g_bytes_get_data(old, NULL));
    if (!work->branch->uncommitted) {
        work->branch->tip = g_strdup(work->head);
        return *work->head ||
               bn_fail(error, "the draft %s has no commit, and no file for one", name);
    }
    g_autoptr(GBytes) commit = bn_git_run(work->git, error, "commit-tree", "-m", subject, tree,
                                          *work->head ? "-p" : NULL, work->head, NULL);
    work->branch->tip = commit ? g_strdup(g_bytes_get_data(commit, NULL)) : NULL;
    return commit != NULL;
}

static bool make_branch(BnBranchWork *work, const char *ref, GError **error)
{
    BnStore *store = work->layer->store;
    g_autoptr(GHashTable) ours = bn_git_read_refs(store, work->git_dir);
    g_autoptr(GHashTable) base = bn_git_read_refs(bn_overlay_baseline(store), work->git_dir);
    g_autofree char *reason =
        g_strdup_printf("beneath: the draft %s", bn_draft_name(work->setup->draft));
    BnObjectId id;

    work->head = ours ? bn_git_resolve(ours, "HEAD") : "?";
    work->base = base ? bn_git_resolve(base, "HEAD") : "";
    if (*work->head && !bn_object_id_parse(work->head, &id))
        return bn_fail(error, "HEAD cannot be read in the draft %s",
                       bn_draft_name(work->setup->draft));
    if (!bn_object_id_parse(work->base, &id))
        work->base = "";
    remark_on_refs(work);
    if ((*work->head && !bn_branch_import(work, error)) || !make_tip(work, error))
        return false;

    const char *tip = work->branch->tip;
    g_autoptr(GBytes) count =
        bn_git_run(work->git, error, "rev-list", "--count", tip, "--not", "--all", NULL);
    if (!count)
        return false;
    work->branch->commits = (unsigned)g_ascii_strtoull(g_bytes_get_data(count, NULL), NULL, 10);
    if (work->setup->dry_run)
        return true;

    g_autoptr(GBytes) made =
        bn_git_run(work->git, error, "update-ref", "-m", reason, ref, tip, "", NULL);
    return made != NULL;
}

static bool work_in_scratch(BnBranchWork *work, const char *ref, GError **error)
{
    g_auto(BnHandle) lock = BN_NO_HANDLE;
    g_autoptr(BnRoot) scratch = NULL;
    int result = bn_draft_scratch(work->setup->draft, &scratch, &lock);

    if (result < 0)
        return bn_fail_errno(error, result, "cannot write to %s",
                             bn_root_path(bn_draft_siblings(work->setup->draft)));
    work->scratch = scratch;

    g_autofree char *index = bn_path_join(bn_root_path(scratch), "index");
    g_autofree char *objects = work->setup->dry_run ? bn_branch_objects(work, "dry", error) : NULL;
    work->git.index = index;
    work->git.objects = objects;
    return (objects || !work->setup->dry_run) && make_branch(work, ref, error);
}

BnBranch *bn_draft_make_branch(const BnApplySetup *setup, const char *name, GError **error)
{
    g_autofree char *git_dir = bn_outside_git_dir(setup->workspace->path);
    g_autofree char *ref = g_strconcat("refs/heads/", name, NULL);
    g_autoptr(BnBranch) branch = g_new(BnBranch, 1);
    BnBranchWork work = {setup, .git = {setup->workspace->path, .input = -1, .output = -1},
                         .branch = branch};

    *branch = (BnBranch){.committed = remarks_new(),
                         .held = remarks_new(),
                         .left = remarks_new(),
                         .mixed = remarks_new()};
    if (!find_layer(&work, git_dir, error) || !check_ref(&work, ref, error))
        return NULL;

    g_autoptr(BnPlan) plan =
        bn_plan_new(setup->workspace, setup->settings, setup->draft, &setup->choice, error);
    if (!plan || !check_plan(plan, error))
        return NULL;
    bn_draft_stand_on_host(setup->draft, false);

    g_autofree char *common_dir =
        bn_git_common_dir(bn_overlay_baseline(work.layer->store), work.git_dir);
    work.plan = plan;
    work.common_dir = common_dir;
    bool done = work_in_scratch(&work, ref, error);
    bn_drafts_sweep(setup->workspace);
    return done ? g_steal_pointer(&branch) : NULL;
}

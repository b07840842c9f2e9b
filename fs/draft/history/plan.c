#include "fs/draft/history/plan.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/changes.h"
#include "fs/draft/history/notes.h"
#include "fs/draft/history/past-store.h"
#include "fs/draft/history/pruned.h"
#include "fs/gate/setup.h"
#include "fs/repo/history/commits.h"
#include "fs/repo/refs.h"

#define USUAL_DIR (S_IFDIR | 0755)

typedef struct {
    BnRewindPlan *plan;
    BnPast *past;
    BnStore *then; /* the past, as a store */
    GTree *steps;  /* BnRewindStep, by path */
    GHashTable *roles[2];
    /* The first BnPastPath that is each file then, and now. */
    GHashTable *files_then;
    GHashTable *files_now;
    BnGate *gate;
    BnGate *lenient; /* which does not protect repositories */
    bool in_use;
} Planner;

static void step_free(void *data)
{
    g_free(((BnRewindStep *)data)->detail);
    g_free(data);
}

static void stick(BnRewindStep *step, const char *reason, const char *detail)
{
    if (step->reason)
        return;
    step->reason = reason;
    step->detail = g_strdup(detail);
}

/* As with `apply`, a repository is left alone unless a path names it. */
bool bn_rewind_covers(const BnRewindPlan *plan, const char *path)
{
    for (const char *const *given = plan->paths; given && *given; given++) {
        const char *rest = bn_path_below(*given, path);
        if (rest && (!bn_path_in_repository(path) || bn_path_in_repository(*given)))
            return true;
    }
    return !plan->paths || bn_is_temporary(path);
}

/* In a repository of either time. *git_dir is NULL outside one. */
static BnGitRole role_of(const Planner *planner, const char *path, char **git_dir)
{
    const char *name = NULL;
    BnGitRole role = bn_git_role_among(planner->roles[0], planner->past->present, path, &name);

    if (role == BN_GIT_OUTSIDE)
        role = bn_git_role_among(planner->roles[1], planner->then, path, &name);
    *git_dir = role == BN_GIT_OUTSIDE ? NULL : bn_git_dir(path, name);
    return role;
}

/* The repository that a step's path is or lies in, or NULL. */
static char *repository_of(const Planner *planner, const BnRewindStep *step)
{
    bool is_dir = S_ISDIR(step->entry->now.mode) || S_ISDIR(step->wanted.state.mode);
    g_autofree char *inside = bn_path_join(step->path, is_dir ? "HEAD" : "");
    char *git_dir = NULL;

    role_of(planner, inside, &git_dir);
    return git_dir;
}

static BnRewindStep *add_step(const Planner *planner, const BnPastPath *entry)
{
    BnRewindStep *step = g_new(BnRewindStep, 1);
    g_autofree char *git_dir = NULL;

    *step = (BnRewindStep){entry->path, entry, entry->then.is,
                           .role = role_of(planner, entry->path, &git_dir)};
    g_tree_insert(planner->steps, (char *)step->path, step);
    return step;
}

/* Whether `path` lies in a repository that did not exist then, and that goes as a whole. */
static bool goes_with_repository(const Planner *planner, const char *path)
{
    g_autofree char *git_dir = NULL;

    role_of(planner, path, &git_dir);
    if (!git_dir && !bn_path_in_repository(path))
        return false;
    const char *top = git_dir ? git_dir : path;
    return bn_rewind_covers(planner->plan, top) && !bn_type_at(planner->then, top);
}

static bool is_in_place(const Planner *planner, const BnPastPath *entry)
{
    const BnRewindStep *step = g_tree_lookup(planner->steps, entry->path);

    return !step || step->mode_only;
}

/* The first entry that has been the file `state`; that is `entry` if there was none. */
static const BnPastPath *first_name(GHashTable *files, const BnState *state,
                                    const BnPastPath *entry)
{
    if (!state->ino || S_ISDIR(state->mode))
        return entry;
    g_autofree char *key =
        g_strdup_printf("%ju %ju %ju %ju", (uintmax_t)state->ino, (uintmax_t)state->birth,
                        (uintmax_t)state->size, (uintmax_t)state->mtime);
    const BnPastPath *first = g_hash_table_lookup(files, key);

    if (!first)
        g_hash_table_insert(files, g_steal_pointer(&key), (void *)entry);
    return first ? first : entry;
}

/* Whoever held it is gone, so git would stop at it for good. */
static bool was_lock(const Planner *planner, const BnPastPath *entry)
{
    g_autofree char *git_dir = NULL;

    return S_ISREG(entry->then.is.state.mode) && g_str_has_suffix(entry->path, ".lock") &&
           role_of(planner, entry->path, &git_dir) == BN_GIT_PRIVATE &&
           g_str_equal(entry->then.origin, entry->path);
}

static void consider(const Planner *planner, const BnPastPath *entry)
{
    const BnRewindPlan *plan = planner->plan;
    const BnVersion now = {entry->now, planner->past->present, .at = entry->path};
    const BnVersion *then = &entry->then.is;
    bool spares_host = !plan->timeline->of_draft;

    /* The host's files go back with a renamed directory, so neither name goes without the other. */
    if (!entry->set || (bn_is_temporary(entry->path) && !entry->now.mode) ||
        was_lock(planner, entry) ||
        !(bn_rewind_covers(plan, entry->path) ||
          (spares_host && bn_rewind_covers(plan, entry->then.origin))))
        return;
    const BnPastPath *twin = first_name(planner->files_then, &then->state, entry);
    bool relinks = twin != first_name(planner->files_now, &entry->now, entry) ||
                   (twin != entry && !is_in_place(planner, twin));
    bool same = !relinks && bn_contents_equal(planner->past->contents, &now, then);
    if (same && entry->now.mode == then->state.mode && !entry->then.conflict)
        return;

    BnRewindStep *step = add_step(planner, entry);
    step->mode_only = same;
    step->twin = twin == entry ? NULL : twin->path;
    if (entry->then.conflict)
        stick(step, "conflict", entry->then.conflict);
    else if (!same && !bn_contents_has(planner->past->contents, then))
        stick(step, "lost", "the history does not have its old content");
    /* The host's commits may have come to need an object, whoever wrote it. */
    if (spares_host && step->role == BN_GIT_OBJECT && !then->state.mode &&
        !goes_with_repository(planner, entry->path)) {
        g_tree_remove(planner->steps, step->path);
        step_free(step);
    }
}

static bool goes(const BnRewindStep *step)
{
    return step && !step->reason;
}

static uint64_t mode_afterwards(const Planner *planner, const char *path)
{
    const BnRewindStep *step = g_tree_lookup(planner->steps, path);

    return goes(step) ? step->wanted.state.mode : bn_past_get(planner->past, path)->now.mode;
}

/* Returns whether the directory will be there. */
static bool provide_dir(const Planner *planner, const char *dir)
{
    const BnPastPath *entry = bn_past_get(planner->past, dir);
    BnRewindStep *step = g_tree_lookup(planner->steps, dir);
    g_autofree char *parent = bn_path_parent(dir);

    if (*dir && !provide_dir(planner, parent))
        return false;
    if (S_ISDIR(mode_afterwards(planner, dir)) || (entry->unseen && !step))
        return true;
    if (step ? step->reason || step->wanted.state.mode : entry->now.mode != 0)
        return false;
    step = step ? step : add_step(planner, entry);
    if (!S_ISDIR(step->wanted.state.mode))
        step->wanted.state = S_ISDIR(entry->now.mode)
                                 ? entry->now
                                 : (BnState){USUAL_DIR, .uid = geteuid(), .gid = getegid()};
    step->mode_only = S_ISDIR(entry->now.mode);
    return true;
}

static void check_parent(const Planner *planner, BnRewindStep *step)
{
    g_autofree char *parent = bn_path_parent(step->path);

    if (*step->path && step->wanted.state.mode && !step->mode_only && !provide_dir(planner, parent))
        stick(step, "conflict", "something else now stands in the place of its directory");
}

/* A directory goes only if all in it does. */
static void check_children(const Planner *planner, BnRewindStep *step)
{
    BnStore *present = planner->past->present;
    g_autoptr(GPtrArray) entries = NULL;

    if (!S_ISDIR(step->entry->now.mode) || S_ISDIR(step->wanted.state.mode) ||
        present->ops->list(present, step->path, &entries) < 0)
        return;
    for (guint i = 0; i < entries->len; i++) {
        g_autofree char *path = bn_path_join(step->path, ((BnEntry *)entries->pdata[i])->name);

        if (!mode_afterwards(planner, path))
            continue;
        g_autofree char *git_dir = repository_of(planner, step);
        if (git_dir && goes_with_repository(planner, path)) {
            stick(step, "conflict",
                  "the host has used this new repository, and could lose commits");
        } else if (step->wanted.state.mode) {
            stick(step, "conflict", "it is now a directory, with files that stay");
        } else {
            step->wanted.state = step->entry->now;
            step->mode_only = true;
        }
        return;
    }
}

static int ask_gate(const Planner *planner, const BnRewindStep *step, BnVerdict *why)
{
    mode_t old = (mode_t)step->entry->now.mode;
    mode_t new = (mode_t)step->wanted.state.mode;
    BnGate *gate =
        !new && (bn_is_temporary(step->path) || goes_with_repository(planner, step->path))
            ? planner->lenient
            : planner->gate;
    int result = 0;

    if (step->mode_only) {
        BnTarget target = {.paths = (char *[]){(char *)step->path, NULL},
                           .stat.st = {.st_mode = old, .st_nlink = 1}};
        return bn_gate_judge(gate,
                             &(BnOp){BN_OP_ALTER, .target = &target,
                                     .alter = {BN_ALTER_MODE, .mode = new &ALLPERMS}},
                             why);
    }
    if (old && (old ^ new) & S_IFMT)
        result = bn_gate_judge(gate, &(BnOp){BN_OP_REMOVE, step->path, .make.mode = old}, why);
    if (result < 0 || !new)
        return result;
    return bn_gate_judge(gate,
                         &(BnOp){S_ISDIR(new) ? BN_OP_MAKE : BN_OP_PUT, step->path,
                                 .make = {new, .target = step->wanted.state.target},
                                 .coming = planner->then},
                         why);
}

static void check_gate(const Planner *planner, BnRewindStep *step)
{
    g_auto(BnVerdict) why = {0};

    /* A run would tell of what the host may run, and `apply` holds it in a draft. */
    if (ask_gate(planner, step, &why) == 0 &&
        (why.reason != BN_REASON_NEW_REPOSITORY || planner->plan->timeline->of_draft))
        return;
    g_autofree char *detail = g_strdup_printf("refused (%s%s%s)", bn_reason_word(why.reason),
                                              why.detail ? ": " : "", why.detail ? why.detail : "");
    stick(step, "refused", detail);
}

static bool restores_objects(const Planner *planner, const char *git_dir)
{
    for (GTreeNode *at = g_tree_lower_bound(planner->steps, git_dir);
         at && g_str_has_prefix(g_tree_node_key(at), git_dir); at = g_tree_node_next(at)) {
        const BnRewindStep *step = g_tree_node_value(at);
        if (step->role == BN_GIT_OBJECT && S_ISREG(step->wanted.state.mode))
            return true;
    }
    return false;
}

/* A ref's file may be as the view left it, and yet the host's `git gc` have changed its meaning. */
static void check_ref(const Planner *planner, BnRewindStep *step)
{
    BnStore *present = planner->past->present;
    g_autofree char *git_dir = NULL;
    g_autofree char *packed = NULL;
    g_autofree char *wanted = NULL;

    if (step->entry->now.mode || step->mode_only ||
        role_of(planner, step->path, &git_dir) != BN_GIT_REF ||
        bn_git_loose_ref(planner->then, step->path, &wanted) < 0 ||
        bn_git_read_packed(present, git_dir, &packed) < 0)
        return;
    g_autofree char *value = bn_git_packed_ref(packed, bn_path_below(git_dir, step->path));
    g_autofree char *packed_path = bn_path_join(git_dir, "packed-refs");
    g_autoptr(BnHistory) history = bn_history_new(bn_objects_new(present, git_dir));

    /* A packed value that is older than the file was hidden by it then too. */
    if (*value && !g_str_equal(wanted, value) && !g_tree_lookup(planner->steps, packed_path) &&
        bn_past_get(planner->past, packed_path)->now.mtime >= step->wanted.state.mtime &&
        !bn_history_reaches(history, wanted, value))
        stick(step, "conflict", "the host has a packed ref of that name, and could lose commits");
}

static void check_objects(const Planner *planner, BnRewindStep *step)
{
    g_autofree char *git_dir = NULL;
    BnGitRole role = role_of(planner, step->path, &git_dir);

    if ((role == BN_GIT_REF || role == BN_GIT_PACKED_REFS || role == BN_GIT_INDEX) &&
        !step->mode_only && S_ISREG(step->wanted.state.mode) &&
        !restores_objects(planner, git_dir) &&
        bn_names_pruned(planner->past->present, planner->then, git_dir, step->path, role))
        stick(step, "lost", "git has since pruned an object that it names");
}

/* Through a mount, a draft cannot be given its old notes. */
static void check_notes(const Planner *planner, const GPtrArray *steps)
{
    g_autoptr(GHashTable) notes =
        bn_past_old_notes(planner->past, planner->plan->checkpoint, planner->past->present);

    for (guint i = 0; i < steps->len; i++)
        if (g_hash_table_contains(notes, ((BnRewindStep *)steps->pdata[i])->path))
            stick(
                steps->pdata[i], "conflict",
                "the host has changed it since; end the draft's runs and mounts, and rewind again");
}

/* A repository goes back whole or not at all, and a file that cannot move keeps its present name.
 */
static void spread_sticking(const Planner *planner, const GPtrArray *steps)
{
    g_autoptr(GHashTable) stuck = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < steps->len; i++) {
            BnRewindStep *step = steps->pdata[i];
            BnRewindStep *origin = g_tree_lookup(planner->steps, step->entry->then.origin);
            g_autofree char *git_dir = repository_of(planner, step);

            if (git_dir && step->reason)
                g_hash_table_add(stuck, g_steal_pointer(&git_dir));
            else if (git_dir && g_hash_table_contains(stuck, git_dir))
                stick(step, "with", "its repository stays as it is");
            if (step->reason && origin)
                stick(origin, "with", "it cannot get its old name back");
        }
    }
}

static GPtrArray *values_of(GTree *tree)
{
    GPtrArray *values = g_ptr_array_new();

    for (GTreeNode *at = g_tree_node_first(tree); at; at = g_tree_node_next(at))
        g_ptr_array_add(values, g_tree_node_value(at));
    return values;
}

static void make_steps(const Planner *planner)
{
    g_autoptr(GPtrArray) entries = values_of(planner->past->paths);

    for (guint i = 0; i < entries->len; i++) {
        const BnPastPath *entry = entries->pdata[i];

        if (!entry->set) {
            first_name(planner->files_then, &entry->now, entry);
            first_name(planner->files_now, &entry->now, entry);
        }
    }
    for (guint i = 0; i < entries->len; i++)
        consider(planner, entries->pdata[i]);

    g_autoptr(GPtrArray) steps = values_of(planner->steps);
    for (guint i = 0; i < steps->len; i++) {
        if (goes(steps->pdata[i]))
            check_gate(planner, steps->pdata[i]);
        if (goes(steps->pdata[i]) && !planner->plan->timeline->of_draft)
            check_ref(planner, steps->pdata[i]);
        if (goes(steps->pdata[i]) && !planner->plan->timeline->of_draft)
            check_objects(planner, steps->pdata[i]);
    }
    if (planner->in_use)
        check_notes(planner, steps);
    spread_sticking(planner, steps);
    for (guint i = steps->len; i-- > 0;)
        if (goes(steps->pdata[i]))
            check_children(planner, steps->pdata[i]);
    for (guint i = 0; i < steps->len; i++)
        if (goes(steps->pdata[i]))
            check_parent(planner, steps->pdata[i]);
    spread_sticking(planner, steps);

    g_autoptr(GPtrArray) needless = g_ptr_array_new_with_free_func(step_free);
    for (GTreeNode *at = g_tree_node_first(planner->steps); at; at = g_tree_node_next(at)) {
        BnRewindStep *step = g_tree_node_value(at);
        const BnRewindStep *twin = step->twin ? g_tree_lookup(planner->steps, step->twin) : NULL;

        if (twin && !goes(twin))
            step->twin = NULL;
        planner->plan->stuck += !goes(step);
        g_ptr_array_add(goes(step) && step->mode_only &&
                                step->wanted.state.mode == step->entry->now.mode
                            ? needless
                            : planner->plan->steps,
                        step);
    }
}

static bool check_paths(const BnRewindSetup *setup, BnPast *past, GError **error)
{
    for (const char *const *path = setup->paths; path && *path; path++) {
        const BnPastPath *entry = bn_past_get(past, *path);

        if (!entry->set && !entry->now.mode && !entry->unseen)
            return bn_fail(
                error,
                "%s has no %s, now or at checkpoint %" G_GUINT64_FORMAT "; paths start at %s",
                setup->timeline->title, *path, setup->checkpoint, setup->workspace->path);
    }
    return true;
}

BnRewindPlan *bn_rewind_plan(const BnRewindSetup *setup, GError **error)
{
    const BnTimeline *timeline = setup->timeline;
    g_autoptr(BnRewindPlan) plan = g_new(BnRewindPlan, 1);

    *plan = (BnRewindPlan){
        .timeline = setup->timeline,
        .past =
            bn_past_new(timeline, setup->present, setup->checkpoint, !timeline->of_draft, error),
        .checkpoint = setup->checkpoint,
        .paths = setup->paths,
        .steps = g_ptr_array_new_with_free_func(step_free),
        .gap = timeline->gap > setup->checkpoint && (setup->checkpoint || !timeline->of_draft),
    };
    if (!plan->past || !check_paths(setup, plan->past, error))
        return NULL;

    BnSettings unprotected = *setup->settings;
    unprotected.protect_repositories = false;
    g_autoptr(BnStore) then = bn_past_store_new(plan->past);
    g_autoptr(GTree) steps = g_tree_new((GCompareFunc)strcmp);
    g_autoptr(GHashTable) roles_now = bn_git_roles_new();
    g_autoptr(GHashTable) roles_then = bn_git_roles_new();
    g_autoptr(GHashTable) files_then = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) files_now = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(BnGate) gate = bn_workspace_gate(
        setup->workspace, (BnGateSetup){.store = setup->present, .settings = setup->settings});
    g_autoptr(BnGate) lenient = bn_workspace_gate(
        setup->workspace, (BnGateSetup){.store = setup->present, .settings = &unprotected});
    make_steps(&(Planner){plan,
                          plan->past,
                          then,
                          steps,
                          {roles_now, roles_then},
                          files_then,
                          files_now,
                          gate,
                          lenient,
                          setup->in_use});
    return g_steal_pointer(&plan);
}

void bn_rewind_plan_free(BnRewindPlan *plan)
{
    g_ptr_array_unref(plan->steps);
    g_clear_pointer(&plan->past, bn_past_free);
    bn_timeline_free(plan->timeline);
    g_free(plan);
}

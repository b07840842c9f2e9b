#include "fs/sandbox/plan.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/repo/needs.h"
#include "fs/repo/userfiles.h"
#include "fs/sandbox/copies.h"
#include "fs/sandbox/homes.h"
#include "fs/sandbox/implied.h"
#include "fs/sandbox/keyagents.h"
#include "fs/sandbox/planted.h"
#include "fs/sandbox/pnpm.h"

static void add_toolchain(const BnSandboxPlan *plan, const char *path)
{
    bn_plan_add_settings(plan, path);
}

/* Whether `path` is, or lies beneath, a name in the home that starts with a dot. */
static bool is_dot_name(const BnSandboxPlan *plan, const char *path)
{
    const char *in_home = plan->home ? bn_path_below(plan->home, path) : NULL;

    return in_home && *in_home == '.';
}

/* Makes sure that a tool can write at `path`, as it can beneath a dot-name of the home. */
static void add_private(const BnSandboxPlan *plan, const char *path)
{
    BnPlace *place = bn_plan_add_resolved(plan, BN_PLACE_PRIVATE, path);

    if (place && is_dot_name(plan, place->path))
        bn_plan_withdraw(plan, place);
}

/* Where ~/.cache or the like is a link, tools must be able to write where it leads. */
static void add_linked_dot_names(const BnSandboxPlan *plan)
{
    for (guint i = 0, count = plan->map->places->len; i < count; i++) {
        const BnPlace *link = plan->map->places->pdata[i];

        if (link->kind != BN_PLACE_LINK || !is_dot_name(plan, link->path))
            continue;
        BnPlace *place = bn_plan_add_personal(plan, BN_PLACE_PRIVATE, link->path);
        if (place && (place->is_file || is_dot_name(plan, place->path)))
            bn_plan_withdraw(plan, place);
    }
}

static void add_cache(const BnSandboxPlan *plan, const char *path)
{
    BnPlace *place = bn_plan_add_personal(plan, BN_PLACE_CACHE, path);

    if (!place)
        add_private(plan, path);
    else if (place->is_file)
        bn_plan_withdraw(plan, place);
}

static void add_each(const BnSandboxPlan *plan, const GPtrArray *paths,
                     void (*add)(const BnSandboxPlan *plan, const char *path))
{
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *moved = bn_homes_moved(paths->pdata[i]);

        add(plan, paths->pdata[i]);
        if (moved)
            add(plan, moved);
    }
}

static bool overlaps_another(const BnSandboxPlan *plan, const BnPlace *place)
{
    for (guint i = 0; i < plan->map->places->len; i++) {
        const BnPlace *other = plan->map->places->pdata[i];

        if (other != place && !bn_place_is_bound(other) &&
            (bn_path_below(place->path, other->path) || bn_path_below(other->path, place->path)))
            return true;
    }
    return false;
}

/*
 * Every exec goes through these several times, and a link in the mount is never cached. So they
 * are bound, unless that would give a second way to something that must be covered.
 */
static void bind_loader_link(const BnSandboxPlan *plan, const char *path, const BnPlace *target)
{
    if ((g_str_equal(path, "/lib") || g_str_equal(path, "/lib64")) &&
        !overlaps_another(plan, target))
        bn_map_add(plan->map, BN_PLACE_READ_ONLY, path);
}

static void add_system(const BnSandboxPlan *plan, const char *path)
{
    BnPlace *place = bn_plan_add_present(plan, BN_PLACE_READ_ONLY, path);

    if (place)
        bind_loader_link(plan, path, place);
    /* Root owns the host's keys and password hashes, and needs no capability to read them. */
    if (place && geteuid() == 0 && g_str_equal(place->path, "/etc"))
        place->kind = BN_PLACE_PUBLIC;
}

static bool add_all_chosen(const BnSandboxPlan *plan, BnPlaceKind kind, const GPtrArray *paths,
                           GError **error)
{
    for (guint i = 0; i < paths->len; i++)
        if (!bn_plan_add_chosen(plan, kind, paths->pdata[i], error))
            return false;
    return true;
}

static BnPlace *add_text(const BnSandboxPlan *plan, const char *path, const char *text)
{
    BnPlace *place = bn_plan_add_resolved(plan, BN_PLACE_TEXT, path);

    if (place) {
        place->is_file = true;
        place->text = g_strdup(text);
    }
    return place;
}

static void add_pnpm(const BnSandboxPlan *plan)
{
    g_auto(BnPnpm) pnpm = {0};

    bn_pnpm_find(plan->workspace->path, &pnpm);
    /* The usual store is the list's to show or not. */
    if (pnpm.elsewhere)
        add_cache(plan, pnpm.store);
    if (bn_planted_check(plan->settings, pnpm.rc_path))
        add_text(plan, pnpm.rc_path, pnpm.rc);
}

/* Whether the command may read the NAME.toml beside `id_path`, a repository's NAME-id. */
static bool shows_jj_config(const BnSandboxPlan *plan, const char *id_path)
{
    const BnSettings *settings = plan->settings;
    g_autofree char *stem = g_strndup(id_path, strlen(id_path) - strlen("-id"));
    g_autofree char *config = g_strconcat(stem, ".toml", NULL);
    const char *inside = bn_path_below(plan->workspace->path, config);

    if (!inside)
        return settings->repo;
    return !settings->empty && !bn_plan_conceals(plan, inside);
}

/* Each id file comes before the files that it names. */
static void add_jj_stand_ins(const BnSandboxPlan *plan, const GPtrArray *stand_ins)
{
    bool shown = false;

    for (guint i = 0; i < stand_ins->len; i++) {
        const BnStandIn *stand_in = stand_ins->pdata[i];

        if (g_str_has_suffix(stand_in->path, "-id"))
            shown = shows_jj_config(plan, stand_in->path);
        BnPlace *place = shown ? add_text(plan, stand_in->path, stand_in->text) : NULL;
        if (place)
            place->stands_in = true;
    }
}

static bool add_repository(const BnSandboxPlan *plan, GError **error)
{
    g_autoptr(BnRepoNeeds) needs = bn_repo_needs_find(plan->workspace->root);
    g_autoptr(GPtrArray) user_files =
        bn_git_user_files(plan->workspace->root, plan->settings->ssh_agent);

    for (guint i = 0; i < user_files->len; i++)
        bn_plan_add_named(plan, user_files->pdata[i]);
    for (guint i = 0; i < needs->jj_config->len; i++)
        bn_plan_add_settings(plan, needs->jj_config->pdata[i]);
    add_jj_stand_ins(plan, needs->jj_stand_ins);
    if (!plan->settings->repo)
        return true;
    if (needs->doubt)
        return bn_fail(error, "--repo: %s", needs->doubt);
    for (guint i = 0; i < needs->dirs->len; i++)
        bn_map_add(plan->map, BN_PLACE_REPOSITORY, needs->dirs->pdata[i]);
    return true;
}

static void add_own(const BnSandboxPlan *plan, const char *path, bool made_before_use)
{
    BnPlace *place = made_before_use ? bn_plan_add_resolved(plan, BN_PLACE_MASK, path)
                                     : bn_plan_add_present(plan, BN_PLACE_MASK, path);

    if (place)
        g_ptr_array_add(plan->own, place->path);
}

static void add_masks(const BnSandboxPlan *plan)
{
    g_autofree char *state = bn_host_state_path();
    g_autofree char *runtime = bn_host_runtime_path();
    g_autofree char *config = bn_homes_path(".config/beneath");

    add_own(plan, state, true);
    add_own(plan, runtime, true);
    add_own(plan, config, false);
}

static void add_workspace(const BnSandboxPlan *plan)
{
    const char *path = plan->workspace->path;
    g_autofree char *parent = bn_path_parent(path);

    g_ptr_array_add(plan->map->untrusted, g_strdup(path));
    for (guint i = 0; i < plan->settings->expose_rw->len; i++) {
        char *writable = NULL;

        if (bn_host_resolve(plan->settings->expose_rw->pdata[i], &writable) == 0)
            g_ptr_array_add(plan->map->untrusted, writable);
    }
    bn_map_add(plan->map, BN_PLACE_WORKSPACE, path);
    g_free(bn_map_resolve(plan->map, plan->workspace->given));
    if (!g_str_equal(parent, "/"))
        bn_map_add(plan->map, BN_PLACE_GUARD, parent);
}

static void add_home(BnSandboxPlan *plan)
{
    g_auto(GStrv) written = bn_homes_written();
    const char *home = g_get_home_dir();
    BnPlace *place = *home == '/' ? bn_plan_add_resolved(plan, BN_PLACE_HOME, home) : NULL;

    /* Where the home is /tmp or the like, that matters more. */
    if (place && (g_str_equal(place->path, "/tmp") || g_str_equal(place->path, "/var/tmp")))
        bn_plan_withdraw(plan, place);
    else if (place)
        plan->home = place->path;
    for (char **path = written; *path; path++)
        add_private(plan, *path);
}

static void add_scratch(const BnSandboxPlan *plan)
{
    const char *runtime = g_getenv("XDG_RUNTIME_DIR");

    bn_map_add(plan->map, BN_PLACE_PROC, "/proc");
    bn_map_add(plan->map, BN_PLACE_DEV, "/dev");
    bn_plan_add_resolved(plan, BN_PLACE_SCRATCH, "/tmp");
    bn_plan_add_resolved(plan, BN_PLACE_SCRATCH, "/var/tmp");
    if (runtime && *runtime == '/')
        bn_plan_add_present(plan, BN_PLACE_SCRATCH, runtime);
}

BnMap *bn_sandbox_plan(const BnWorkspace *workspace, const BnSettings *settings, GError **error)
{
    g_autoptr(BnMap) map = bn_map_new();
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    BnSandboxPlan plan = {.map = map, .workspace = workspace, .settings = settings, .own = own};

    if (g_str_equal(workspace->path, "/dev") || bn_path_below("/proc", workspace->path)) {
        bn_fail(error, "%s cannot be a sandbox's workspace", workspace->path);
        return NULL;
    }
    add_workspace(&plan);
    add_scratch(&plan);
    add_home(&plan);
    add_masks(&plan);
    add_each(&plan, settings->system, add_system);
    guint tools = map->places->len;
    add_each(&plan, settings->toolchains, add_toolchain);
    bn_plan_follow_tools(&plan, tools);
    add_each(&plan, settings->follow, add_toolchain);
    add_each(&plan, settings->caches, add_cache);
    add_pnpm(&plan);
    if (!add_repository(&plan, error) ||
        !add_all_chosen(&plan, BN_PLACE_READ_ONLY, settings->expose, error) ||
        !add_all_chosen(&plan, BN_PLACE_WRITABLE, settings->expose_rw, error) ||
        (settings->ssh_agent && !bn_plan_add_ssh_agent(&plan, error)))
        return NULL;

    guint incidental = map->places->len;
    bn_plan_add_implied(&plan);
    bn_plan_add_copies(&plan);
    if (settings->gpg_agent && !bn_plan_add_gpg_agent(&plan, error))
        return NULL;
    for (guint i = incidental; i < map->places->len; i++)
        ((BnPlace *)map->places->pdata[i])->incidental = true;
    add_linked_dot_names(&plan);
    bn_map_settle(map);
    return g_steal_pointer(&map);
}

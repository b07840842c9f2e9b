#include "fs/sandbox/plan.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/repo/needs.h"
#include "fs/repo/userfiles.h"
#include "fs/sandbox/homes.h"
#include "fs/sandbox/pnpm.h"
#include "fs/sandbox/redact.h"

enum {
    MAX_CONFIG_SIZE = 1 << 20
};

typedef struct {
    BnMap *map;
    const BnWorkspace *workspace;
    const BnSettings *settings;
    const char *home; /* canonical; NULL if the sandbox has no private one */
    GPtrArray *own;   /* beneath's own directories, canonical */
} Plan;

/* Adds the place that `path` leads to, whether or not the host has it. */
static BnPlace *add_resolved(const Plan *plan, BnPlaceKind kind, const char *path)
{
    g_autofree char *canonical = bn_map_resolve(plan->map, path);

    if (!canonical || g_str_equal(canonical, "/"))
        return NULL;
    return bn_map_add(plan->map, kind, canonical);
}

/* Adds what the host has at `path`; NULL if it has nothing there. */
static BnPlace *add_present(const Plan *plan, BnPlaceKind kind, const char *path)
{
    struct stat st;

    if (bn_host_stat(path, true, &st) < 0)
        return NULL;
    BnPlace *place = add_resolved(plan, kind, path);
    if (place)
        place->is_file = !S_ISDIR(st.st_mode);
    return place;
}

static void withdraw(const Plan *plan, BnPlace *place)
{
    g_ptr_array_remove(plan->map->places, place);
}

/* Adds an entry of a per-user list. A link or a variable must not turn it into the whole home. */
static BnPlace *add_personal(const Plan *plan, BnPlaceKind kind, const char *path)
{
    BnPlace *place = add_present(plan, kind, path);

    if (place && plan->home && bn_path_below(place->path, plan->home)) {
        withdraw(plan, place);
        return NULL;
    }
    return place;
}

static void add_toolchain(const Plan *plan, const char *path)
{
    BnPlace *place = add_personal(plan, BN_PLACE_READ_ONLY, path);
    g_autoptr(GBytes) content = NULL;
    struct stat st;

    if (!place || !place->is_file)
        return;
    if (bn_host_stat(place->path, false, &st) < 0 || !S_ISREG(st.st_mode)) {
        withdraw(plan, place);
        return;
    }
    if (bn_host_read(place->path, MAX_CONFIG_SIZE, &content) < 0)
        return;
    gsize size;
    const char *text = g_bytes_get_data(content, &size);
    if (size > 0 && strlen(text) == size && (place->text = bn_redact(text)))
        place->kind = BN_PLACE_TEXT;
}

/* Whether `path` is, or lies beneath, a name in the home that starts with a dot. */
static bool is_dot_name(const Plan *plan, const char *path)
{
    const char *in_home = plan->home ? bn_path_below(plan->home, path) : NULL;

    return in_home && *in_home == '.';
}

/* Makes sure that a tool can write at `path`, as it can beneath a dot-name of the home. */
static void add_private(const Plan *plan, const char *path)
{
    BnPlace *place = add_resolved(plan, BN_PLACE_PRIVATE, path);

    if (place && is_dot_name(plan, place->path))
        withdraw(plan, place);
}

/* Where ~/.cache or the like is a link, tools must be able to write where it leads. */
static void add_linked_dot_names(const Plan *plan)
{
    for (guint i = 0, count = plan->map->places->len; i < count; i++) {
        const BnPlace *link = plan->map->places->pdata[i];

        if (link->kind != BN_PLACE_LINK || !is_dot_name(plan, link->path))
            continue;
        BnPlace *place = add_personal(plan, BN_PLACE_PRIVATE, link->path);
        if (place && (place->is_file || is_dot_name(plan, place->path)))
            withdraw(plan, place);
    }
}

static void add_cache(const Plan *plan, const char *path)
{
    BnPlace *place = add_personal(plan, BN_PLACE_CACHE, path);

    if (!place)
        add_private(plan, path);
    else if (place->is_file)
        withdraw(plan, place);
}

static void add_each(const Plan *plan, const GPtrArray *paths,
                     void (*add)(const Plan *plan, const char *path))
{
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *moved = bn_homes_moved(paths->pdata[i]);

        add(plan, paths->pdata[i]);
        if (moved)
            add(plan, moved);
    }
}

static bool overlaps_another(const Plan *plan, const BnPlace *place)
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
static void bind_loader_link(const Plan *plan, const char *path, const BnPlace *target)
{
    if ((g_str_equal(path, "/lib") || g_str_equal(path, "/lib64")) &&
        !overlaps_another(plan, target))
        bn_map_add(plan->map, BN_PLACE_READ_ONLY, path);
}

static void add_system(const Plan *plan, const char *path)
{
    BnPlace *place = add_present(plan, BN_PLACE_READ_ONLY, path);

    if (place)
        bind_loader_link(plan, path, place);
    /* Root owns the host's keys and password hashes, and needs no capability to read them. */
    if (place && geteuid() == 0 && g_str_equal(place->path, "/etc"))
        place->kind = BN_PLACE_PUBLIC;
}

static bool add_chosen(const Plan *plan, BnPlaceKind kind, const char *path, GError **error)
{
    struct stat st;
    int result = bn_host_stat(path, true, &st);

    if (result < 0)
        return bn_fail_errno(error, result, "cannot expose %s", path);
    g_autofree char *canonical = bn_map_resolve(plan->map, path);
    if (!canonical)
        return bn_fail(error,
                       "cannot expose %s: it goes through a link that a sandbox could have made. "
                       "Name the link's target instead.",
                       path);
    if (g_str_equal(canonical, "/") || g_str_equal(canonical, "/dev") ||
        bn_path_below("/proc", canonical))
        return bn_fail(error, "cannot expose %s: the sandbox has its own. Name what it needs.",
                       canonical);
    if (bn_path_below(plan->workspace->path, canonical))
        bn_say("%s lies in the workspace, where only the rules count; it is not exposed apart",
               canonical);
    for (guint i = 0; i < plan->own->len; i++)
        if (bn_path_below(plan->own->pdata[i], canonical))
            return bn_fail(error, "cannot expose %s: %s is beneath's own, and no sandbox sees it",
                           path, (const char *)plan->own->pdata[i]);

    BnPlace *place = bn_map_add(plan->map, kind, canonical);
    place->is_file = !S_ISDIR(st.st_mode);
    place->chosen = true;
    return true;
}

static bool add_all_chosen(const Plan *plan, BnPlaceKind kind, const GPtrArray *paths,
                           GError **error)
{
    for (guint i = 0; i < paths->len; i++)
        if (!add_chosen(plan, kind, paths->pdata[i], error))
            return false;
    return true;
}

static bool add_ssh_agent(const Plan *plan, GError **error)
{
    const char *agent = g_getenv("SSH_AUTH_SOCK");
    g_autofree char *known_hosts = bn_homes_path(".ssh/known_hosts");
    struct stat st;

    if (!agent || *agent != '/' || bn_host_stat(agent, true, &st) < 0 || !S_ISSOCK(st.st_mode))
        return bn_fail(error, "--ssh-agent: SSH_AUTH_SOCK names no socket. Start an agent first.");
    add_toolchain(plan, known_hosts);
    /* In a user namespace root's files seem to be nobody's, and ssh dies of including such. */
    if (geteuid() != 0)
        add_present(plan, BN_PLACE_MASK, "/etc/ssh/ssh_config.d");
    return add_chosen(plan, BN_PLACE_READ_ONLY, agent, error);
}

static BnPlace *add_text(const Plan *plan, const char *path, const char *text)
{
    BnPlace *place = add_resolved(plan, BN_PLACE_TEXT, path);

    if (place) {
        place->is_file = true;
        place->text = g_strdup(text);
    }
    return place;
}

static void add_pnpm(const Plan *plan)
{
    g_auto(BnPnpm) pnpm = {0};

    if (!bn_pnpm_find(plan->workspace->path, &pnpm))
        return;
    /* The usual store is the list's to show or not. */
    if (pnpm.elsewhere)
        add_cache(plan, pnpm.store);
    add_text(plan, pnpm.rc_path, pnpm.rc);
}

/* Whether the command may read the NAME.toml beside `id_path`, a repository's NAME-id. */
static bool shows_jj_config(const Plan *plan, const char *id_path)
{
    const BnSettings *settings = plan->settings;
    g_autofree char *stem = g_strndup(id_path, strlen(id_path) - strlen("-id"));
    g_autofree char *config = g_strconcat(stem, ".toml", NULL);
    const char *inside = bn_path_below(plan->workspace->path, config);

    if (!inside)
        return settings->repo;
    return !settings->empty && !bn_rules_match(settings->hide, inside, false) &&
           !bn_rules_match(settings->deny, inside, false);
}

/* Each id file comes before the files that it names. */
static void add_jj_stand_ins(const Plan *plan, const GPtrArray *stand_ins)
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

static bool add_repository(const Plan *plan, GError **error)
{
    g_autoptr(BnRepoNeeds) needs = bn_repo_needs_find(plan->workspace->root);
    g_autoptr(GPtrArray) user_files = bn_git_user_files(plan->workspace->root);

    for (guint i = 0; i < user_files->len; i++)
        add_toolchain(plan, user_files->pdata[i]);
    for (guint i = 0; i < needs->jj_config->len; i++)
        add_toolchain(plan, needs->jj_config->pdata[i]);
    add_jj_stand_ins(plan, needs->jj_stand_ins);
    if (!plan->settings->repo) {
        if (needs->kind)
            bn_say("%s is %s, whose repository lies outside; to use that, add --repo",
                   plan->workspace->path, needs->kind);
        return true;
    }
    if (needs->doubt)
        return bn_fail(error, "--repo: %s", needs->doubt);
    for (guint i = 0; i < needs->dirs->len; i++)
        bn_map_add(plan->map, BN_PLACE_REPOSITORY, needs->dirs->pdata[i]);
    return true;
}

static void add_own(const Plan *plan, const char *path, bool made_before_use)
{
    BnPlace *place = made_before_use ? add_resolved(plan, BN_PLACE_MASK, path)
                                     : add_present(plan, BN_PLACE_MASK, path);

    if (place)
        g_ptr_array_add(plan->own, place->path);
}

static void add_masks(const Plan *plan)
{
    g_autofree char *state = bn_host_state_path();
    g_autofree char *runtime = bn_host_runtime_path();
    g_autofree char *config = bn_homes_path(".config/beneath");

    add_own(plan, state, true);
    add_own(plan, runtime, true);
    add_own(plan, config, false);
}

static void add_workspace(const Plan *plan)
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

static void add_home(Plan *plan)
{
    g_auto(GStrv) written = bn_homes_written();
    const char *home = g_get_home_dir();
    BnPlace *place = *home == '/' ? add_resolved(plan, BN_PLACE_HOME, home) : NULL;

    /* Where the home is /tmp or the like, that matters more. */
    if (place && (g_str_equal(place->path, "/tmp") || g_str_equal(place->path, "/var/tmp")))
        withdraw(plan, place);
    else if (place)
        plan->home = place->path;
    for (char **path = written; *path; path++)
        add_private(plan, *path);
}

static void add_scratch(const Plan *plan)
{
    const char *runtime = g_getenv("XDG_RUNTIME_DIR");

    bn_map_add(plan->map, BN_PLACE_PROC, "/proc");
    bn_map_add(plan->map, BN_PLACE_DEV, "/dev");
    add_resolved(plan, BN_PLACE_SCRATCH, "/tmp");
    add_resolved(plan, BN_PLACE_SCRATCH, "/var/tmp");
    if (runtime && *runtime == '/')
        add_present(plan, BN_PLACE_SCRATCH, runtime);
}

BnMap *bn_sandbox_plan(const BnWorkspace *workspace, const BnSettings *settings, GError **error)
{
    g_autoptr(BnMap) map = bn_map_new();
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    Plan plan = {.map = map, .workspace = workspace, .settings = settings, .own = own};

    if (g_str_equal(workspace->path, "/dev") || bn_path_below("/proc", workspace->path)) {
        bn_fail(error, "%s cannot be a sandbox's workspace", workspace->path);
        return NULL;
    }
    add_workspace(&plan);
    add_scratch(&plan);
    add_home(&plan);
    add_masks(&plan);
    add_each(&plan, settings->system, add_system);
    add_each(&plan, settings->toolchains, add_toolchain);
    add_each(&plan, settings->follow, add_toolchain);
    add_each(&plan, settings->caches, add_cache);
    add_pnpm(&plan);
    if (!add_repository(&plan, error) ||
        !add_all_chosen(&plan, BN_PLACE_READ_ONLY, settings->expose, error) ||
        !add_all_chosen(&plan, BN_PLACE_WRITABLE, settings->expose_rw, error) ||
        (settings->ssh_agent && !add_ssh_agent(&plan, error)))
        return NULL;
    add_linked_dot_names(&plan);
    bn_map_settle(map);
    return g_steal_pointer(&map);
}

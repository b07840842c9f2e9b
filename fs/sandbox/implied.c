#include "fs/sandbox/implied.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/sandbox/environment.h"
#include "fs/sandbox/homes.h"
#include "fs/sandbox/planted.h"
#include "fs/sandbox/secrets.h"

enum {
    /* Each is a mount, and all must fit in the request to the home's daemon. */
    MOST_PLACES = 250,
};

/* The host's /tmp and runtime directory are full of sockets. */
static bool holds_scratch(const BnMap *map, const char *path)
{
    for (guint i = 0; i < map->places->len; i++) {
        const BnPlace *place = map->places->pdata[i];

        if (place->kind == BN_PLACE_SCRATCH && bn_path_below(path, place->path))
            return true;
    }
    return false;
}

/* Where `path` leads, if that may be shown unasked; else NULL. */
static char *vet(const BnSandboxPlan *plan, const char *path)
{
    g_autoptr(BnMap) way = bn_map_new();
    g_autofree char *real = *path == '/' ? bn_map_resolve(way, path) : NULL;
    g_autofree char *planted =
        real && way->places->len > 0 ? bn_planted_link(plan->settings, path) : NULL;

    if (!real || planted || bn_path_below(real, plan->workspace->path) ||
        bn_path_below("/dev", real) || holds_scratch(plan->map, real) ||
        bn_secrets_listed(plan->settings, real))
        return NULL;
    return g_steal_pointer(&real);
}

static bool is_bound(const BnMap *map, const char *path)
{
    for (guint i = 0; i < map->places->len; i++) {
        const BnPlace *place = map->places->pdata[i];

        if ((bn_place_is_bound(place) || place->kind == BN_PLACE_PUBLIC) &&
            bn_path_below(place->path, path))
            return true;
    }
    return false;
}

/* The links on the way to something that is shown, as far as they are not shown themselves. */
static void add_way(const BnSandboxPlan *plan, const char *path)
{
    GPtrArray *places = plan->map->places;
    guint first = places->len;

    g_free(bn_map_resolve(plan->map, path));
    for (guint i = places->len; i-- > first;)
        if (is_bound(plan->map, ((BnPlace *)places->pdata[i])->path))
            g_ptr_array_remove_index(places, i);
}

/* A program in PREFIX/bin is seldom any use without PREFIX/lib. */
static void add_program(const BnSandboxPlan *plan, const char *link, const char *real)
{
    g_autofree char *dir = bn_path_parent(real);
    g_autofree char *lib = g_canonicalize_filename("../lib", dir);
    g_autofree char *prefix = bn_path_parent(dir);
    g_autofree char *vetted = vet(plan, lib);

    if (bn_secrets_suspected(plan->settings, real) ||
        !bn_plan_add_personal(plan, BN_PLACE_READ_ONLY, link))
        return;
    if (g_str_equal(bn_path_name(dir), "bin") && g_strcmp0(vetted, lib) == 0 &&
        g_strcmp0(prefix, plan->home) != 0 && !bn_path_below(prefix, plan->workspace->path))
        bn_plan_add_settings(plan, lib);
}

static GPtrArray *list(const char *dir)
{
    g_autoptr(BnRoot) root = NULL;
    GPtrArray *entries = NULL;

    return bn_root_new(dir, &root) == 0 && bn_root_list(root, "", &entries) == 0 ? entries : NULL;
}

static bool has_room(const BnSandboxPlan *plan, const char *dir)
{
    if (plan->map->places->len >= MOST_PLACES && !plan->settings->quiet)
        bn_say("%s leads to too many places to show them one by one; add those that are needed "
               "with --expose",
               dir);
    return plan->map->places->len < MOST_PLACES;
}

/* What such a link names is shown with it, or is a link that has its own turn. */
static bool names_sibling(const char *link)
{
    g_autofree char *text = NULL;

    return bn_host_readlink(link, &text) == 0 && !strchr(text, '/') && !g_str_equal(text, "..");
}

/* Without `all`, only links to programs are followed. */
static void follow_links(const BnSandboxPlan *plan, const char *dir, bool all)
{
    g_autoptr(GPtrArray) entries = list(dir);
    struct stat st;
    bool is_shown = entries && bn_host_stat(dir, false, &st) == 0 && S_ISDIR(st.st_mode);

    for (guint i = 0; entries && i < entries->len; i++) {
        const BnEntry *entry = entries->pdata[i];
        g_autofree char *link = bn_path_join(dir, entry->name);

        if (!S_ISLNK(entry->type) || (is_shown && names_sibling(link)) ||
            bn_host_stat(link, true, &st) < 0)
            continue;
        bool is_program = S_ISREG(st.st_mode) && (st.st_mode & S_IXUSR);
        g_autofree char *real = is_program || all ? vet(plan, link) : NULL;
        if (real && is_bound(plan->map, real))
            add_way(plan, link);
        else if (real && !has_room(plan, dir))
            return;
        else if (real && is_program)
            add_program(plan, link, real);
        else if (real)
            bn_plan_add_settings(plan, link);
    }
}

static void follow_place(const BnSandboxPlan *plan, const BnPlace *place, bool all)
{
    if (!place || place->kind != BN_PLACE_READ_ONLY || place->is_file)
        return;

    g_autofree char *bin = bn_path_join(place->path, "bin");
    follow_links(plan, place->path, all);
    follow_links(plan, bin, false);
}

void bn_plan_follow_tools(const BnSandboxPlan *plan, guint first)
{
    for (guint i = first, end = plan->map->places->len; i < end; i++)
        follow_place(plan, plan->map->places->pdata[i], false);
}

void bn_plan_add_named(const BnSandboxPlan *plan, const char *path)
{
    struct stat st;

    /* A file is shown less its credentials, and a directory whole. */
    if (bn_host_stat(path, true, &st) == 0 && !S_ISDIR(st.st_mode)) {
        bn_plan_add_settings(plan, path);
        return;
    }
    g_autofree char *real = vet(plan, path);
    if (real)
        follow_place(plan, bn_plan_add_settings(plan, path), false);
}

static void add_temporary(const BnSandboxPlan *plan, const char *path)
{
    g_autofree char *real = NULL;
    bool fits = *path == '/' && bn_host_resolve(path, &real) == 0 &&
                !bn_path_below(real, plan->workspace->path) && !bn_path_below("/dev", real);
    BnPlace *place = fits && !is_bound(plan->map, real)
                         ? bn_plan_add_personal(plan, BN_PLACE_SCRATCH, path)
                         : NULL;

    if (place && place->is_file)
        bn_plan_withdraw(plan, place);
}

static void add_dotfiles(const BnSandboxPlan *plan, const char *path)
{
    g_autofree char *dir = bn_path_parent(path);
    g_autoptr(GPtrArray) entries = g_str_has_suffix(path, "/*") ? list(dir) : NULL;

    if (!entries)
        follow_place(plan, bn_plan_add_settings(plan, path), true);
    for (guint i = 0; entries && i < entries->len && has_room(plan, dir); i++) {
        const char *name = ((BnEntry *)entries->pdata[i])->name;
        g_autofree char *child = bn_path_join(dir, name);
        g_autofree char *real = *name != '.' ? vet(plan, child) : NULL;

        if (real)
            bn_plan_add_named(plan, child);
    }
}

void bn_plan_add_implied(const BnSandboxPlan *plan)
{
    const BnSettings *settings = plan->settings;

    for (guint i = 0; i < settings->dotfiles->len; i++) {
        g_autofree char *moved = bn_homes_moved(settings->dotfiles->pdata[i]);

        add_dotfiles(plan, settings->dotfiles->pdata[i]);
        if (moved)
            add_dotfiles(plan, moved);
    }
    for (guint i = 0; i < settings->tool_variables->len; i++) {
        const char *path = g_getenv(settings->tool_variables->pdata[i]);
        g_autofree char *real = path ? vet(plan, path) : NULL;

        if (real && is_bound(plan->map, real))
            add_way(plan, path);
        else if (real)
            follow_place(plan, bn_plan_add_settings(plan, path), false);
    }
    for (const char *const *name = bn_temporary_variables; *name && !settings->clear_env; name++)
        if (g_getenv(*name))
            add_temporary(plan, g_getenv(*name));
}

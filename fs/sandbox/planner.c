#include "fs/sandbox/planner.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/sandbox/planted.h"
#include "fs/sandbox/secrets.h"

BnPlace *bn_plan_add_resolved(const BnSandboxPlan *plan, BnPlaceKind kind, const char *path)
{
    g_autofree char *canonical = bn_map_resolve(plan->map, path);

    if (!canonical || g_str_equal(canonical, "/"))
        return NULL;
    return bn_map_add(plan->map, kind, canonical);
}

BnPlace *bn_plan_add_present(const BnSandboxPlan *plan, BnPlaceKind kind, const char *path)
{
    struct stat st;

    if (bn_host_stat(path, true, &st) < 0)
        return NULL;
    BnPlace *place = bn_plan_add_resolved(plan, kind, path);
    if (place)
        place->is_file = !S_ISDIR(st.st_mode);
    return place;
}

void bn_plan_withdraw(const BnSandboxPlan *plan, BnPlace *place)
{
    g_ptr_array_remove(plan->map->places, place);
}

BnPlace *bn_plan_add_personal(const BnSandboxPlan *plan, BnPlaceKind kind, const char *path)
{
    guint before = plan->map->places->len;
    BnPlace *place = bn_plan_add_present(plan, kind, path);
    bool has_links = plan->map->places->len > before + 1;
    bool shows_host = kind == BN_PLACE_READ_ONLY || kind == BN_PLACE_CACHE;

    if (place && has_links && shows_host && !bn_planted_check(plan->settings, path)) {
        g_ptr_array_set_size(plan->map->places, (gint)before);
        return NULL;
    }
    if (place && plan->home && bn_path_below(place->path, plan->home)) {
        bn_plan_withdraw(plan, place);
        return NULL;
    }
    return place;
}

int bn_plan_take_out(const BnSandboxPlan *plan, const char *real, const char *path, char **text)
{
    int result = bn_secrets_take_out(plan->settings, real, path, text);

    if (result == -EBADMSG &&
        !g_ptr_array_find_with_equal_func(plan->settings->expose, path, g_str_equal, NULL))
        bn_say("%s is not shown: it is no valid %s, so its credentials cannot be taken out. Mend "
               "it, or show it whole with --expose.",
               path, strstr(bn_path_name(path), ".json") ? "JSON of at most 1 MiB" : "UTF-8");
    return result;
}

BnPlace *bn_plan_add_settings(const BnSandboxPlan *plan, const char *path)
{
    BnPlace *place = bn_plan_add_personal(plan, BN_PLACE_READ_ONLY, path);

    if (!place || !place->is_file)
        return place;
    int result = bn_plan_take_out(plan, place->path, path, &place->text);
    if (result < 0) {
        bn_plan_withdraw(plan, place);
        return NULL;
    }
    if (place->text)
        place->kind = BN_PLACE_TEXT;
    return place;
}

bool bn_plan_add_chosen(const BnSandboxPlan *plan, BnPlaceKind kind, const char *path,
                        GError **error)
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
    /* A socket is reached by its inode, which the view cannot pass on. */
    bool inside = bn_path_below(plan->workspace->path, canonical);
    if (inside && !S_ISSOCK(st.st_mode))
        bn_say("%s lies in the workspace, where only the rules count; it is not exposed apart",
               canonical);
    for (guint i = 0; i < plan->own->len; i++)
        if (bn_path_below(plan->own->pdata[i], canonical))
            return bn_fail(error, "cannot expose %s: %s is beneath's own, and no sandbox sees it",
                           path, (const char *)plan->own->pdata[i]);

    BnPlace *place = bn_map_add(plan->map, kind, canonical);
    place->is_file = !S_ISDIR(st.st_mode);
    place->lies_over = inside && S_ISSOCK(st.st_mode);
    place->chosen = true;
    return true;
}

bool bn_plan_conceals(const BnSandboxPlan *plan, const char *path)
{
    return bn_rules_match(plan->settings->hide, path, false) ||
           bn_rules_match(plan->settings->deny, path, false);
}

#include "fs/sandbox/planted.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/host/workspace.h"
#include "fs/sandbox/map.h"
#include "fs/sandbox/secrets.h"

/* One that holds the home is passed over: there a sandbox could write the user's files themselves.
 */
static char *workspace_above(const char *path)
{
    g_autofree char *home = bn_host_resolve_loosely(g_get_home_dir());
    char *dir = bn_path_parent(path);

    while (!bn_path_below(dir, home)) {
        if (bn_workspace_is_known(dir))
            return dir;
        g_autofree char *below = dir;
        dir = bn_path_parent(below);
    }
    g_free(dir);
    return NULL;
}

char *bn_planted_link(const BnSettings *settings, const char *path)
{
    g_autoptr(BnMap) way = bn_map_new();
    g_autofree char *real = bn_map_resolve(way, path);

    for (guint i = 0; real && i < way->places->len; i++) {
        const BnPlace *link = way->places->pdata[i];
        g_autofree char *workspace = workspace_above(link->path);
        const char *inside = workspace ? bn_path_below(workspace, real) : NULL;

        if (workspace && (!inside || !*inside || bn_secrets_listed(settings, real)))
            return g_strdup(link->path);
    }
    return NULL;
}

bool bn_planted_check(const BnSettings *settings, const char *path)
{
    g_autofree char *link = bn_planted_link(settings, path);

    if (link && !g_ptr_array_find_with_equal_func(settings->expose, path, g_str_equal, NULL))
        bn_say("%s is not shown: it leads through the link %s, which a sandbox could have made. If "
               "you made that, show it with --expose.",
               path, link);
    return !link;
}

#include "fs/draft/spelling.h"

#include "fs/base/error.h"
#include "fs/base/path.h"

char *bn_path_in_view(const BnWorkspace *workspace, const char *typed)
{
    if (bn_path_climbs(typed))
        return NULL;

    g_autofree char *tidy = bn_path_tidy(typed);
    if (typed[0] != '/')
        return g_strdup(tidy + 1);

    const char *rest = bn_path_below(workspace->path, tidy);
    return g_strdup(rest ? rest : bn_path_below(workspace->given, tidy));
}

GStrv bn_paths_in_view(const BnWorkspace *workspace, char *const *typed, GError **error)
{
    g_auto(GStrv) paths = g_new0(char *, g_strv_length((char **)typed) + 1);

    for (size_t i = 0; typed[i]; i++) {
        if (!(paths[i] = bn_path_in_view(workspace, typed[i]))) {
            bn_fail_usage(error, "%s is not a path beneath %s, free of \"..\"", typed[i],
                          workspace->path);
            return NULL;
        }
    }
    return g_steal_pointer(&paths);
}

#include "fs/policy/glob.h"

#include <fnmatch.h>

#include "fs/policy/value.h"

bool bn_glob_matches(const char *glob, const char *path)
{
    g_autofree char *whole = *glob == '~' || *glob == '$' ? bn_value_path(glob, "/", NULL) : NULL;

    return fnmatch(whole ? whole : glob, path, 0) == 0;
}

bool bn_globs_match(void *const *globs, const char *path)
{
    while (*globs && !bn_glob_matches(*globs, path))
        globs++;
    return *globs != NULL;
}

#include "fs/repo/detect.h"

#include "fs/base/path.h"

bool bn_name_is(const char *path, const char *name)
{
    return g_ascii_strcasecmp(bn_path_name(path), name) == 0;
}

bool bn_path_in_repository(const char *path)
{
    g_autofree char *framed = g_strconcat("/", path, "/", NULL);

    return strstr(framed, "/.git/") || strstr(framed, "/.jj/");
}

unsigned bn_repo_kind_by_name(const char *dir)
{
    if (bn_name_is(dir, ".git"))
        return BN_DIR_GIT;
    return bn_name_is(dir, ".jj") ? BN_DIR_DOT_JJ : 0;
}

unsigned bn_repo_kind(BnStore *store, const char *dir)
{
    /* Each kind has one of the first few, so most directories need no further look. */
    enum {
        HEAD,
        OBJECTS,
        OP_STORE,
        CHECKOUT,
        REFS,
        CONFIG,
        COMMONDIR,
        STORE,
        COUNT
    };
    BnChild seen[COUNT] = {{.name = "HEAD"},      {.name = "objects"}, {.name = "op_store"},
                           {.name = "checkout"},  {.name = "refs"},    {.name = "config"},
                           {.name = "commondir"}, {.name = "store"}};
    unsigned kind = bn_repo_kind_by_name(dir);

    if (store->ops->stat_children(store, dir, seen, REFS) < 0 ||
        (seen[HEAD].error && seen[OBJECTS].error && seen[OP_STORE].error && seen[CHECKOUT].error) ||
        store->ops->stat_children(store, dir, seen + REFS, COUNT - REFS) < 0)
        return kind;

    bool whole = !seen[OBJECTS].error && !seen[REFS].error;
    /* HEAD comes and goes. Its absence must not unprotect a config. */
    if (whole &&
        (!seen[HEAD].error || (!seen[CONFIG].error && !S_ISDIR(seen[CONFIG].stat.st.st_mode))))
        kind |= BN_DIR_GIT;
    if (!seen[HEAD].error && (whole || !seen[COMMONDIR].error))
        kind |= BN_DIR_USABLE;
    if (!seen[OP_STORE].error && !seen[STORE].error)
        kind |= BN_DIR_JJ;
    if (!seen[CHECKOUT].error && g_str_has_suffix(dir, ".jj/working_copy"))
        kind |= BN_DIR_JJ_COPY;
    return kind;
}

bool bn_repo_is_marker(const char *path)
{
    static const char *const names[] = {".git", ".jj",   "HEAD",     "objects",
                                        "refs", "store", "op_store", "commondir"};
    static const char records[] = "worktrees/";
    const char *name = bn_path_name(path);

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(name, names[i]) == 0)
            return true;
    }
    return (size_t)(name - path) >= strlen(records) &&
           g_ascii_strncasecmp(name - strlen(records), records, strlen(records)) == 0;
}

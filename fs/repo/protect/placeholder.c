#include "fs/repo/protect/placeholder.h"

static bool is_read_only_file(mode_t mode)
{
    return (mode & ~(mode_t)(S_IRUSR | S_IRGRP | S_IROTH)) == S_IFREG;
}

bool bn_placeholder_is_made(const char *command, mode_t mode)
{
    return g_str_equal(command, "bwrap") && (S_ISDIR(mode) || is_read_only_file(mode));
}

bool bn_placeholder_at(BnStore *store, const char *path)
{
    g_autoptr(GPtrArray) entries = NULL;
    BnStat stat;

    if (store->ops->stat(store, path, &stat) < 0)
        return false;
    if (S_ISDIR(stat.st.st_mode))
        return store->ops->list(store, path, &entries) == 0 && entries->len == 0;
    return is_read_only_file(stat.st.st_mode) && stat.st.st_size == 0;
}

bool bn_placeholder_suits(const char *path, mode_t type)
{
    return S_ISREG(type) && (g_str_equal(path, ".git/config.worktree") ||
                             g_str_equal(path, ".git/objects/info/alternates"));
}

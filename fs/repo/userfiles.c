#include "fs/repo/userfiles.h"

#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/repo/config.h"
#include "fs/repo/outside.h"

/* Returns whether it is new to the list. */
static bool add_user_file(GPtrArray *files, const char *path, mode_t type)
{
    g_autofree char *clean = g_canonicalize_filename(path, NULL);
    struct stat st;

    if (bn_host_stat(path, true, &st) < 0 || (st.st_mode & S_IFMT) != type ||
        g_ptr_array_find_with_equal_func(files, clean, g_str_equal, NULL))
        return false;
    g_ptr_array_add(files, g_steal_pointer(&clean));
    return true;
}

static void read_user_config(GPtrArray *files, bool signs, const char *workspace, const char *path,
                             int depth)
{
    static const char *const keys[] = {"core.excludesfile",
                                       "core.attributesfile",
                                       "commit.template",
                                       "mailmap.file",
                                       "diff.orderfile",
                                       "blame.ignorerevsfile",
                                       "gpg.ssh.allowedsignersfile",
                                       NULL};
    static const char *const dir_keys[] = {"core.hookspath", "init.templatedir", NULL};
    g_autofree char *real = NULL;

    if (depth > BN_GIT_MAX_INCLUDE_DEPTH || bn_host_resolve(path, &real) < 0 ||
        bn_path_below(workspace, real) || bn_path_below(workspace, path))
        return;

    g_autofree char *dir = bn_path_parent(path);
    g_autoptr(GBytes) text = bn_outside_read(real, BN_GIT_CONFIG_MAX_BYTES);
    g_autoptr(GPtrArray) settings = text ? bn_git_config_parse(text, NULL) : g_ptr_array_new();
    for (guint i = 0; i < settings->len; i++) {
        const BnGitSetting *setting = settings->pdata[i];
        g_autofree char *value = bn_git_expand(setting->value ? setting->value : "", NULL);

        if (bn_git_setting_includes(setting)) {
            g_autofree char *file = bn_path_join(*value == '/' ? "" : dir, value);
            if (add_user_file(files, file, S_IFREG))
                read_user_config(files, signs, workspace, file, depth + 1);
        } else if (*value == '/' && g_strv_contains(keys, setting->key)) {
            add_user_file(files, value, S_IFREG);
        } else if (*value == '/' && g_strv_contains(dir_keys, setting->key)) {
            add_user_file(files, value, S_IFDIR);
        } else if (*value == '/' && signs && g_str_equal(setting->key, "user.signingkey")) {
            g_autofree char *public =
                g_strconcat(value, g_str_has_suffix(value, ".pub") ? "" : ".pub", NULL);
            add_user_file(files, public, S_IFREG);
        }
    }
}

GPtrArray *bn_git_user_files(BnRoot *workspace, bool signs)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) configs = bn_git_user_configs();
    g_autofree char *ignore = g_build_filename(g_get_user_config_dir(), "git", "ignore", NULL);
    g_autofree char *attributes =
        g_build_filename(g_get_user_config_dir(), "git", "attributes", NULL);

    for (char **path = configs; *path; path++)
        add_user_file(files, *path, S_IFREG);
    for (char **path = configs; *path; path++)
        read_user_config(files, signs, bn_root_path(workspace), *path, 0);
    add_user_file(files, ignore, S_IFREG);
    add_user_file(files, attributes, S_IFREG);
    return files;
}

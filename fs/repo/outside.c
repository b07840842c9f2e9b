#include "fs/repo/outside.h"

#include <pwd.h>
#include <string.h>

#include "fs/base/path.h"
#include "fs/host/host.h"

BnStore *bn_outside_store(const char *dir)
{
    g_autoptr(BnRoot) root = NULL;

    return bn_root_new(dir, &root) == 0 ? bn_direct_store_new(root) : NULL;
}

GBytes *bn_outside_read(const char *path, size_t limit)
{
    g_autofree char *real = NULL;
    g_autoptr(BnRoot) dir = NULL;
    GBytes *content = NULL;
    struct stat st;

    if (bn_host_stat(path, true, &st) < 0 || bn_host_resolve(path, &real) < 0)
        return NULL;
    g_autofree char *parent = bn_path_parent(real);
    if (bn_root_new(parent, &dir) < 0 || bn_root_read(dir, bn_path_name(real), limit, &content) < 0)
        return NULL;
    return content;
}

char *bn_pointer_parse(GBytes *text, const char *prefix)
{
    size_t size = text ? g_bytes_get_size(text) : 0;
    size_t skipped = strlen(prefix);

    if (size <= skipped)
        return NULL;
    const char *bytes = g_bytes_get_data(text, NULL);
    while (size > skipped && (bytes[size - 1] == '\n' || bytes[size - 1] == '\r'))
        size--;
    if (size == skipped || memcmp(bytes, prefix, skipped) != 0)
        return NULL;
    return g_strndup(bytes + skipped, size - skipped);
}

char *bn_outside_follow(const char *dir, const char *name, const char *prefix)
{
    g_autofree char *file = bn_path_join(dir, name);
    g_autoptr(GBytes) text = bn_outside_read(file, BN_POINTER_MAX_BYTES);
    g_autofree char *value = bn_pointer_parse(text, prefix);
    char *real = NULL;

    if (!value)
        return NULL;
    g_autofree char *path = bn_path_join(*value == '/' ? "" : dir, value);
    return bn_host_resolve(path, &real) == 0 ? real : NULL;
}

char *bn_outside_git_dir(const char *top)
{
    g_autofree char *dot_git = bn_path_join(top, ".git");
    char *real = NULL;
    struct stat st;

    if (bn_host_stat(dot_git, true, &st) < 0)
        return NULL;
    if (!S_ISDIR(st.st_mode))
        return bn_outside_follow(top, ".git", BN_GITFILE_PREFIX);
    return bn_host_resolve(dot_git, &real) == 0 ? real : NULL;
}

char *bn_outside_work_tree(const char *dir)
{
    g_autofree char *top = g_strdup(dir);

    while (true) {
        g_autofree char *dot_git = bn_path_join(top, ".git");
        struct stat st;

        if (bn_host_stat(dot_git, false, &st) == 0)
            return g_steal_pointer(&top);
        if (g_str_equal(top, "/"))
            return NULL;
        char *parent = bn_path_parent(top);
        g_free(top);
        top = parent;
    }
}

static bool has_own(const char *dir, const char *name, uid_t owner)
{
    g_autofree char *path = bn_path_join(dir, name);
    struct stat st;

    return bn_host_stat(path, false, &st) == 0 && st.st_uid == owner;
}

char *bn_outside_checkout_top(const char *dir)
{
    g_autofree char *home = bn_host_resolve_loosely(g_get_home_dir());
    g_autofree char *top = g_strdup(dir);
    struct stat st;

    if (bn_host_stat(dir, true, &st) < 0)
        return NULL;
    while (!bn_path_below(top, home) && !g_str_equal(top, "/")) {
        if (has_own(top, ".git", st.st_uid) || has_own(top, ".jj", st.st_uid))
            return g_steal_pointer(&top);
        char *parent = bn_path_parent(top);
        g_free(top);
        top = parent;
    }
    return NULL;
}

GStrv bn_git_user_configs(void)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    const char *system = g_getenv("GIT_CONFIG_SYSTEM");
    const char *global = g_getenv("GIT_CONFIG_GLOBAL");
    g_autofree char *xdg = g_build_filename(g_get_user_config_dir(), "git", "config", NULL);
    g_autofree char *home = g_build_filename(g_get_home_dir(), ".gitconfig", NULL);

    g_strv_builder_add(paths, system && *system == '/' ? system : "/etc/gitconfig");
    if (global && *global == '/')
        g_strv_builder_add(paths, global);
    else
        g_strv_builder_add_many(paths, xdg, home, NULL);
    return g_strv_builder_end(paths);
}

static char *directory_named(const char *word)
{
    struct passwd entry;
    struct passwd *user = NULL;
    char room[4096];

    if (g_str_equal(word, "~"))
        return g_strdup(g_get_home_dir());
    if (*word == '~') {
        getpwnam_r(word + 1, &entry, room, sizeof room, &user);
        return user ? g_strdup(user->pw_dir) : NULL;
    }
    g_autofree char *git = bn_host_find_program("git");
    g_autofree char *real = git ? bn_host_resolve_loosely(git) : NULL;
    return real ? g_canonicalize_filename("../..", real) : NULL;
}

char *bn_git_expand(const char *value, const char *root)
{
    if (g_str_has_prefix(value, ":(optional)"))
        value += strlen(":(optional)");
    if (*value != '~' && !g_str_has_prefix(value, "%(prefix)/"))
        return g_strdup(value);

    const char *rest = strchrnul(value, '/');
    g_autofree char *word = g_strndup(value, (size_t)(rest - value));
    g_autofree char *start = *word == '%' && rest[1] == '/' ? g_strdup("") : directory_named(word);
    if (start)
        return g_strconcat(start, rest, NULL);
    for (const char *end = root; end; end = *end ? strchrnul(end + 1, '/') : NULL) {
        g_autofree char *guess = g_strdup_printf("%.*s/%s", (int)(end - root), root, rest);
        g_autofree char *tidy = g_canonicalize_filename(guess, "/");
        if (bn_path_below(root, tidy))
            return g_steal_pointer(&guess);
    }
    return g_strdup(value);
}

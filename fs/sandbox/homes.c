#include "fs/sandbox/homes.h"

#include "fs/base/path.h"

/* The first that applies is taken, so the more particular ones come first. */
static const struct {
    const char *variable;
    const char *usual;
    bool written;
} homes[] = {
    {"PIP_CACHE_DIR", ".cache/pip", true},
    {"UV_CACHE_DIR", ".cache/uv", true},
    {"GOCACHE", ".cache/go-build", true},
    {"XDG_CACHE_HOME", ".cache", true},
    {"XDG_CONFIG_HOME", ".config", true},
    {"PNPM_HOME", ".local/share/pnpm", true},
    {"MISE_DATA_DIR", ".local/share/mise", false},
    {"XDG_DATA_HOME", ".local/share", true},
    {"XDG_STATE_HOME", ".local/state", true},
    {"npm_config_cache", ".npm", true},
    {"CARGO_HOME", ".cargo", true},
    {"RUSTUP_HOME", ".rustup", false},
    {"PYENV_ROOT", ".pyenv", false},
    {"NVM_DIR", ".nvm", false},
    {"GRADLE_USER_HOME", ".gradle", true},
    {"CLAUDE_CONFIG_DIR", ".claude", true},
    {"CODEX_HOME", ".codex", true},
    {"GOPATH", "go", false},
};

static const char *value_of(size_t index)
{
    const char *value = g_getenv(homes[index].variable);

    return value && *value == '/' && !strchr(value, ':') ? value : NULL;
}

char *bn_homes_moved(const char *path)
{
    const char *relative = bn_path_below(g_get_home_dir(), path);

    for (size_t i = 0; relative && i < G_N_ELEMENTS(homes); i++) {
        const char *rest = bn_path_below(homes[i].usual, relative);

        if (rest && value_of(i)) {
            g_autofree char *moved = bn_path_join(value_of(i), rest);
            return g_str_equal(moved, path) ? NULL : g_steal_pointer(&moved);
        }
    }
    return NULL;
}

char *bn_homes_path(const char *relative)
{
    g_autofree char *usual = bn_path_join(g_get_home_dir(), relative);
    char *moved = bn_homes_moved(usual);

    return moved ? moved : g_steal_pointer(&usual);
}

GStrv bn_homes_written(void)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    for (size_t i = 0; i < G_N_ELEMENTS(homes); i++)
        if (homes[i].written && value_of(i))
            g_strv_builder_add(paths, value_of(i));
    return g_strv_builder_end(paths);
}

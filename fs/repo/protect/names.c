#include "fs/repo/protect/names.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/gate/gate.h"
#include "fs/store/probe.h"

typedef struct {
    const char *path;
    BnPart part;
} Row;

static const Row git_rows[] = {
    {"hooks", {BN_PROTECT_ALL, BN_WHAT_HOOKS}},
    {"config", {BN_PROTECT_CONFIG, BN_WHAT_CONFIG}},
    {"config.worktree", {BN_PROTECT_CONFIG, BN_WHAT_CONFIG}},
    {"commondir", {BN_PROTECT_ALL, BN_WHAT_POINTER}},
    {"objects/info/alternates", {BN_PROTECT_ALL, BN_WHAT_POINTER}},
    {"objects/info", {BN_PROTECT_WAY, BN_WHAT_DIRECTORY}},
    {"objects", {BN_PROTECT_PILLAR, BN_WHAT_DIRECTORY}},
    {"refs", {BN_PROTECT_PILLAR, BN_WHAT_DIRECTORY}},
    {"modules", {BN_PROTECT_WAY, BN_WHAT_DIRECTORY}},
    {"worktrees", {BN_PROTECT_WAY, BN_WHAT_DIRECTORY}},
    {0},
};

static const Row record_rows[] = {
    {"commondir", {BN_PROTECT_ALL, BN_WHAT_POINTER}},
    {"gitdir", {BN_PROTECT_ALL, BN_WHAT_POINTER}},
    {"config.worktree", {BN_PROTECT_CONFIG, BN_WHAT_CONFIG}},
    {"modules", {BN_PROTECT_WAY, BN_WHAT_DIRECTORY}},
    {"", {BN_PROTECT_PILLAR, BN_WHAT_DIRECTORY}},
    {0},
};

static const Row main_record_rows[] = {
    {"HEAD", {BN_PROTECT_ALL, BN_DETAIL_WORKTREE}},
    {"index", {BN_PROTECT_ALL, BN_DETAIL_WORKTREE}},
    {0},
};

static const Row dot_jj_rows[] = {
    {"repo", {BN_PROTECT_PILLAR, BN_WHAT_POINTER}},
    {"workspace-config-id", {BN_PROTECT_ALL, BN_WHAT_JJ_CONFIG}},
    {"workspace-config.toml", {BN_PROTECT_ALL, BN_WHAT_JJ_CONFIG}},
    {0},
};

static const Row jj_rows[] = {
    {"config-id", {BN_PROTECT_ALL, BN_WHAT_JJ_CONFIG}},
    {"config.toml", {BN_PROTECT_ALL, BN_WHAT_JJ_CONFIG}},
    {"store/git_target", {BN_PROTECT_ALL, BN_WHAT_POINTER}},
    {"store/type", {BN_PROTECT_ALL, BN_WHAT_POINTER}},
    {"store/git", {BN_PROTECT_WAY, BN_WHAT_DIRECTORY}},
    {"store", {BN_PROTECT_PILLAR, BN_WHAT_DIRECTORY}},
    {"op_store", {BN_PROTECT_PILLAR, BN_WHAT_DIRECTORY}},
    {0},
};

bool bn_name_is(const char *path, const char *name)
{
    return g_ascii_strcasecmp(bn_path_name(path), name) == 0;
}

unsigned bn_layout_kind_by_name(const char *dir)
{
    if (bn_name_is(dir, ".git"))
        return BN_DIR_GIT;
    return bn_name_is(dir, ".jj") ? BN_DIR_DOT_JJ : 0;
}

static mode_t type_in(BnStore *store, const char *dir, const char *name)
{
    g_autofree char *path = bn_path_join(dir, name);

    return bn_type_at(store, path);
}

unsigned bn_layout_kind(BnStore *store, const char *dir)
{
    unsigned kind = bn_layout_kind_by_name(dir);

    if (kind)
        return kind;
    /* HEAD comes and goes. Its absence must not unprotect a config. */
    if (type_in(store, dir, "objects") && type_in(store, dir, "refs")) {
        mode_t config = type_in(store, dir, "config");

        if ((config && !S_ISDIR(config)) || type_in(store, dir, "HEAD"))
            kind |= BN_DIR_GIT;
    }
    if (type_in(store, dir, "op_store") && type_in(store, dir, "store"))
        kind |= BN_DIR_JJ;
    return kind;
}

static BnPart look_up(const Row *rows, const char *rest)
{
    for (; rows->path; rows++) {
        size_t length = strlen(rows->path);

        if (g_ascii_strncasecmp(rest, rows->path, length) != 0)
            continue;
        if (!rest[length] || (rest[length] == '/' && rows->part.protection == BN_PROTECT_ALL))
            return rows->part;
    }
    return (BnPart){BN_PROTECT_NONE, NULL};
}

BnPart bn_layout_part(BnDirKind kind, const char *rest)
{
    if (kind == BN_DIR_GIT)
        return look_up(git_rows, rest);
    return look_up(kind == BN_DIR_JJ ? jj_rows : dot_jj_rows, rest);
}

BnPart bn_layout_record_part(const char *rest, bool foreign)
{
    if (!foreign)
        return look_up(record_rows, rest);
    /* `git gc` locks the refs of every worktree, to shorten their logs. */
    if (g_str_has_suffix(rest, ".lock"))
        return (BnPart){BN_PROTECT_NONE, NULL};
    return (BnPart){g_str_has_prefix(rest, "logs/") ? BN_PROTECT_REFLOG : BN_PROTECT_ALL,
                    BN_DETAIL_WORKTREE};
}

BnPart bn_layout_main_record_part(const char *rest)
{
    return look_up(main_record_rows, rest);
}

bool bn_layout_is_marker(const char *path)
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

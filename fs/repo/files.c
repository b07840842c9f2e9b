#include "fs/repo/files.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/repo/detect.h"

typedef struct {
    const char *pattern; /* a "*" takes slashes too */
    BnGitRole role;
} Rule;

/* The first that matches counts. */
static const Rule git_rules[] = {
    /* A bare repository's directory may hold the user's files too, such as a Cargo.lock. */
    {"refs/*.lock", BN_GIT_PRIVATE},
    {"logs/*.lock", BN_GIT_PRIVATE},
    {"objects/*.lock", BN_GIT_PRIVATE},
    {"reftable/*.lock", BN_GIT_PRIVATE},
    {"info/*.lock", BN_GIT_PRIVATE},
    {"rebase-*/*.lock", BN_GIT_PRIVATE},
    {"sequencer/*.lock", BN_GIT_PRIVATE},
    {"*HEAD.lock", BN_GIT_PRIVATE},
    {"*MERGE*.lock", BN_GIT_PRIVATE},
    {"index*.lock", BN_GIT_PRIVATE},
    {"next-index-*.lock", BN_GIT_PRIVATE},
    {"packed-refs*.lock", BN_GIT_PRIVATE},
    {"config.lock", BN_GIT_PRIVATE},
    {"config.worktree.lock", BN_GIT_PRIVATE},
    {"shallow.lock", BN_GIT_PRIVATE},
    {"gc.*.lock", BN_GIT_PRIVATE},
    {"worktrees/*.lock", BN_GIT_PRIVATE},
    {"modules/*.lock", BN_GIT_PRIVATE},
    {"gc.pid", BN_GIT_PRIVATE},
    {"objects/info/*alternates", BN_GIT_OTHER},
    {"objects/info/*", BN_GIT_PRIVATE},
    {"objects/pack/multi-pack-index*", BN_GIT_PRIVATE},
    {"objects/*tmp_*", BN_GIT_PRIVATE},
    {"objects/*", BN_GIT_OBJECT},
    {"lfs/objects/*", BN_GIT_OBJECT},
    {"sharedindex.*", BN_GIT_OBJECT},
    {"reftable/tables.list", BN_GIT_REFTABLE},
    {"reftable/*", BN_GIT_OBJECT},
    {"HEAD", BN_GIT_REF},
    {"refs/*", BN_GIT_REF},
    {"packed-refs", BN_GIT_PACKED_REFS},
    {"logs/*", BN_GIT_REFLOG},
    {"index", BN_GIT_INDEX},
    {"*_EDITMSG", BN_GIT_SCRATCH},
    {"ORIG_HEAD", BN_GIT_SCRATCH},
    {"FETCH_HEAD", BN_GIT_SCRATCH},
    {"AUTO_MERGE", BN_GIT_SCRATCH},
    {"info/refs", BN_GIT_SCRATCH},
    {"gc.log", BN_GIT_SCRATCH},
    {"*", BN_GIT_OTHER},
};

static const Rule jj_repo_rules[] = {
    {"store/git/*", BN_GIT_OTHER}, /* a git repository that the host lacks */
    {"*lock", BN_GIT_PRIVATE},
    {"op_heads/heads/*", BN_JJ_HEAD},
    {"store/extra/heads/*", BN_JJ_HEAD},
    {"store/extra/*", BN_GIT_OBJECT},
    {"op_store/*/*", BN_GIT_OBJECT},
    {"index/*/*", BN_GIT_OBJECT},
    {"*", BN_GIT_OTHER},
};

static const Rule jj_copy_rules[] = {
    {"*.lock", BN_GIT_PRIVATE},
    {"tree_state", BN_JJ_TREE_STATE},
    {"*", BN_GIT_OTHER},
};

static const Rule *rules_of(BnStore *host, const char *dir)
{
    unsigned kind = bn_repo_kind(host, dir);

    if (kind & BN_DIR_USABLE)
        return git_rules;
    if (kind & BN_DIR_JJ)
        return jj_repo_rules;
    return kind & BN_DIR_JJ_COPY ? jj_copy_rules : NULL;
}

/* The repository that a directory is or lies in. */
typedef struct {
    const Rule *rules; /* NULL for none */
    size_t length;     /* of its path */
} Owner;

static BnGitRole role_in(const Owner *owner, const char *path, const char **name)
{
    const char *below = path + owner->length + (owner->length > 0);
    g_autofree char *text = g_utf8_make_valid(below, -1);
    const Rule *rule = owner->rules;

    while (!g_pattern_match_simple(rule->pattern, text))
        rule++;
    if (name)
        *name = below;
    return rule->role;
}

/* A worktree may lie in its repository's directory, though not among its objects or refs. */
static Owner owner_of(BnStore *host, const char *dir, const Owner *above)
{
    Owner own = {rules_of(host, dir), strlen(dir)};

    if (own.rules || !above || !above->rules)
        return own;

    g_autofree char *marker = bn_path_join(dir, ".git");
    return role_in(above, marker, NULL) == BN_GIT_OTHER && bn_type_at(host, marker) ? own : *above;
}

GHashTable *bn_git_roles_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

BnGitRole bn_git_role_among(GHashTable *known, BnStore *host, const char *path, const char **name)
{
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    const Owner *owner = NULL;

    for (const char *below = path; *below && !owner;) {
        char *dir = bn_path_parent(below);

        owner = g_hash_table_lookup(known, dir);
        if (owner)
            g_free(dir);
        else
            g_ptr_array_add(unknown, dir);
        below = owner ? "" : dir;
    }
    for (guint i = unknown->len; i-- > 0;) {
        Owner found = owner_of(host, unknown->pdata[i], owner);

        owner = g_memdup2(&found, sizeof found);
        g_hash_table_insert(known, unknown->pdata[i], (void *)owner);
    }
    return owner && owner->rules ? role_in(owner, path, name) : BN_GIT_OUTSIDE;
}

BnGitRole bn_git_role(BnStore *host, const char *path, const char **name)
{
    g_autoptr(GHashTable) known = bn_git_roles_new();

    return bn_git_role_among(known, host, path, name);
}

static const char *const role_words[] = {
    [BN_GIT_OUTSIDE] = "plain",      [BN_GIT_OTHER] = "other",
    [BN_GIT_OBJECT] = "object",      [BN_GIT_SCRATCH] = "scratch",
    [BN_GIT_PRIVATE] = "private",    [BN_GIT_REF] = "ref",
    [BN_GIT_PACKED_REFS] = "packed", [BN_GIT_REFTABLE] = "reftable",
    [BN_GIT_REFLOG] = "reflog",      [BN_GIT_INDEX] = "index",
    [BN_JJ_HEAD] = "head",           [BN_JJ_TREE_STATE] = "tree-state",
};

const char *bn_git_role_word(BnGitRole role)
{
    return role_words[role];
}

bool bn_git_role_parse(const char *word, BnGitRole *role)
{
    for (size_t i = 0; i < G_N_ELEMENTS(role_words); i++) {
        if (g_strcmp0(word, role_words[i]) == 0) {
            *role = (BnGitRole)i;
            return true;
        }
    }
    return false;
}

bool bn_git_may_need_care(const char *path)
{
    const char *const names[] = {"HEAD", "index", "packed-refs", NULL};

    return g_strv_contains(names, bn_path_name(path)) || g_str_has_prefix(path, "refs/") ||
           strstr(path, "/refs/");
}

char *bn_git_dir(const char *path, const char *name)
{
    return g_strndup(path, name > path ? (size_t)(name - path) - 1 : 0);
}

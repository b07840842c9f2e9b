#include "fs/repo/needs.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/repo/config.h"
#include "fs/repo/detect.h"
#include "fs/repo/outside.h"

enum {
    JJ_ID_DIGITS = 20,
    JJ_MAX_FILE_BYTES = 1 << 20,
    /* Numbers of the fields in jj's protocol buffers. */
    CHECKOUT_OPERATION = 2,
    CHECKOUT_NAME = 3,
    INDEX_WORKSPACE = 1,
    WORKSPACE_NAME = 1,
    WORKSPACE_PATH = 2,
};

#define METADATA_PATH_TAG "\x0a"

typedef struct {
    const char *id_file;
    const char *old_file;
    const char *group;
} JjConfig;

static const JjConfig repo_config = {"config-id", "config.toml", "repos"};
static const JjConfig workspace_config = {"workspace-config-id", "workspace-config.toml",
                                          "workspaces"};

static char *config_entry(const JjConfig *config, const char *id)
{
    return g_build_filename(g_get_user_config_dir(), "jj", config->group, id, NULL);
}

static bool has_type(const char *dir, const char *name, mode_t type)
{
    g_autofree char *path = bn_path_join(dir, name);
    struct stat st;

    return bn_host_stat(path, true, &st) == 0 && (st.st_mode & S_IFMT) == type;
}

static bool leads_to(const char *dir, const char *value, const char *wanted)
{
    g_autofree char *path = bn_path_join(*value == '/' ? "" : dir, value);
    g_autofree char *real = NULL;

    return bn_host_resolve(path, &real) == 0 && g_str_equal(real, wanted);
}

static void doubt(BnRepoNeeds *needs, const char *pointer, const char *dir, const char *remedy)
{
    if (!needs->doubt)
        needs->doubt = g_strdup_printf(
            "%s points to %s, which does not point back to this workspace%s", pointer, dir, remedy);
}

static void add_dir(BnRepoNeeds *needs, const char *workspace, const char *dir)
{
    GPtrArray *dirs = needs->dirs;

    if (bn_path_below(workspace, dir))
        return;
    for (guint i = dirs->len; i-- > 0;) {
        if (bn_path_below(dirs->pdata[i], dir))
            return;
        if (bn_path_below(dir, dirs->pdata[i]))
            g_ptr_array_remove_index(dirs, i);
    }
    g_ptr_array_add(dirs, g_strdup(dir));
}

static bool is_git_dir(const char *dir)
{
    g_autoptr(BnStore) store = bn_outside_store(dir);
    const unsigned wanted = BN_DIR_GIT | BN_DIR_USABLE;

    return store && (bn_repo_kind(store, "") & wanted) == wanted;
}

/* The record must lie in the repository that it names, or anyone could write one. */
static bool is_record_of(const char *record, const char *common, const char *workspace)
{
    g_autofree char *parent = bn_path_parent(record);
    g_autofree char *records = bn_path_join(common, "worktrees");
    g_autofree char *dot_git = bn_path_join(workspace, ".git");
    g_autofree char *back = bn_outside_follow(record, "gitdir", "");

    return g_str_equal(parent, records) && g_strcmp0(back, dot_git) == 0 && is_git_dir(common);
}

static bool names_work_tree(const char *git_dir, const char *file, const char *workspace)
{
    g_autofree char *path = bn_path_join(git_dir, file);
    g_autoptr(GBytes) text = bn_outside_read(path, BN_GIT_CONFIG_MAX_BYTES);
    g_autoptr(GPtrArray) settings = text ? bn_git_config_parse(text, NULL) : g_ptr_array_new();

    for (guint i = settings->len; i-- > 0;) {
        const BnGitSetting *setting = settings->pdata[i];

        if (g_str_equal(setting->key, "core.worktree"))
            return setting->value && leads_to(git_dir, setting->value, workspace);
    }
    return false;
}

static void find_git(BnRepoNeeds *needs, const char *workspace)
{
    g_autofree char *git_dir = bn_outside_git_dir(workspace);

    if (!git_dir || bn_path_below(workspace, git_dir))
        return;

    g_autofree char *common = bn_outside_follow(git_dir, "commondir", "");
    bool points_back =
        common ? is_record_of(git_dir, common, workspace)
               : is_git_dir(git_dir) && (names_work_tree(git_dir, "config", workspace) ||
                                         names_work_tree(git_dir, "config.worktree", workspace));
    needs->kind = common ? "a linked git worktree" : "a git work tree apart from its repository";
    if (points_back)
        add_dir(needs, workspace, common ? common : git_dir);
    else
        doubt(needs, ".git", git_dir,
              common ? ". If you moved it, run `git worktree repair` in it, on the host." : "");
}

static bool read_varint(const guchar *bytes, size_t size, size_t *at, guint64 *value)
{
    *value = 0;
    for (unsigned shift = 0; *at < size && shift < 64; shift += 7) {
        guchar byte = bytes[(*at)++];

        *value |= (guint64)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return true;
    }
    return false;
}

/* The next field with this number, from *at on, in a message of bytes and integers; or NULL. */
static GBytes *next_field(GBytes *message, unsigned number, size_t *at)
{
    size_t size = 0;
    const guchar *bytes = message ? g_bytes_get_data(message, &size) : NULL;
    guint64 tag;
    guint64 length;

    while (read_varint(bytes, size, at, &tag) && read_varint(bytes, size, at, &length)) {
        if (tag % 8 == 0)
            continue;
        if (tag % 8 != 2 || length > size - *at)
            break;
        *at += length;
        if (tag / 8 == number)
            return g_bytes_new_from_bytes(message, *at - length, length);
    }
    return NULL;
}

static GBytes *field(GBytes *message, unsigned number)
{
    size_t at = 0;

    return next_field(message, number, &at);
}

/* Where the repository says that the workspace of this name is; NULL if it keeps no such record. */
static char *recorded_path(const char *repo, GBytes *name)
{
    g_autofree char *file = bn_path_join(repo, "workspace_store/index");
    g_autoptr(GBytes) index = bn_outside_read(file, JJ_MAX_FILE_BYTES);
    size_t at = 0;

    while (true) {
        g_autoptr(GBytes) entry = next_field(index, INDEX_WORKSPACE, &at);
        g_autoptr(GBytes) its_name = field(entry, WORKSPACE_NAME);
        g_autoptr(GBytes) path = field(entry, WORKSPACE_PATH);

        if (!entry)
            return NULL;
        if (name && its_name && g_bytes_equal(name, its_name))
            return bn_pointer_parse(path, "");
    }
}

/*
 * Older versions of jj record no path. There the workspace must name one of the repository's
 * operations, whose ids cannot be guessed.
 */
static bool jj_points_back(const char *repo, const char *workspace)
{
    g_autofree char *file = bn_path_join(workspace, ".jj/working_copy/checkout");
    g_autoptr(GBytes) checkout = bn_outside_read(file, JJ_MAX_FILE_BYTES);
    g_autoptr(GBytes) name = field(checkout, CHECKOUT_NAME);
    g_autoptr(GBytes) operation = field(checkout, CHECKOUT_OPERATION);
    g_autofree char *recorded = recorded_path(repo, name);

    if (recorded)
        return leads_to(repo, recorded, workspace);
    if (!operation)
        return false;

    g_autoptr(GString) stored = g_string_new("op_store/operations/");
    const guchar *id = g_bytes_get_data(operation, NULL);
    for (size_t i = 0; i < g_bytes_get_size(operation); i++)
        g_string_append_printf(stored, "%02x", id[i]);
    return has_type(repo, stored->str, S_IFREG);
}

static void stand_in_free(void *data)
{
    BnStandIn *stand_in = data;

    g_free(stand_in->path);
    g_free(stand_in->text);
    g_free(stand_in);
}

static void add_stand_in(BnRepoNeeds *needs, const char *dir, const char *name, const char *text)
{
    BnStandIn *stand_in = g_new(BnStandIn, 1);

    *stand_in = (BnStandIn){bn_path_join(dir, name), g_strdup(text)};
    g_ptr_array_add(needs->jj_stand_ins, stand_in);
}

/* No link is followed here: its target's content would end up in the sandbox. */
static void stand_in_for_old_config(BnRepoNeeds *needs, const char *dir, const JjConfig *config)
{
    g_autoptr(BnRoot) root = NULL;
    g_autoptr(GBytes) text = NULL;

    if (bn_root_new(dir, &root) < 0 || !g_str_equal(bn_root_path(root), dir) ||
        bn_root_read(root, config->old_file, JJ_MAX_FILE_BYTES, &text) < 0)
        return;

    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, dir, -1);
    id[JJ_ID_DIGITS] = '\0';
    g_autofree char *entry = config_entry(config, id);
    g_autoptr(GString) metadata = g_string_new(METADATA_PATH_TAG);
    for (size_t length = strlen(dir); length > 0; length >>= 7)
        g_string_append_c(metadata, (char)(length > 0x7f ? (length & 0x7f) | 0x80 : length));
    g_string_append(metadata, dir);

    add_stand_in(needs, dir, config->id_file, id);
    add_stand_in(needs, entry, "metadata.binpb", metadata->str);
    add_stand_in(needs, entry, "config.toml",
                 g_bytes_get_size(text) > 0 ? g_bytes_get_data(text, NULL) : "");
}

static void add_jj_config(BnRepoNeeds *needs, const char *dir, const JjConfig *config)
{
    g_autofree char *path = bn_path_join(dir, config->id_file);
    g_autoptr(GBytes) text = bn_outside_read(path, BN_POINTER_MAX_BYTES);
    g_autofree char *id = bn_pointer_parse(text, "");

    if (!text)
        stand_in_for_old_config(needs, dir, config);
    if (!id || strlen(id) != JJ_ID_DIGITS || strspn(id, "0123456789abcdefABCDEF") != JJ_ID_DIGITS)
        return;
    g_autofree char *entry = config_entry(config, id);
    if (has_type(entry, "", S_IFDIR))
        g_ptr_array_add(needs->jj_config, g_steal_pointer(&entry));
}

/* Only a .git beside the repository's own .jj: git_target could name any other. */
static void add_colocated_git(BnRepoNeeds *needs, const char *workspace, const char *repo)
{
    g_autofree char *store = bn_path_join(repo, "store");
    g_autofree char *target = bn_outside_follow(store, "git_target", "");
    g_autofree char *beside = g_canonicalize_filename("../../.git", repo);

    if (!target || bn_path_below(repo, target))
        return;
    if (g_str_equal(target, beside) && is_git_dir(target))
        add_dir(needs, workspace, target);
    else
        doubt(needs, "jj's git_target", target, "");
}

static void find_jj(BnRepoNeeds *needs, const char *workspace)
{
    g_autofree char *dot_jj = bn_path_join(workspace, ".jj");
    g_autofree char *own = bn_path_join(dot_jj, "repo");
    g_autofree char *repo = NULL;

    if (!has_type(dot_jj, "", S_IFDIR))
        return;
    add_jj_config(needs, dot_jj, &workspace_config);
    if (has_type(own, "", S_IFDIR))
        bn_host_resolve(own, &repo);
    else
        repo = bn_outside_follow(dot_jj, "repo", "");
    if (!repo)
        return;

    if (!bn_path_below(workspace, repo)) {
        needs->kind = "a second jj workspace";
        if (!jj_points_back(repo, workspace)) {
            doubt(needs, ".jj/repo", repo, "");
            return;
        }
        add_dir(needs, workspace, repo);
        add_colocated_git(needs, workspace, repo);
    }
    add_jj_config(needs, repo, &repo_config);
}

BnRepoNeeds *bn_repo_needs_find(BnRoot *workspace)
{
    BnRepoNeeds *needs = g_new0(BnRepoNeeds, 1);

    needs->dirs = g_ptr_array_new_with_free_func(g_free);
    needs->jj_config = g_ptr_array_new_with_free_func(g_free);
    needs->jj_stand_ins = g_ptr_array_new_with_free_func(stand_in_free);
    find_git(needs, bn_root_path(workspace));
    find_jj(needs, bn_root_path(workspace));
    return needs;
}

void bn_repo_needs_free(BnRepoNeeds *needs)
{
    if (!needs)
        return;
    g_ptr_array_unref(needs->dirs);
    g_ptr_array_unref(needs->jj_config);
    g_ptr_array_unref(needs->jj_stand_ins);
    g_free(needs->doubt);
    g_free(needs);
}

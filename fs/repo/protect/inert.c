#include "fs/repo/protect/inert.h"

#include <string.h>

#include "fs/base/path.h"

typedef enum {
    TEXT, /* may be set, changed and unset */
    ANY,  /* the same, but to nothing that could be taken for an option */
    TAG_OPTION,
    AT_BIRTH,  /* in a new repository only, and to no path */
    MODULE,    /* a place among the repository's own modules, for a submodule that had none */
    FIRST_URL, /* an ordinary URL, for a remote or submodule that had none */
    REMOTE,    /* a remote's name, or an ordinary URL */
    NO_BANG,   /* any value but a "!command" */
    BARE,      /* any value, unless the hooks would move */
    WORKTREE,  /* a submodule's directory in the workspace, unless the hooks would move */
} Leeway;

/* A "*" between two dots is any subsection; at the end it is any name, with or without one. */
static const struct {
    const char *key;
    Leeway leeway;
} inert[] = {
    {"branch.*.merge", ANY},
    {"branch.*.rebase", ANY},
    {"branch.*.description", TEXT},
    {"branch.*.vscode-merge-base", ANY},
    {"branch.*.gh-merge-base", ANY},
    {"branch.*.remote", REMOTE},
    {"branch.*.pushremote", REMOTE},
    {"branch.autosetupmerge", ANY},
    {"branch.autosetuprebase", ANY},

    {"user.name", ANY},
    {"user.email", ANY},
    {"user.useconfigonly", ANY},
    {"author.name", ANY},
    {"author.email", ANY},
    {"committer.name", ANY},
    {"committer.email", ANY},

    {"remote.*.url", FIRST_URL},
    {"remote.*.fetch", ANY},
    {"remote.*.tagopt", TAG_OPTION},
    {"remote.*.prune", ANY},
    {"remote.*.gh-resolved", ANY},
    {"remote.*.mirror", AT_BIRTH},
    {"remote.*.promisor", AT_BIRTH},
    {"remote.*.partialclonefilter", AT_BIRTH},
    {"remote.pushdefault", REMOTE},

    {"submodule.*.url", FIRST_URL},
    {"submodule.*.update", NO_BANG},
    {"submodule.*.active", ANY},
    {"submodule.*.branch", ANY},
    {"submodule.*.gitdir", MODULE},
    {"submodule.active", ANY},
    {"core.worktree", WORKTREE},

    {"core.sparsecheckout", ANY},
    {"core.sparsecheckoutcone", ANY},
    {"index.sparse", ANY},
    {"extensions.worktreeconfig", ANY},

    {"core.repositoryformatversion", ANY},
    {"core.filemode", ANY},
    {"core.bare", BARE},
    {"core.logallrefupdates", ANY},
    {"core.symlinks", AT_BIRTH},
    {"core.ignorecase", AT_BIRTH},
    {"core.precomposeunicode", AT_BIRTH},
    {"extensions.objectformat", AT_BIRTH},
    {"extensions.refstorage", AT_BIRTH},
    {"extensions.submodulepathconfig", AT_BIRTH},
    {"extensions.relativeworktrees", ANY},
    {"lfs.repositoryformatversion", ANY},

    {"advice.*", ANY},
    {"color.*", ANY},
    {"core.autocrlf", ANY},
    {"core.eol", ANY},
    {"core.quotepath", ANY},
    {"fetch.prune", ANY},
    {"gc.auto", ANY},
    {"init.defaultbranch", ANY},
    {"merge.conflictstyle", ANY},
    {"pull.ff", ANY},
    {"pull.rebase", ANY},
    {"push.autosetupremote", ANY},
    {"push.default", ANY},
    {"rebase.autosquash", ANY},
    {"rebase.autostash", ANY},
    {"rerere.enabled", ANY},
};

static bool key_fits(const char *pattern, const char *key)
{
    const char *star = strchr(pattern, '*');

    if (!star)
        return g_str_equal(pattern, key);
    return strlen(key) >= strlen(pattern) && strncmp(pattern, key, star - pattern) == 0 &&
           g_str_has_suffix(key, star + 1);
}

/* No remote helper, and nothing that ssh could take for an option or a shell for a command. */
static bool is_ordinary_url(const char *url)
{
    static const char *const schemes[] = {"https", "http", "ssh", "git", "file", NULL};

    if (!url || !*url || *url == '-')
        return false;
    for (const char *c = url; *c; c++) {
        if (g_ascii_iscntrl(*c))
            return false;
    }

    size_t head = strcspn(url, ":/");
    if (url[head] != ':')
        return true; /* a path */
    if (url[head + 1] == ':' && url[0] != '[')
        return false;

    g_autofree char *scheme = g_strndup(url, head);
    bool has_scheme = g_str_has_prefix(url + head, "://");
    if (has_scheme && !g_strv_contains(schemes, scheme))
        return false;

    const char *start = has_scheme ? url + head + strlen("://") : url;
    g_autofree char *escaped = g_strndup(start, has_scheme ? strcspn(start, "/") : head);
    g_autofree char *host = g_uri_unescape_string(escaped, NULL);
    if (!host || *host == '-' || strstr(host, "@-") || strstr(host, "[-"))
        return false;
    return g_str_has_prefix(scheme, "http") && has_scheme
               ? !strpbrk(host, "\r\n")
               : !strpbrk(host, " \t\r\n`$;&|<>(){}'\"\\");
}

static bool is_submodule_dir(const BnConfigChange *change, const char *value)
{
    const char *below = bn_path_below(change->workspace, change->git_dir);

    if (!value || !strstr(below ? below : change->git_dir, "/modules/"))
        return false;

    g_autofree char *dir = g_canonicalize_filename(value, change->git_dir);
    const char *inside = bn_path_below(change->workspace, dir);
    if (!inside || !*inside)
        return false;
    g_autofree char *names = g_strconcat("/", inside, "/", NULL);
    return !strcasestr(names, "/.git/") && !strcasestr(names, "/.jj/");
}

/* git writes ".git/modules/NAME", which starts at the work tree, or the same as an absolute path.
 */
static bool is_module_dir(const BnConfigChange *change, const char *value)
{
    const char *rest = bn_path_below(*value == '/' ? change->git_dir : ".git", value);

    return rest && !bn_path_climbs(rest) && g_str_has_prefix(rest, "modules/");
}

/* git passes the names of remotes, branches and submodules on. A remote with no URL is its own. */
static bool has_plain_subsection(const char *key)
{
    const char *start = strchr(key, '.');
    const char *end = strrchr(key, '.');

    if (start == end)
        return true;
    g_autofree char *name = g_strndup(start + 1, end - start - 1);
    return g_str_has_prefix(key, "remote.") ? is_ordinary_url(name)
                                            : *name != '-' && !bn_path_climbs(name);
}

/* Whether the setting may come or go freely. `had` holds the keys of the old text. */
static bool is_free(const BnConfigChange *change, GHashTable *had, const BnGitSetting *setting)
{
    const char *value = setting->value ? setting->value : "";

    if (!has_plain_subsection(setting->key))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(inert); i++) {
        if (!key_fits(inert[i].key, setting->key))
            continue;
        switch (inert[i].leeway) {
        case TEXT:
            return true;
        case ANY:
            return *value != '-';
        case TAG_OPTION:
            return g_str_equal(value, "--tags") || g_str_equal(value, "--no-tags");
        case AT_BIRTH:
            return !change->old && *value != '-' && !strchr(value, '/');
        case MODULE:
            return !g_hash_table_contains(had, setting->key) && is_module_dir(change, value);
        case FIRST_URL:
            return !g_hash_table_contains(had, setting->key) && is_ordinary_url(setting->value);
        case REMOTE:
            return is_ordinary_url(setting->value);
        case NO_BANG:
            return setting->value && !strchr(setting->value, '!');
        case BARE:
            return !change->relative_hooks;
        case WORKTREE:
            return !change->relative_hooks && is_submodule_dir(change, setting->value);
        }
    }
    return false;
}

static GPtrArray *fixed_settings(const BnConfigChange *change, GHashTable *had, GPtrArray *settings)
{
    GPtrArray *fixed = g_ptr_array_new();

    for (guint i = 0; i < settings->len; i++) {
        if (!is_free(change, had, settings->pdata[i]))
            g_ptr_array_add(fixed, settings->pdata[i]);
    }
    return fixed;
}

static gboolean same_setting(const void *first, const void *second)
{
    const BnGitSetting *a = first;
    const BnGitSetting *b = second;

    return g_str_equal(a->key, b->key) && g_strcmp0(a->value, b->value) == 0;
}

/* All that is not free must stay as it is, and in its order, since the last value wins. */
static char *compare(const BnConfigChange *change, GPtrArray *old, GPtrArray *new)
{
    g_autoptr(GHashTable) had = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < old->len; i++)
        g_hash_table_add(had, ((BnGitSetting *)old->pdata[i])->key);

    g_autoptr(GPtrArray) before = fixed_settings(change, had, old);
    g_autoptr(GPtrArray) after = fixed_settings(change, had, new);
    for (guint i = 0; i < MAX(before->len, after->len); i++) {
        const BnGitSetting *was = i < before->len ? before->pdata[i] : NULL;
        const BnGitSetting *is = i < after->len ? after->pdata[i] : NULL;

        if (was && is && same_setting(was, is))
            continue;
        bool added = is && !g_ptr_array_find_with_equal_func(before, is, same_setting, NULL);
        const BnGitSetting *culprit = added || !was ? is : was;
        return g_strdup(culprit ? culprit->key : "");
    }
    return NULL;
}

char *bn_config_change_objection(const BnConfigChange *change)
{
    g_autoptr(GBytes) old_text = change->old ? g_bytes_ref(change->old) : g_bytes_new("", 0);
    bool valid = false;
    g_autoptr(GPtrArray) old = bn_git_config_parse(old_text, NULL);
    g_autoptr(GPtrArray) new = bn_git_config_parse(change->new, &valid);

    if (!valid)
        return g_strdup("not valid git config");
    char *objection = compare(change, old, new);
    if (objection)
        return objection;

    /* Editors and prompts read it with libgit2, unless it was beyond them already. */
    g_autoptr(GPtrArray) other_old = NULL;
    g_autoptr(GPtrArray) other_new = NULL;
    if (!bn_git_config_parse_libgit2(old_text, &other_old) ||
        !bn_git_config_parse_libgit2(change->new, &other_new))
        return g_strdup("libgit2 is needed to judge it");
    if (!other_new)
        return other_old ? g_strdup("not valid git config") : NULL;
    return compare(change, other_old ? other_old : old, other_new);
}

#include "fs/sandbox/advice.h"

#include <fnmatch.h>
#include <pwd.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/base/text.h"
#include "fs/draft/changes.h"
#include "fs/host/host.h"
#include "fs/log/location.h"
#include "fs/policy/glob.h"
#include "fs/policy/keys.h"
#include "fs/repo/needs.h"
#include "fs/repo/outside.h"
#include "fs/sandbox/home.h"
#include "fs/sandbox/secrets.h"
#include "fs/sandbox/unshown.h"

enum {
    MAX_NAMED = 5
};

enum {
    ADVICE_COMMAND,
    ADVICE_GLOB,
    ADVICE_TEXT,
    ADVICE_WORDS
};

/* The top of the checkout that the workspace lies within; else NULL. */
static char *top_above(const BnWorkspace *workspace)
{
    g_autofree char *top = bn_outside_checkout_top(workspace->path);

    return g_strcmp0(top, workspace->path) != 0 ? g_steal_pointer(&top) : NULL;
}

/* The home's daemon sets aside what is in a mount point's way, and that may be a tool's settings.
 */
static void warn_of_displacing(const BnAdviser *adviser)
{
    for (guint i = 0; i < adviser->map->places->len; i++) {
        const BnPlace *place = adviser->map->places->pdata[i];
        BnStat stat;

        if (place->kind != BN_PLACE_LINK || !bn_place_is_private(place->cover))
            continue;
        g_autofree char *stored = bn_home_stored_path(place->cover, place->path);
        if (bn_root_stat(adviser->home, stored, &stat) == 0 && !S_ISLNK(stat.st.st_mode) &&
            stat.st.st_size > 0)
            bn_say("the private home's own %s gives way to the host's, and is kept beside it as "
                   "%s.displaced-N",
                   place->path, bn_path_name(place->path));
    }
}

/* A sandbox has no capabilities, so access(2) cannot answer for root. An ACL may let anybody in. */
static void warn_of_other_owner(const BnWorkspace *workspace)
{
    BnHandle top = bn_root_handle(workspace->root);
    BnStat stat;

    if (bn_handle_stat(top, &stat) < 0 || stat.st.st_uid == geteuid())
        return;
    bool in_group = stat.st.st_gid == getegid() || group_member(stat.st.st_gid);
    if (stat.st.st_mode & (in_group ? S_IWGRP : S_IWOTH) ||
        (stat.st.st_mode & S_IWGRP &&
         bn_handle_get_xattr(top, "system.posix_acl_access", NULL, 0) > 0))
        return;

    const struct passwd *user = getpwuid(stat.st.st_uid);
    g_autofree char *owner =
        user ? g_strdup(user->pw_name) : g_strdup_printf("#%u", stat.st.st_uid);
    g_autofree char *word = bn_text_shell_word(owner);
    bn_say("%s belongs to %s%s, so the command cannot write there, even in a draft; run beneath as "
           "that user: sudo -u %s beneath run ...",
           workspace->path, owner,
           geteuid() == 0 ? ", and root has no privileges in a sandbox" : "", word);
}

void bn_advise_at_start(const BnAdviser *adviser, const char *program)
{
    const BnSettings *settings = adviser->settings;
    const char *workspace = adviser->workspace->path;
    const char *name = bn_path_name(program);

    warn_of_displacing(adviser);
    if (settings->quiet)
        return;
    if (!settings->read_only)
        warn_of_other_owner(adviser->workspace);
    g_autoptr(BnRepoNeeds) needs = bn_repo_needs_find(adviser->workspace->root);
    g_autofree char *top = top_above(adviser->workspace);
    if (needs->kind && !settings->repo)
        bn_say("%s is %s, whose repository lies outside; to use that, add --repo", workspace,
               needs->kind);
    if (top)
        bn_say("%s lies within the checkout %s, of which nothing else is shown; to work in all of "
               "it, with git or jj, add --top",
               workspace, top);
    if (!settings->profile && g_strv_contains((const char *const *)settings->profiles, name))
        bn_say("%s has a profile, which says what it needs in a sandbox; to use that, add "
               "--profile %s",
               name, name);
}

static bool names_a_switch_that_is_on(const BnSettings *settings, const char *text)
{
    for (const BnKey *key = bn_keys; key->name; key++) {
        g_autofree char *flag = g_strconcat("--", key->name, NULL);

        if (key->type == BN_KEY_SWITCH && G_STRUCT_MEMBER(bool, settings, key->offset) &&
            strstr(text, flag))
            return true;
    }
    return false;
}

/* A tool that made its own directory in the private home goes on to miss names in that. */
static bool is_about_the_host(const char *glob, const char *path)
{
    g_autofree char *parent = bn_path_parent(path);
    struct stat st;

    return bn_host_stat(bn_glob_matches(glob, parent) ? parent : path, true, &st) == 0;
}

/* Adds the text of the last `advice` that fits, once. Returns whether one does. */
static bool add_advice(const BnSettings *settings, const BnAuditRecord *clue, GPtrArray *texts)
{
    const char *subject = bn_record_is(clue, BN_REASON_GIT_CONFIG) ? clue->detail : clue->path;

    for (guint i = settings->advice->len; i-- > 0;) {
        g_auto(GStrv) words = g_strsplit(settings->advice->pdata[i], " ", ADVICE_WORDS);
        const char *text = words[ADVICE_TEXT];

        if (fnmatch(words[ADVICE_COMMAND], clue->command, 0) != 0 ||
            !bn_glob_matches(words[ADVICE_GLOB], subject) ||
            (bn_record_is(clue, BN_REASON_NOT_SHOWN) &&
             !is_about_the_host(words[ADVICE_GLOB], clue->path)))
            continue;
        if (!names_a_switch_that_is_on(settings, text) &&
            !g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
            g_ptr_array_add(texts, g_strdup(text));
        return true;
    }
    return false;
}

static bool was_made_since(const BnAdviser *adviser, const char *path)
{
    const BnPlace *place = bn_map_find(adviser->map, path);
    BnStat stat;

    if (!bn_place_is_private(place))
        return false;
    g_autofree char *stored = bn_home_stored_path(place, path);
    return bn_root_stat(adviser->home, stored, &stat) == 0;
}

/*
 * Programs try many paths that they can do without: settings under dot-names, and files in each
 * directory above their own. So of a command that succeeded only other files count, and programs.
 */
static bool probably_mattered(const BnAdviser *adviser, const char *path, bool failed)
{
    g_autofree char *parent = bn_path_parent(path);
    struct stat st;

    if (bn_globs_match(adviser->settings->routine->pdata, path) || was_made_since(adviser, path) ||
        bn_host_stat(path, true, &st) < 0)
        return false;
    return failed || (S_ISREG(st.st_mode) &&
                      ((st.st_mode & S_IXUSR) ||
                       (!strstr(path, "/.") && !bn_path_below(parent, adviser->workspace->path))));
}

/* What --top or --repo would show is not to be exposed, and has been spoken of at the start. */
static void drop_repositories(const BnAdviser *adviser, GPtrArray *paths)
{
    if (paths->len == 0)
        return;

    g_autoptr(BnRepoNeeds) needs = bn_repo_needs_find(adviser->workspace->root);
    g_autofree char *top = top_above(adviser->workspace);
    for (guint i = paths->len; i-- > 0;) {
        const char *path = paths->pdata[i];

        if ((top && bn_path_below(top, path)) || (needs->kind && bn_path_in_repository(path)))
            g_ptr_array_remove_index(paths, i);
    }
}

static void append_line(GString *message, const char *start, const char *text)
{
    g_string_append(message, start);
    bn_text_append_escaped(message, text, strlen(text));
    g_string_append_c(message, '\n');
}

/* The last are named, since a command tends to fail soon after the cause. */
static void append_remedies(GString *message, const BnSettings *settings, const GPtrArray *paths)
{
    guint first = paths->len - MIN(paths->len, MAX_NAMED);

    if (paths->len > 0)
        g_string_append(message, "beneath: looked for, and on the host but not in the sandbox; to "
                                 "show it, add:\n");
    for (guint i = first; i < paths->len; i++) {
        g_autofree char *remedy = bn_unshown_remedy(settings, paths->pdata[i]);
        append_line(message, "  ", remedy);
    }
    if (first > 0)
        g_string_append_printf(message, "  and %u more, which `beneath log` has\n", first);
}

static void log_miss(const BnAdviser *adviser, BnAudit **log, const BnAuditRecord *clue,
                     const char *path)
{
    if (!*log)
        *log = bn_workspace_audit(adviser->workspace, adviser->settings, NULL);
    if (*log)
        bn_audit_write(*log, &(BnAuditRecord){.operation = "lookup",
                                              .path = path,
                                              .reason = clue->reason,
                                              .command = *clue->command ? clue->command : NULL});
}

char *bn_advise_at_end(const BnAdviser *adviser, const BnClues *clues, bool failed)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    const GArray *list = bn_clues_list(clues);
    g_autoptr(BnAudit) log = NULL;
    GString *message = g_string_new(NULL);

    for (guint i = 0; i < list->len; i++) {
        const BnAuditRecord *clue = &g_array_index(list, BnAuditRecord, i);
        g_autofree char *path = bn_unshown_sought(adviser->map, adviser->workspace, clue);
        bool advised = add_advice(adviser->settings, clue, texts);

        if (!path || g_hash_table_contains(seen, path) || !bn_unshown_exists(adviser->map, path))
            continue;
        if (bn_record_is(clue, BN_REASON_NOT_SHOWN))
            log_miss(adviser, &log, clue, path);
        else if (bn_secrets_listed(adviser->settings, path))
            continue; /* a link that leads to a credential is likelier bait than a need */
        if (!advised && probably_mattered(adviser, path, failed))
            g_ptr_array_add(paths, path);
        g_hash_table_add(seen, g_steal_pointer(&path));
    }
    if (adviser->settings->quiet)
        return g_string_free(message, FALSE);
    drop_repositories(adviser, paths);
    append_remedies(message, adviser->settings, paths);
    for (guint i = 0; i < texts->len; i++)
        append_line(message, "beneath: ", texts->pdata[i]);
    return g_string_free(message, FALSE);
}

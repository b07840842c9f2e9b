#include "fs/draft/checkout-update.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/draft/checkout.h"
#include "fs/draft/note.h"
#include "fs/draft/refresh.h"
#include "fs/repo/history/heads.h"
#include "fs/repo/refs.h"

#define TAKING_TRIES 20

/* One repository of an overlay that is not being served. */
typedef struct {
    BnStore *overlay;
    const char *git_dir;
    GHashTable *changed;   /* paths */
    GHashTable *unchanged; /* paths that were only taken */
    GHashTable *packed;    /* the draft's own packed refs and those it began with, or both NULL */
    GHashTable *base;
    bool moved_branch;
    bool removed_ref;
} Survey;

static void read_packed(Survey *survey)
{
    g_autofree char *path = bn_path_join(survey->git_dir, "packed-refs");
    g_autofree char *note = bn_overlay_note(survey->overlay, path);
    g_autofree char *text = NULL;

    if (!bn_note_packed_text(note) ||
        bn_git_read_packed(survey->overlay, survey->git_dir, &text) < 0)
        return;
    survey->packed = bn_git_parse_packed(text);
    survey->base = bn_git_parse_packed(bn_note_packed_text(note));
}

static bool is_state_file(const char *name)
{
    return bn_checkout_has_file(bn_path_name(name)) &&
           (!strchr(name, '/') || g_pattern_match_simple("worktrees/*", name)) &&
           !strstr(name, "/logs/") && !strstr(name, "/refs/");
}

/* A worktree that the host has removed since has no roles any more, so these go by name. */
static void survey_path(Survey *survey, const char *path, const char *name)
{
    bool is_ref = g_str_has_prefix(name, "refs/");
    g_autofree char *dir = bn_path_parent(name);
    bool decided = bn_overlay_decides(survey->overlay, path);

    if ((!is_ref && !is_state_file(name) && !g_str_equal(bn_path_name(dir), "reftable")) ||
        !(decided || (is_ref && survey->packed)))
        return;

    g_autofree char *base = bn_overlay_note(survey->overlay, path);
    g_autofree char *now = NULL;
    BnGitRole role = bn_note_ref_value(base)                    ? BN_GIT_REF
                     : g_str_equal(bn_path_name(name), "index") ? BN_GIT_INDEX
                                                                : BN_GIT_OTHER;
    BnStat stat;
    int result = bn_store_probe(survey->overlay, path, &stat);
    if (S_ISDIR(stat.st.st_mode) || (is_ref && role != BN_GIT_REF))
        return;
    if (result == 0 && stat.st.st_mode && decided)
        result = bn_note_in_role(survey->overlay, path, &stat, role, &now);
    else if (is_ref && survey->packed && g_hash_table_contains(survey->packed, name))
        now = bn_note_of_ref(g_hash_table_lookup(survey->packed, name));

    if (result < 0 || !bn_notes_equal(now, base)) {
        bn_paths_add(survey->changed, "", path);
        survey->moved_branch |= g_str_has_prefix(name, BN_BRANCHES) && now;
        survey->removed_ref |= is_ref && !stat.st.st_mode;
    } else if (!survey->packed || g_strcmp0(g_hash_table_lookup(survey->packed, name),
                                            g_hash_table_lookup(survey->base, name)) == 0) {
        /* Otherwise the note is all that says what the packed value stands for. */
        bn_paths_add(survey->unchanged, "", path);
    }
}

/* Where nothing stood there is no note, so the checkouts' paths are looked at as well. */
static void survey_all(Survey *survey, const GPtrArray *checkouts, const GPtrArray *noted)
{
    g_autoptr(GHashTable) paths = bn_paths_new();
    GHashTableIter each;
    void *path;

    read_packed(survey);
    for (guint i = 0; i < checkouts->len; i++)
        bn_paths_add_checkout(survey->overlay, checkouts->pdata[i], paths);
    for (guint i = 0; i < noted->len; i++)
        bn_paths_add(paths, "", noted->pdata[i]);
    g_hash_table_iter_init(&each, paths);
    while (g_hash_table_iter_next(&each, &path, NULL)) {
        const char *name = bn_path_below(survey->git_dir, path);

        if (name)
            survey_path(survey, path, name);
    }
}

static gboolean is_in(void *path, void *unused, void *set)
{
    (void)unused;
    return g_hash_table_contains(set, path);
}

static bool any_in(GHashTable *paths, GHashTable *set)
{
    GHashTableIter each;
    void *path;

    g_hash_table_iter_init(&each, paths);
    while (g_hash_table_iter_next(&each, &path, NULL)) {
        if (g_hash_table_contains(set, path))
            return true;
    }
    return false;
}

/* Returns whether the checkout has to stay as it is, and then keeps its paths from release. */
static bool keep_if_changed(const Survey *survey, const char *checkout)
{
    g_autofree char *hosts =
        bn_checkout_branch(bn_overlay_baseline(survey->overlay), checkout, survey->git_dir);
    g_autoptr(GHashTable) paths = bn_paths_new();

    bn_paths_add_checkout(survey->overlay, checkout, paths);
    if (!any_in(paths, survey->changed) &&
        !(hosts && g_hash_table_contains(survey->changed, hosts)))
        return false;
    g_hash_table_foreach_remove(survey->unchanged, is_in, paths);
    return true;
}

/* Whether the draft's packed-refs says what the host's did, and keeps no removed ref away. */
static bool packed_is_unchanged(const Survey *survey)
{
    GHashTableIter each;
    void *name;
    void *value;

    if (!survey->packed || survey->removed_ref ||
        g_hash_table_size(survey->packed) != g_hash_table_size(survey->base))
        return false;
    g_hash_table_iter_init(&each, survey->packed);
    while (g_hash_table_iter_next(&each, &name, &value)) {
        if (g_strcmp0(g_hash_table_lookup(survey->base, name), value) != 0)
            return false;
    }
    return true;
}

static void update_repository(BnStore *overlay, const char *git_dir, const GPtrArray *noted)
{
    g_autoptr(GPtrArray) checkouts = bn_git_checkouts(bn_overlay_baseline(overlay), git_dir);
    g_autofree char *packed = bn_path_join(git_dir, "packed-refs");
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    g_autoptr(GHashTable) changed = bn_paths_new();
    g_autoptr(GHashTable) unchanged = bn_paths_new();
    Survey survey = {
        .overlay = overlay, .git_dir = git_dir, .changed = changed, .unchanged = unchanged};
    GHashTableIter each;
    void *path;

    bn_uncover_objects(overlay, git_dir, noted);
    bn_keep_refs_removed(overlay, git_dir, noted);
    survey_all(&survey, checkouts, noted);
    bool packs = survey.packed && !packed_is_unchanged(&survey);
    if (survey.packed && !packs)
        bn_paths_add(unchanged, "", packed);
    /* With a moved branch it is released and taken anew, lest the host check that branch out. */
    for (guint i = 0; i < checkouts->len; i++) {
        if (keep_if_changed(&survey, checkouts->pdata[i]) || survey.moved_branch || packs)
            g_ptr_array_add(wanted, checkouts->pdata[i]);
    }
    g_hash_table_iter_init(&each, unchanged);
    while (g_hash_table_iter_next(&each, &path, NULL))
        bn_overlay_release_path(overlay, path);
    bn_refresh_packed_refs(overlay, git_dir);

    for (int tries = 0, result = -EBUSY; result == -EBUSY && tries < TAKING_TRIES; tries++) {
        g_autoptr(GHashTable) paths = bn_paths_new();

        for (guint i = 0; i < wanted->len; i++)
            bn_paths_add_checkout(overlay, wanted->pdata[i], paths);
        if (packs || g_hash_table_contains(paths, packed)) {
            bn_paths_add_checkouts(overlay, git_dir, paths);
            bn_paths_add_loose_refs(overlay, git_dir, paths);
        }
        result = bn_paths_take(overlay, paths, NULL);
    }
    g_clear_pointer(&survey.packed, g_hash_table_unref);
    g_clear_pointer(&survey.base, g_hash_table_unref);
}

void bn_checkouts_update(BnStore *overlay)
{
    BnStore *host = bn_overlay_baseline(overlay);
    g_autoptr(GPtrArray) noted = bn_overlay_noted(overlay);
    g_autoptr(GHashTable) roles = bn_git_roles_new();
    g_autoptr(GHashTable) dirs = bn_paths_new();
    GHashTableIter each;
    void *git_dir;

    for (guint i = 0; i < noted->len; i++) {
        const char *path = noted->pdata[i];
        const char *name = NULL;

        if (!(bn_git_may_need_care(path) || strstr(path, "objects/")) ||
            bn_git_role_among(roles, host, path, &name) == BN_GIT_OUTSIDE)
            continue;
        g_autofree char *dir = bn_git_dir(path, name);
        g_hash_table_insert(dirs, bn_git_common_dir(host, dir), NULL);
    }
    g_hash_table_iter_init(&each, dirs);
    while (g_hash_table_iter_next(&each, &git_dir, NULL)) {
        g_autofree char *head = bn_path_join(git_dir, "HEAD");
        g_auto(BnOrigin) origin = {0};

        /* One that the draft has removed or renamed is no longer the host's. */
        if (bn_type_at(overlay, head) && bn_overlay_origin(overlay, git_dir, &origin) == 0 &&
            g_strcmp0(origin.source, git_dir) == 0)
            update_repository(overlay, git_dir, noted);
    }
}

#include "fs/draft/checkout.h"

#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/draft/note.h"
#include "fs/repo/history/heads.h"
#include "fs/repo/refs.h"
#include "fs/repo/reftable.h"

/* How long to let the host's git finish, which moves the branch before it replaces the index. */
#define LOCK_TRIES 20
#define LOCK_PAUSE (G_USEC_PER_SEC / 200)

/* The files of a checkout's own directory that say what its next commit will be. */
static const char *const state_files[] = {
    "HEAD", "index", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", NULL,
};

GHashTable *bn_paths_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void bn_paths_add(GHashTable *paths, const char *dir, const char *name)
{
    g_hash_table_insert(paths, bn_path_join(dir, name), NULL);
}

static void add_all(GHashTable *paths, GPtrArray *owned)
{
    for (guint i = 0; i < owned->len; i++)
        bn_paths_add(paths, "", owned->pdata[i]);
    g_ptr_array_unref(owned);
}

static bool add_tables(BnStore *store, const char *git_dir, GHashTable *paths)
{
    g_autofree char *list = bn_path_join(git_dir, BN_REFTABLE_LIST);

    if (!bn_type_at(store, list))
        return false;
    bn_paths_add(paths, "", list);
    add_all(paths, bn_reftable_paths(store, git_dir));
    return true;
}

char *bn_checkout_branch(BnStore *store, const char *checkout, const char *common_dir)
{
    g_autofree char *head = bn_path_join(checkout, "HEAD");
    g_autofree char *value = NULL;
    const char *name =
        bn_git_loose_ref(store, head, &value) == 0 ? bn_git_symbolic_target(value) : NULL;

    return name && g_str_has_prefix(name, "refs/") && !bn_path_climbs(name)
               ? bn_path_join(common_dir, name)
               : NULL;
}

void bn_paths_add_checkout(BnStore *overlay, const char *checkout, GHashTable *paths)
{
    g_autofree char *common_dir = bn_git_common_dir(overlay, checkout);
    g_autofree char *branch = bn_checkout_branch(overlay, checkout, common_dir);
    g_autofree char *packed = bn_path_join(common_dir, "packed-refs");

    for (const char *const *name = state_files; *name; name++)
        bn_paths_add(paths, checkout, *name);
    add_tables(overlay, checkout, paths);
    if (add_tables(overlay, common_dir, paths) || !branch)
        return;
    bn_paths_add(paths, "", branch);
    /* The kernel may go on believing that there is no loose file, so both have to hold. */
    if (!bn_type_at(overlay, branch) && bn_type_at(overlay, packed))
        bn_paths_add(paths, "", packed);
}

void bn_paths_add_checkouts(BnStore *overlay, const char *common_dir, GHashTable *paths)
{
    g_autoptr(GPtrArray) checkouts = bn_git_checkouts(bn_overlay_baseline(overlay), common_dir);

    for (guint i = 0; i < checkouts->len; i++)
        bn_paths_add_checkout(overlay, checkouts->pdata[i], paths);
}

void bn_paths_add_loose_refs(BnStore *overlay, const char *common_dir, GHashTable *paths)
{
    add_all(paths, bn_git_loose_paths(overlay, common_dir));
}

/* Tells one version of the host's file from the next, which git always writes as a new file. */
static char *stamp_of(BnStore *host, const char *path)
{
    BnStat stat;

    bn_store_probe(host, path, &stat);
    return g_strdup_printf("%ju %ju", (uintmax_t)stat.id.ino,
                           (uintmax_t)bn_time_to_ns(stat.st.st_mtim));
}

void bn_paths_stamp(BnStore *overlay, GHashTable *paths)
{
    GHashTableIter each;
    void *path;

    g_hash_table_iter_init(&each, paths);
    while (g_hash_table_iter_next(&each, &path, NULL)) {
        g_autofree char *note = bn_overlay_note(overlay, path);

        if (note || bn_overlay_decides(overlay, path))
            g_hash_table_iter_remove(&each);
        else
            g_hash_table_iter_replace(&each, stamp_of(bn_overlay_baseline(overlay), path));
    }
}

/* A packed ref gets a loose file, since that is what the host's next commit will hide it with. */
static int take_file(BnStore *overlay, const char *path)
{
    g_autofree char *note = NULL;
    BnStat stat;
    int result = bn_store_probe(overlay, path, &stat);

    if (result == 0 && !S_ISDIR(stat.st.st_mode))
        result = bn_note_remember(overlay, path, stat.st.st_mode ? &stat : NULL, &note);
    if (result < 0 || S_ISDIR(stat.st.st_mode))
        return result;
    if (stat.st.st_mode || !note)
        return bn_overlay_pin(overlay, path, note);

    g_autofree char *shown = NULL;
    result = bn_note_take(bn_overlay_baseline(overlay), overlay, path, NULL, &shown);
    const char *value = bn_note_ref_value(shown);
    g_autofree char *line = value && *value ? g_strconcat(value, "\n", NULL) : NULL;
    if (result == 0 && (line || bn_note_packed_text(note)))
        result = bn_git_write(overlay, path, line ? line : "");
    return result < 0 ? result : bn_overlay_pin(overlay, path, note);
}

static void wait_for_host(BnStore *host, const char *index)
{
    g_autofree char *lock = g_strconcat(index, BN_LOCK_SUFFIX, NULL);

    for (int tries = 0; tries < LOCK_TRIES && bn_type_at(host, lock); tries++)
        g_usleep(LOCK_PAUSE);
}

static bool has_moved(BnStore *host, GHashTable *paths, GHashTable *stamps)
{
    GHashTableIter each;
    void *path;

    g_hash_table_iter_init(&each, paths);
    while (g_hash_table_iter_next(&each, &path, NULL)) {
        const char *before = g_hash_table_lookup(stamps, path);
        g_autofree char *now = stamp_of(host, path);

        if (before && !g_str_equal(before, now))
            return true;
    }
    return false;
}

int bn_paths_take(BnStore *overlay, GHashTable *paths, GHashTable *earlier)
{
    BnStore *host = bn_overlay_baseline(overlay);
    GHashTableIter each;
    void *path;
    int result = 0;

    bn_paths_stamp(overlay, paths);
    g_hash_table_iter_init(&each, paths);
    while (result == 0 && g_hash_table_iter_next(&each, &path, NULL)) {
        if (g_str_equal(bn_path_name(path), "index"))
            wait_for_host(host, path);
        result = take_file(overlay, path);
    }
    if (has_moved(host, paths, paths) || (earlier && has_moved(host, paths, earlier)))
        result = -EBUSY;
    g_hash_table_iter_init(&each, paths);
    while (result < 0 && g_hash_table_iter_next(&each, &path, NULL))
        bn_overlay_release_path(overlay, path);
    return result;
}

bool bn_checkout_has_file(const char *name)
{
    return g_strv_contains(state_files, name);
}

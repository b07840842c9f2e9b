#include "fs/draft/changes.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/note.h"

#define CHUNK ((size_t)256 * 1024)

typedef struct {
    BnStore *overlay;
    BnStore *baseline;
    GHashTable *linked; /* the inode numbers of files whose every name has to be found */
    GPtrArray *pending; /* paths to visit */
    GPtrArray *found;   /* BnChange, of all that may differ */
    /*
     * The paths of the baseline that show, if elsewhere or changed; each with the note of when it
     * was copied, or with NULL if it shows as it is.
     */
    GHashTable *carried;
} Search;

void bn_change_free(void *data)
{
    BnChange *change = data;

    g_free(change->path);
    g_free(change->moved_from);
    g_free(change->base);
    g_free(change);
}

static int add_listed(BnStore *store, const char *dir, GHashTable *names)
{
    g_autoptr(GPtrArray) entries = NULL;
    int result = store->ops->list(store, dir, &entries);

    for (guint i = 0; result == 0 && i < entries->len; i++)
        g_hash_table_add(names, g_strdup(((BnEntry *)entries->pdata[i])->name));
    return result;
}

/* Adds the names that may be, or lead to, another link of a changed file. */
static void add_linked(const Search *search, const char *dir, GHashTable *names)
{
    BnStore *baseline = search->baseline;
    g_autoptr(GPtrArray) entries = NULL;

    if (baseline->ops->list(baseline, dir, &entries) < 0 || entries->len == 0)
        return;
    g_autofree BnChild *children = g_new0(BnChild, entries->len);
    for (guint i = 0; i < entries->len; i++)
        children[i].name = ((BnEntry *)entries->pdata[i])->name;
    if (baseline->ops->stat_children(baseline, dir, children, entries->len) < 0)
        return;
    for (guint i = 0; i < entries->len; i++) {
        const struct stat *st = &children[i].stat.st;
        if (children[i].error == 0 &&
            (S_ISDIR(st->st_mode) || st->st_nlink > 1 ||
             g_hash_table_contains(search->linked, &children[i].stat.id.ino)))
            g_hash_table_add(names, g_strdup(children[i].name));
    }
}

static int queue_children(Search *search, const BnChange *dir, const BnOrigin *origin)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int result = 0;

    if (dir->unreadable || (origin->names && g_strcmp0(origin->source, dir->path) == 0)) {
        for (guint i = 0; origin->names && i < origin->names->len; i++)
            g_hash_table_add(names, g_strdup(origin->names->pdata[i]));
        if (g_hash_table_size(search->linked) > 0 && !dir->unreadable)
            add_linked(search, dir->path, names);
    } else {
        if (S_ISDIR(dir->new.st.st_mode))
            result = add_listed(search->overlay, dir->path, names);
        if (result == 0 && S_ISDIR(dir->old.st.st_mode))
            result = add_listed(search->baseline, dir->path, names);
    }

    GHashTableIter each;
    void *name;
    g_hash_table_iter_init(&each, names);
    while (g_hash_table_iter_next(&each, &name, NULL))
        g_ptr_array_add(search->pending, bn_path_join(dir->path, name));
    return result;
}

static int visit(Search *search, const char *path)
{
    BnChange seen = {.path = (char *)path};
    g_auto(BnOrigin) origin = {0};
    int result = bn_store_probe(search->overlay, path, &seen.new);

    if (result == 0)
        result = bn_store_probe(search->baseline, path, &seen.old);
    if (result == 0 && seen.new.st.st_mode)
        result = bn_overlay_origin(search->overlay, path, &origin);
    if (result < 0 || (!seen.old.st.st_mode && !seen.new.st.st_mode))
        return result;

    bool in_place = g_strcmp0(origin.source, path) == 0;
    bool shown_file = origin.source && !S_ISDIR(seen.new.st.st_mode);
    if (!in_place && shown_file && seen.new.st.st_nlink > 1)
        g_hash_table_add(search->linked, g_memdup2(&seen.new.id.ino, sizeof seen.new.id.ino));
    seen.unreadable =
        !in_place &&
        ((origin.source && !shown_file && bn_store_is_closed(search->baseline, origin.source)) ||
         (S_ISDIR(seen.old.st.st_mode) && bn_store_is_closed(search->baseline, path)));
    if (*path && (origin.own || !in_place ||
                  (shown_file && g_hash_table_contains(search->linked, &seen.new.id.ino)))) {
        BnChange *change = g_memdup2(&seen, sizeof seen);
        change->path = g_strdup(path);
        change->moved_from = in_place ? NULL : g_strdup(origin.source);
        g_ptr_array_add(search->found, change);
        if (origin.source)
            g_hash_table_insert(search->carried, g_strdup(origin.source),
                                g_strdup(origin.original));
    }
    if (S_ISDIR(seen.old.st.st_mode) || S_ISDIR(seen.new.st.st_mode))
        return queue_children(search, &seen, &origin);
    return 0;
}

/* Where the next data lies, from `at` on; G_MAXINT64 if there is none. */
static off_t next_data(const BnFile *file, off_t at)
{
    off_t data = lseek(file->handle.fd, at, SEEK_DATA);

    return data >= 0 ? data : errno == ENXIO ? G_MAXINT64 : at;
}

/* Returns 1 if the two sides, regular files of one size, have the same bytes. */
static int same_bytes(const Search *search, const char *path)
{
    const BnAccess access = BN_ACCESS_READ | BN_ACCESS_AS_OWNER;
    g_autofree char *chunks = g_malloc(2 * CHUNK);
    g_autoptr(BnFile) old = NULL;
    g_autoptr(BnFile) new = NULL;
    int result = search->overlay->ops->open(search->overlay, path, access, NULL, &new);

    if (result == 0)
        result = search->baseline->ops->open(search->baseline, path, access, NULL, &old);
    if (result < 0)
        return result == -EACCES ? 0 : result;
    for (off_t at = 0;; at += (off_t)CHUNK) {
        off_t in_new = next_data(new, at);
        off_t in_old = next_data(old, at);
        at = MIN(in_new, in_old);
        if (at == G_MAXINT64)
            return 1;
        ssize_t size = pread(new->handle.fd, chunks, CHUNK, at);
        ssize_t other = pread(old->handle.fd, chunks + CHUNK, CHUNK, at);
        if (size < 0 || other < 0)
            return bn_errno();
        if (size != other || memcmp(chunks, chunks + CHUNK, (size_t)size) != 0)
            return 0;
        if (size == 0)
            return 1;
    }
}

/* Returns 1 if the new side, whose note is `new`, is the old side or what the old side was. */
static int is_unchanged(const Search *search, const BnChange *change, const char *old,
                        const char *new)
{
    mode_t old_mode = change->old.st.st_mode;
    mode_t new_mode = change->new.st.st_mode;

    if (bn_note_is_rough(new))
        return old_mode == new_mode && change->old.st.st_size == change->new.st.st_size
                   ? same_bytes(search, change->path)
                   : 0;
    /* Where both sides have made a directory, the host's stays as it is. */
    if (S_ISDIR(new_mode))
        return S_ISDIR(old_mode) &&
               (!change->base || bn_notes_equal(new, old) || bn_notes_equal(new, change->base));
    return (old_mode && bn_notes_equal(new, old)) || bn_notes_equal(new, change->base);
}

/* Fills in the rest of `change`, and returns 1 if it is none after all. */
static int judge(const Search *search, BnChange *change)
{
    BnStore *baseline = search->baseline;
    const BnStat *stat = change->old.st.st_mode ? &change->old : NULL;
    g_autofree char *old = NULL;
    g_autofree char *new = NULL;
    void *original;
    int result = bn_note_take(baseline, baseline, change->path, stat, &old);

    change->base = bn_overlay_note(search->overlay, change->path);
    /* What the host has done to it goes along to its new name, so nothing is lost. */
    if (!change->base &&
        g_hash_table_lookup_extended(search->carried, change->path, NULL, &original))
        change->base = g_strdup(original ? original : old);
    if (result == 0 && !change->unreadable && change->new.st.st_mode && (old || change->base)) {
        result = bn_note_take(baseline, search->overlay, change->path, &change->new, &new);
        if (result == 0)
            result = is_unchanged(search, change, old, new);
    }
    /* A directory that the host has removed is made again for what the draft has put in it. */
    bool remade = !stat && S_ISDIR(change->new.st.st_mode) && bn_notes_equal(new, change->base);
    change->conflict = !remade && !bn_notes_equal(old, change->base);
    change->seeded = bn_overlay_is_seeded(search->overlay, change->path);
    return result;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp((*(BnChange *const *)a)->path, (*(BnChange *const *)b)->path);
}

static bool visit_all(Search *search, GError **error)
{
    g_ptr_array_set_size(search->found, 0);
    g_ptr_array_add(search->pending, g_strdup(""));
    while (search->pending->len > 0) {
        g_autofree char *path = g_ptr_array_steal_index(search->pending, search->pending->len - 1);
        int result = visit(search, path);
        if (result < 0)
            return bn_fail_errno(error, result, "cannot compare %s",
                                 *path ? path : "the workspace");
    }
    return true;
}

GPtrArray *bn_changes_list(BnStore *overlay, GError **error)
{
    g_autoptr(GPtrArray) touched = NULL;

    return bn_changes_list_full(overlay, &touched, error);
}

GPtrArray *bn_changes_list_full(BnStore *overlay, GPtrArray **touched, GError **error)
{
    g_autoptr(GPtrArray) same = g_ptr_array_new_with_free_func(bn_change_free);
    g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(bn_change_free);
    g_autoptr(GHashTable) carried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) linked = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    Search search = {
        .overlay = overlay,
        .baseline = bn_overlay_baseline(overlay),
        .linked = linked,
        .pending = pending,
        .found = found,
        .carried = carried,
    };

    bn_overlay_add_unseen_links(overlay, linked);
    guint known = g_hash_table_size(linked);
    /* A renamed directory may turn out to hold files whose other names are needed as well. */
    if (!visit_all(&search, error) ||
        (g_hash_table_size(linked) > known && !visit_all(&search, error)))
        return NULL;
    for (guint i = found->len; i-- > 0;) {
        BnChange *change = found->pdata[i];
        int result = judge(&search, change);
        /* A draft that is mounted may lose a file while it is being looked at. */
        if (result < 0 && !(result == -ENOENT && bn_overlay_is_read_only(overlay))) {
            bn_fail_errno(error, result, "cannot compare %s", change->path);
            return NULL;
        }
        mode_t mode = change->new.st.st_mode;
        if (result > 0 && (S_ISREG(mode) || (!S_ISDIR(mode) && change->new.st.st_nlink > 1)))
            g_ptr_array_add(same, g_ptr_array_steal_index_fast(found, i));
        else if (result != 0)
            g_ptr_array_remove_index_fast(found, i);
    }
    g_ptr_array_sort(found, compare_paths);
    *touched = g_steal_pointer(&same);
    return g_steal_pointer(&found);
}

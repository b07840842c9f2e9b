#include "fs/gate/hardlinks.h"

#include <string.h>

#include "fs/base/path.h"

enum {
    /* A write changes a file's ctime as a rename does, so its names get a few chances. */
    CONFIRMING_TRIES = 8,
    /* The host can move a name in unseen, inside a directory. So "outside" is believed briefly. */
    TRUST_MICROSECONDS = 5 * G_USEC_PER_SEC,
    /* But for long enough that scanning a large workspace again takes little of the time. */
    TRUST_IN_SCANS = 200,
};

/* What the last scan saw of one multiply linked file. */
typedef struct {
    BnId id;
    nlink_t links;
    struct timespec changed;
    GPtrArray *paths;
} Sighting;

struct BnHardLinks {
    BnStore *store;
    GMutex scanning;       /* one scan at a time; taken before `lock` */
    GMutex lock;           /* guards the two below */
    GHashTable *sightings; /* by BnId; NULL before the first scan */
    gint64 trusted_until;
    atomic_bool undisturbed; /* a scan is under way, and has missed nothing */
};

static guint id_hash(const void *key)
{
    return (guint)((const BnId *)key)->ino;
}

static gboolean id_equal(const void *a, const void *b)
{
    return bn_id_equal(a, b);
}

static void sighting_free(void *data)
{
    Sighting *sighting = data;

    g_ptr_array_unref(sighting->paths);
    g_free(sighting);
}

BnHardLinks *bn_hard_links_new(BnStore *store)
{
    BnHardLinks *links = g_new0(BnHardLinks, 1);

    links->store = store;
    g_mutex_init(&links->scanning);
    g_mutex_init(&links->lock);
    return links;
}

void bn_hard_links_free(BnHardLinks *links)
{
    if (!links)
        return;
    g_clear_pointer(&links->sightings, g_hash_table_unref);
    g_mutex_clear(&links->scanning);
    g_mutex_clear(&links->lock);
    g_free(links);
}

static Sighting *sighting_of(GHashTable *sightings, const BnStat *stat)
{
    Sighting *sighting = g_hash_table_lookup(sightings, &stat->id);

    if (!sighting) {
        sighting = g_new(Sighting, 1);
        *sighting = (Sighting){stat->id, stat->st.st_nlink, stat->st.st_ctim,
                               g_ptr_array_new_with_free_func(g_free)};
        g_hash_table_insert(sightings, &sighting->id, sighting);
    }
    return sighting;
}

/* A directory that cannot be read is passed over: its names then count as outside. */
static void scan_dir(BnStore *store, const char *dir, GHashTable *sightings, GPtrArray *pending)
{
    g_autoptr(GPtrArray) entries = NULL;

    if (store->ops->list(store, dir, &entries) < 0)
        return;
    g_autofree BnChild *children = g_new0(BnChild, entries->len + 1);
    size_t count = 0;
    for (guint i = 0; i < entries->len; i++) {
        const BnEntry *entry = entries->pdata[i];
        if (S_ISDIR(entry->type))
            g_ptr_array_add(pending, bn_path_join(dir, entry->name));
        else
            children[count++].name = entry->name;
    }
    if (store->ops->stat_children(store, dir, children, count) < 0)
        return;
    for (size_t i = 0; i < count; i++) {
        const BnStat *stat = &children[i].stat;
        if (children[i].error == 0 &&
            (stat->st.st_nlink > 1 || g_hash_table_contains(sightings, &stat->id)))
            g_ptr_array_add(sighting_of(sightings, stat)->paths,
                            bn_path_join(dir, children[i].name));
    }
}

/* Looks for `wanted` too, however few links it has. */
static void scan(BnHardLinks *links, const BnStat *wanted)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func(g_free);
    GHashTable *sightings = g_hash_table_new_full(id_hash, id_equal, NULL, sighting_free);
    gint64 began = g_get_monotonic_time();

    links->undisturbed = true;
    sighting_of(sightings, wanted);
    g_ptr_array_add(pending, g_strdup(""));
    while (pending->len > 0) {
        g_autofree char *dir = g_ptr_array_steal_index(pending, pending->len - 1);
        scan_dir(links->store, dir, sightings, pending);
    }

    g_mutex_lock(&links->lock);
    g_clear_pointer(&links->sightings, g_hash_table_unref);
    links->sightings = sightings;
    gint64 now = g_get_monotonic_time();
    links->trusted_until = !atomic_exchange(&links->undisturbed, false)
                               ? 0
                               : now + MAX(TRUST_MICROSECONDS, (now - began) * TRUST_IN_SCANS);
    g_mutex_unlock(&links->lock);
}

void bn_hard_links_disturb(BnHardLinks *links, const char *from, const char *to)
{
    if (links->undisturbed &&
        (S_ISDIR(bn_type_at(links->store, from)) || S_ISDIR(bn_type_at(links->store, to))))
        links->undisturbed = false;
}

/* The names of one file. A bind mount can show one directory entry at two paths: it counts once. */
typedef struct {
    GPtrArray *paths;
    GHashTable *entries;
} Names;

static void add_name(BnStore *store, Names *names, const char *path)
{
    g_autofree char *dir = bn_path_parent(path);
    BnStat parent;

    if (store->ops->stat(store, dir, &parent) < 0)
        return;
    char *entry = g_strdup_printf("%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %s", parent.id.dev,
                                  parent.id.ino, bn_path_name(path));
    if (g_hash_table_add(names->entries, entry))
        g_ptr_array_add(names->paths, g_strdup(path));
}

static void *copy_path(const void *path, G_GNUC_UNUSED void *data)
{
    return g_strdup(path);
}

/* Adds the paths of the last scan that still hold. Returns whether a new scan would be in vain. */
static bool add_sighted(BnHardLinks *links, const BnStat *stat, bool exact, Names *names)
{
    g_autoptr(GPtrArray) paths = NULL;
    BnStore *store = links->store;

    g_mutex_lock(&links->lock);
    const Sighting *seen =
        links->sightings ? g_hash_table_lookup(links->sightings, &stat->id) : NULL;
    bool recent = g_get_monotonic_time() < links->trusted_until;
    bool settled = false;
    if (seen) {
        paths = g_ptr_array_copy(seen->paths, copy_path, NULL);
        settled = seen->links == stat->st.st_nlink &&
                  memcmp(&seen->changed, &stat->st.st_ctim, sizeof seen->changed) == 0 && recent;
    }
    g_mutex_unlock(&links->lock);

    for (guint i = 0; paths && i < paths->len; i++) {
        BnStat now;
        if (store->ops->stat(store, paths->pdata[i], &now) == 0 && bn_id_equal(&now.id, &stat->id))
            add_name(store, names, paths->pdata[i]);
        else
            settled = false;
    }
    return settled || (recent && !exact) || names->paths->len >= stat->st.st_nlink;
}

/*
 * Whether the file had all these names at one moment. They were found one after another, so one
 * name that the host keeps renaming may be among them twice. A rename changes the file's ctime just
 * before the name moves, hence the second round.
 */
static bool held_at_once(BnStore *store, const BnId *id, const GPtrArray *paths)
{
    struct timespec changed = {0};

    for (guint i = 0; i < 2 * paths->len; i++) {
        BnStat now;
        if (store->ops->stat(store, paths->pdata[i % paths->len], &now) < 0 ||
            !bn_id_equal(&now.id, id) || now.st.st_nlink > paths->len ||
            (i > 0 && memcmp(&changed, &now.st.st_ctim, sizeof changed) != 0))
            return false;
        changed = now.st.st_ctim;
    }
    return true;
}

static bool accounts_for_all(BnStore *store, const BnStat *stat, const GPtrArray *paths)
{
    for (int try = 0; try < CONFIRMING_TRIES && paths->len >= stat->st.st_nlink; try++) {
        if (held_at_once(store, &stat->id, paths))
            return true;
    }
    return false;
}

GStrv bn_hard_links_find(BnHardLinks *links, BnAsk *ask, const BnStat *stat,
                         const char *const *known, bool *complete)
{
    nlink_t wanted = stat->st.st_nlink;
    bool exact = complete != NULL;

    if (wanted == 0 || (wanted == 1 && known[0]) || S_ISDIR(stat->st.st_mode)) {
        if (complete)
            *complete = known[0] || wanted == 0;
        return g_strdupv((GStrv)known);
    }

    g_autoptr(GHashTable) entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Names names = {.paths = g_ptr_array_new(), .entries = entries};
    for (; *known; known++)
        add_name(links->store, &names, *known);

    if (names.paths->len < wanted && !add_sighted(links, stat, exact, &names)) {
        bn_ask_pause(ask);
        g_mutex_lock(&links->scanning);
        if (!add_sighted(links, stat, exact, &names)) {
            scan(links, stat);
            add_sighted(links, stat, exact, &names);
        }
        g_mutex_unlock(&links->scanning);
        if (bn_ask_resume(ask) < 0) {
            g_ptr_array_set_free_func(names.paths, g_free);
            g_ptr_array_unref(names.paths);
            return NULL;
        }
    }
    if (complete)
        *complete = accounts_for_all(links->store, stat, names.paths);
    g_ptr_array_add(names.paths, NULL);
    return (GStrv)g_ptr_array_free(names.paths, FALSE);
}

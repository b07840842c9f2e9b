#include "fs/view/cache/recheck.h"

#include <string.h>
#include <sys/inotify.h>

#define APPEARED (IN_CREATE | IN_MOVED_TO)
#define VANISHED (IN_DELETE | IN_MOVED_FROM)
#define ENTRIES IN_ACCESS /* of a directory; inotify is never asked for this bit */
#define CONTENT (IN_MODIFY | IN_CLOSE_WRITE)

/* All the events of one batch for one name. */
typedef struct {
    uint64_t dir;
    uint32_t mask;
    bool gone;            /* by the last of them */
    unsigned last_change; /* of a directory: bn_event_digest() of the last, unless a rename */
    char name[];
} Hint;

struct BnRecheck {
    const BnCaches *caches;
    GPtrArray *hints;    /* in the order of their first events */
    GHashTable *by_name; /* the same, as a set */
    /* Directories, held, beneath which no cached name can be trusted; nor, in `lost`, content. */
    GHashTable *moved;
    GHashTable *lost;
};

static guint hint_hash(const void *data)
{
    const Hint *hint = data;

    return g_str_hash(hint->name) + (guint)hint->dir * 2654435761U;
}

static gboolean hint_equal(const void *a, const void *b)
{
    const Hint *one = a;
    const Hint *other = b;

    return one->dir == other->dir && g_str_equal(one->name, other->name);
}

BnRecheck *bn_recheck_new(const BnCaches *caches)
{
    BnRecheck *recheck = g_new0(BnRecheck, 1);

    recheck->caches = caches;
    recheck->hints = g_ptr_array_new_with_free_func(g_free);
    recheck->by_name = g_hash_table_new(hint_hash, hint_equal);
    recheck->moved = g_hash_table_new(NULL, NULL);
    recheck->lost = g_hash_table_new(NULL, NULL);
    return recheck;
}

void bn_recheck_free(BnRecheck *recheck)
{
    g_hash_table_unref(recheck->lost);
    g_hash_table_unref(recheck->moved);
    g_hash_table_unref(recheck->by_name);
    g_ptr_array_unref(recheck->hints);
    g_free(recheck);
}

static Hint *add_hint(BnRecheck *recheck, uint64_t dir, const char *name, uint32_t mask)
{
    size_t size = strlen(name) + 1;
    g_autofree Hint *added = g_malloc0(sizeof *added + size);

    added->dir = dir;
    memcpy(added->name, name, size);
    Hint *hint = g_hash_table_lookup(recheck->by_name, added);
    if (!hint) {
        hint = g_steal_pointer(&added);
        g_hash_table_add(recheck->by_name, hint);
        g_ptr_array_add(recheck->hints, hint);
    }
    hint->mask |= mask;
    if (mask & (APPEARED | VANISHED))
        hint->gone = mask & VANISHED;
    return hint;
}

static void hear(void *recheck, uint64_t dir, const char *name, uint32_t mask)
{
    add_hint(recheck, dir, name, mask);
    if (mask & (APPEARED | VANISHED))
        add_hint(recheck, dir, "", ENTRIES)->last_change =
            mask & IN_MOVE ? 0 : bn_event_digest(name, mask & IN_CREATE);
}

bool bn_recheck_read(BnRecheck *recheck)
{
    return bn_watches_read(recheck->caches->watches, hear, recheck);
}

static void refresh(const BnCaches *caches, BnNode *node, bool content)
{
    if (bn_notify_node(caches->session, node->number, content))
        return;

    /* The kernel has yet to read our reply that tells it of the node. Expiring waits for that. */
    g_autofree char *name = NULL;
    BnNode *dir = bn_nodes_parent(caches->nodes, node, &name);
    if (dir) {
        bn_notify_expire_name(caches->session, dir->number, name);
        bn_notify_node(caches->session, node->number, content);
    }
    bn_nodes_release(caches->nodes, dir);
}

static void distrust(BnRecheck *recheck, GHashTable *set, const BnNode *dir)
{
    if (!g_hash_table_contains(set, dir))
        g_hash_table_add(set, bn_nodes_get(recheck->caches->nodes, dir->number));
}

/* What the table and the store say of one name. The nodes are held. */
typedef struct {
    BnNode *known;
    BnNode *actual;  /* NULL also for a file that has no node */
    bool differs;    /* the kernel may have the name wrong */
    bool being_made; /* by a request that has yet to enter it */
    /* Where the table had a directory that has now turned up here. */
    BnNode *old_dir;
    char *old_name;
} Finding;

static void enter_actual(const BnCaches *caches, BnNode *dir, const Hint *hint, const BnStat *stat,
                         Finding *found)
{
    found->actual = bn_nodes_by_id(caches->nodes, dir->gate, &stat->id);
    if (!found->actual || found->actual == found->known)
        return;
    /* With no time of birth to go by, what was created here may only have an old file's number. */
    if (found->actual->type != (stat->st.st_mode & S_IFMT) ||
        (stat->id.birth == 0 && !(hint->mask & IN_MOVED_TO)))
        return;
    if (S_ISDIR(found->actual->type))
        found->old_dir = bn_nodes_parent(caches->nodes, found->actual, &found->old_name);
    bn_nodes_rebind(caches->nodes, dir, hint->name, found->actual);
}

static void compare(const BnCaches *caches, BnNode *dir, const Hint *hint, Finding *found)
{
    /*
     * Read before the table: a request that is not making the name now has either entered it
     * already or not begun.
     */
    bool was_being_made = dir->making == bn_name_digest(hint->name);
    found->known = bn_nodes_child(caches->nodes, dir, hint->name);
    if (found->known ? !(hint->mask & (APPEARED | VANISHED)) : hint->gone) {
        found->differs = (hint->mask & IN_ISDIR) && (hint->mask & IN_MOVED_FROM);
        return;
    }

    g_autofree char *path = bn_nodes_path(caches->nodes, dir, hint->name);
    BnStat stat;
    int result = path ? bn_gate_stat(dir->gate, path, &stat) : -ESTALE;
    if (result == 0 && found->known && bn_id_equal(&found->known->id, &stat.id))
        return;

    found->being_made = was_being_made || dir->making == bn_name_digest(hint->name);
    BnNode *now = bn_nodes_child(caches->nodes, dir, hint->name);
    found->being_made |= now != found->known;
    bn_nodes_release(caches->nodes, now);
    if (found->being_made)
        return;

    found->differs = true;
    if (found->known && (result == 0 || result == -ENOENT))
        bn_nodes_unbind(caches->nodes, dir, hint->name, found->known);
    if (result == 0)
        enter_actual(caches, dir, hint, &stat, found);
}

static void tell_kernel(BnRecheck *recheck, const Hint *hint, const Finding *found)
{
    const BnCaches *caches = recheck->caches;
    BnNode *known = found->known;

    /* Dropping a name frees its node at once, and with it a deleted file that we keep open. */
    if (found->differs && known && (!S_ISDIR(known->type) || (hint->mask & IN_DELETE)))
        bn_notify_drop_name(caches->session, hint->dir, hint->name);
    else if (found->differs)
        bn_notify_expire_name(caches->session, hint->dir, hint->name);
    if (found->old_dir)
        bn_notify_expire_name(caches->session, found->old_dir->number, found->old_name);

    /* A name that went and came again may be a new file with the old one's identity. */
    bool content = hint->mask & CONTENT;
    bool reborn = (hint->mask & IN_DELETE) && (hint->mask & IN_CREATE);
    if (known && (found->differs || content || reborn || (hint->mask & IN_ATTRIB)))
        refresh(caches, known, content || reborn);
    if (found->actual && found->actual != known) {
        refresh(caches, found->actual, true);
        if (S_ISDIR(found->actual->type))
            distrust(recheck, recheck->moved, found->actual);
    }
}

static void check_name(BnRecheck *recheck, BnNode *dir, const Hint *hint)
{
    const BnCaches *caches = recheck->caches;
    const BnFixed *place = bn_nodes_fixed(caches->nodes, dir->number);
    Finding found = {0};

    if (place && !bn_fixed_passes(place, hint->name))
        return;
    dir->epoch++;
    pthread_rwlock_rdlock(&caches->names->lock);
    compare(caches, dir, hint, &found);
    pthread_rwlock_unlock(&caches->names->lock);

    /* In a draft, a directory can stay the same one while the host's beneath it comes or goes. */
    if (found.known && S_ISDIR(found.known->type) && (hint->mask & APPEARED) &&
        bn_gate_copies(dir->gate))
        add_hint(recheck, found.known->number, "", IN_MOVE_SELF);
    if (found.differs)
        dir->last_own = 0;
    if (found.being_made)
        add_hint(recheck, hint->dir, hint->name, (hint->mask & ~VANISHED) | IN_CREATE);
    else
        tell_kernel(recheck, hint, &found);
    bn_nodes_release(caches->nodes, found.known);
    bn_nodes_release(caches->nodes, found.actual);
    bn_nodes_release(caches->nodes, found.old_dir);
    g_free(found.old_name);
}

/* Makes sure that the watch is on the directory that now shows at the node's path. */
static void renew_watch(BnRecheck *recheck, BnNode *dir, bool ended)
{
    const BnCaches *caches = recheck->caches;
    int before = dir->watch;
    BnStat stat;

    pthread_rwlock_rdlock(&caches->names->lock);
    g_autofree char *path = bn_nodes_path(caches->nodes, dir, "");
    bool stands = path && bn_gate_stat(dir->gate, path, &stat) == 0 &&
                  (bn_nodes_fixed(caches->nodes, dir->number) || bn_id_equal(&stat.id, &dir->id));
    if (stands)
        bn_watches_add(caches->watches, dir, path);
    else if (ended)
        bn_watches_remove(caches->watches, dir);
    pthread_rwlock_unlock(&caches->names->lock);
    if (stands && dir->watch != before)
        distrust(recheck, recheck->lost, dir);
}

static void check_dir(BnRecheck *recheck, BnNode *dir, const Hint *hint)
{
    uint32_t mask = hint->mask & ~ENTRIES;

    /* If a request made the last change, the kernel has forgotten whatever came before it too. */
    if ((hint->mask & ENTRIES) &&
        (atomic_exchange(&dir->last_own, 0) != hint->last_change || !hint->last_change))
        mask |= IN_MODIFY;
    if (mask & (IN_IGNORED | IN_MOVE_SELF | IN_Q_OVERFLOW))
        renew_watch(recheck, dir, mask & IN_IGNORED);
    if (mask & IN_Q_OVERFLOW)
        distrust(recheck, recheck->lost, dir);
    if (mask & ~(IN_IGNORED | IN_ISDIR))
        refresh(recheck->caches, dir, mask & (IN_MODIFY | IN_Q_OVERFLOW));
}

typedef struct {
    BnRecheck *recheck;
    uint32_t mask;
    GArray *dirs; /* node numbers */
} Doubt;

static void doubt_name(void *data, const BnNode *dir, const char *name, const BnNode *node)
{
    Doubt *doubt = data;

    add_hint(doubt->recheck, dir->number, name, doubt->mask);
    if (S_ISDIR(node->type))
        g_array_append_val(doubt->dirs, node->number);
}

/* The table has no record of the names that the kernel believes missing, so try all there are. */
static void doubt_listing(BnRecheck *recheck, uint64_t number)
{
    const BnCaches *caches = recheck->caches;
    BnNode *dir = bn_nodes_get(caches->nodes, number);
    g_autofree char *path = dir ? bn_nodes_path(caches->nodes, dir, "") : NULL;
    BnGate *gate = path ? dir->gate : NULL;
    g_autoptr(GPtrArray) entries = NULL;

    bn_nodes_release(caches->nodes, dir);
    add_hint(recheck, number, "", IN_MODIFY);
    if (!gate || bn_gate_list(gate, path, &entries) < 0)
        return;
    for (guint i = 0; i < entries->len; i++)
        add_hint(recheck, number, ((const BnEntry *)entries->pdata[i])->name, IN_CREATE);
}

/* Turns a set of distrusted directories into hints for every name beneath them. */
static void doubt_beneath(BnRecheck *recheck, GHashTable *tops, uint32_t mask)
{
    if (g_hash_table_size(tops) == 0)
        return;

    g_autoptr(GArray) dirs = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    GHashTableIter iter;
    bn_nodes_visit(recheck->caches->nodes, tops, doubt_name, &(Doubt){recheck, mask, dirs});
    g_hash_table_iter_init(&iter, tops);
    for (void *top; g_hash_table_iter_next(&iter, &top, NULL);) {
        g_array_append_val(dirs, ((BnNode *)top)->number);
        g_hash_table_iter_remove(&iter);
        bn_nodes_release(recheck->caches->nodes, top);
    }
    for (guint i = 0; i < dirs->len; i++)
        doubt_listing(recheck, g_array_index(dirs, uint64_t, i));
}

static void check_hints(BnRecheck *recheck, const GPtrArray *hints, bool of_names)
{
    for (guint i = 0; i < hints->len; i++) {
        const Hint *hint = hints->pdata[i];
        if ((hint->name[0] != '\0') != of_names)
            continue;
        BnNode *dir = bn_nodes_get(recheck->caches->nodes, hint->dir);
        if (dir && of_names)
            check_name(recheck, dir, hint);
        else if (dir)
            check_dir(recheck, dir, hint);
        bn_nodes_release(recheck->caches->nodes, dir);
    }
}

bool bn_recheck_run(BnRecheck *recheck)
{
    g_autoptr(GPtrArray) hints = recheck->hints;

    recheck->hints = g_ptr_array_new_with_free_func(g_free);
    g_hash_table_remove_all(recheck->by_name);
    /* Names first, so that a directory is looked for where it has moved to. */
    check_hints(recheck, hints, true);
    check_hints(recheck, hints, false);
    /* Until the table caught up with a move, lookups beneath it went by the old path. */
    doubt_beneath(recheck, recheck->moved, IN_CREATE);
    doubt_beneath(recheck, recheck->lost, IN_CREATE | IN_MODIFY);
    return recheck->hints->len > 0;
}

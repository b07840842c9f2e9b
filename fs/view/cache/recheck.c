#include "fs/view/cache/recheck.h"

#include "fs/view/cache/pages.h"

#define CONTENT (IN_MODIFY | IN_CLOSE_WRITE)

enum {
    MOST_ROUNDS = 4,
};

typedef struct {
    const BnCaches *caches;
    unsigned serial;
    BnHints *next; /* what this round gives rise to */
    /* Directories, held, beneath which no cached name can be trusted; nor, in `lost`, content. */
    GHashTable *moved;
    GHashTable *lost;
} Recheck;

static void refresh(const BnCaches *caches, BnNode *node, bool content)
{
    if (content ? bn_pages_drop(caches->session, node)
                : bn_notify_node(caches->session, node->number, false))
        return;

    /* The kernel has yet to read our reply that tells it of the node. Expiring waits for that. */
    g_autofree char *name = NULL;
    BnNode *dir = bn_nodes_parent(caches->nodes, node, &name);
    if (dir)
        bn_teller_add(caches->teller, BN_TELL_EXPIRE, dir->number, name, node->number);
    bn_nodes_release(caches->nodes, dir);
}

static void distrust(Recheck *recheck, GHashTable *set, const BnNode *dir)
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

static void enter_actual(const BnCaches *caches, BnNode *dir, const BnHint *hint,
                         const BnStat *stat, Finding *found)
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

static void compare(const BnCaches *caches, BnNode *dir, const BnHint *hint, Finding *found)
{
    /*
     * Read before the table: a request that is not making the name now has either entered it
     * already or not begun.
     */
    bool was_being_made = dir->making == bn_name_digest(hint->name);
    found->known = bn_nodes_child(caches->nodes, dir, hint->name);
    if (found->known ? !(hint->mask & (BN_APPEARED | BN_VANISHED)) : hint->gone) {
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

static void tell_kernel(Recheck *recheck, const BnHint *hint, const Finding *found)
{
    const BnCaches *caches = recheck->caches;
    BnNode *known = found->known;

    /* Dropping a name frees its node at once, and with it a deleted file that we keep open. */
    if (found->differs && known && (!S_ISDIR(known->type) || (hint->mask & IN_DELETE)))
        bn_teller_add(caches->teller, S_ISDIR(known->type) ? BN_TELL_DROP : BN_TELL_DELETED,
                      hint->dir, hint->name, known->number);
    else if (found->differs)
        bn_teller_add(caches->teller, BN_TELL_EXPIRE, hint->dir, hint->name, 0);
    if (found->old_dir)
        bn_teller_add(caches->teller, BN_TELL_EXPIRE, found->old_dir->number, found->old_name, 0);

    /* A name that went and came again may be a new file with the old one's identity. */
    bool content = hint->mask & CONTENT;
    bool reborn = ((hint->mask & IN_DELETE) && (hint->mask & IN_CREATE)) ||
                  (hint->mask & IN_MOVED_TO && !found->differs);
    if (known && (found->differs || content || reborn || (hint->mask & IN_ATTRIB)))
        refresh(caches, known, content || reborn);
    if (found->actual && found->actual != known) {
        refresh(caches, found->actual, true);
        if (S_ISDIR(found->actual->type))
            distrust(recheck, recheck->moved, found->actual);
    }
}

/* They have heard of a request's own changes already, and a second time could set off a loop. */
static void tell_watchers(const Recheck *recheck, const BnNode *dir, const BnHint *hint,
                          const BnNode *known)
{
    bool is_echo = known ? (int)(known->echoes - recheck->serial) >= 0 : hint->gone;
    uint32_t mask =
        hint->heard & (BN_APPEARED | BN_VANISHED | (is_echo ? 0 : IN_MODIFY | IN_ATTRIB));

    if (mask)
        bn_replay_add(recheck->caches->replay, recheck->caches->nodes, dir, hint->name,
                      mask | (hint->heard & IN_ISDIR));
}

static void check_name(Recheck *recheck, BnNode *dir, const BnHint *hint)
{
    const BnCaches *caches = recheck->caches;
    const BnFixed *place = bn_nodes_fixed(caches->nodes, dir->number);
    Finding found = {0};

    if (place && !bn_fixed_passes(place, hint->name))
        return;
    dir->epoch++;
    if (hint->heard & (BN_APPEARED | BN_VANISHED))
        dir->shared = true;
    pthread_rwlock_rdlock(&caches->names->lock);
    compare(caches, dir, hint, &found);
    pthread_rwlock_unlock(&caches->names->lock);

    /* In a draft, a directory can stay the same one while the host's beneath it comes or goes. */
    if (found.known && S_ISDIR(found.known->type) && (hint->mask & BN_APPEARED) &&
        bn_gate_copies(dir->gate))
        bn_hints_add(recheck->next, found.known->number, "", IN_MOVE_SELF);
    if (found.being_made) {
        bn_hints_add(recheck->next, hint->dir, hint->name, (hint->mask & ~BN_VANISHED) | IN_CREATE)
            ->heard |= hint->heard;
    } else {
        tell_kernel(recheck, hint, &found);
        tell_watchers(recheck, dir, hint, found.known);
    }
    bn_nodes_release(caches->nodes, found.known);
    bn_nodes_release(caches->nodes, found.actual);
    bn_nodes_release(caches->nodes, found.old_dir);
    g_free(found.old_name);
}

/* Makes sure that the watch is on the directory that now shows at the node's path. */
static void renew_watch(Recheck *recheck, BnNode *dir, bool ended)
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

static void check_dir(Recheck *recheck, BnNode *dir, const BnHint *hint)
{
    uint32_t mask = hint->mask & ~BN_ENTRIES;

    if (hint->mask & BN_ENTRIES)
        mask |= IN_MODIFY;
    if (mask & (IN_IGNORED | IN_MOVE_SELF | IN_Q_OVERFLOW))
        renew_watch(recheck, dir, mask & IN_IGNORED);
    if (mask & IN_Q_OVERFLOW) {
        distrust(recheck, recheck->lost, dir);
        bn_replay_add(recheck->caches->replay, recheck->caches->nodes, dir, "", IN_MODIFY);
    }
    if (mask & ~(IN_IGNORED | IN_ISDIR))
        refresh(recheck->caches, dir, mask & (IN_MODIFY | IN_Q_OVERFLOW));
}

typedef struct {
    Recheck *recheck;
    uint32_t mask;
    GArray *dirs; /* node numbers */
} Doubt;

static void doubt_name(void *data, const BnNode *dir, const char *name, const BnNode *node)
{
    Doubt *doubt = data;

    bn_hints_add(doubt->recheck->next, dir->number, name, doubt->mask);
    if (S_ISDIR(node->type))
        g_array_append_val(doubt->dirs, node->number);
}

/* The table has no record of the names that the kernel believes missing, so try all there are. */
static void doubt_listing(Recheck *recheck, uint64_t number)
{
    const BnCaches *caches = recheck->caches;
    BnNode *dir = bn_nodes_get(caches->nodes, number);
    g_autofree char *path = dir ? bn_nodes_path(caches->nodes, dir, "") : NULL;
    BnGate *gate = path ? dir->gate : NULL;
    g_autoptr(GPtrArray) entries = NULL;

    bn_nodes_release(caches->nodes, dir);
    bn_hints_add(recheck->next, number, "", IN_MODIFY);
    if (!gate || bn_gate_list(gate, path, &entries) < 0)
        return;
    for (guint i = 0; i < entries->len; i++)
        bn_hints_add(recheck->next, number, ((const BnEntry *)entries->pdata[i])->name, IN_CREATE);
}

/* Turns a set of distrusted directories into hints for every name beneath them. */
static void doubt_beneath(Recheck *recheck, GHashTable *tops, uint32_t mask)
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

static void check_hints(Recheck *recheck, const GPtrArray *hints, bool of_names)
{
    for (guint i = 0; i < hints->len; i++) {
        const BnHint *hint = hints->pdata[i];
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

static BnHints *run_round(Recheck *recheck, const BnHints *hints)
{
    recheck->next = bn_hints_new();
    /* Names first, so that a directory is looked for where it has moved to. */
    check_hints(recheck, hints->all, true);
    check_hints(recheck, hints->all, false);
    /* Until the table caught up with a move, lookups beneath it went by the old path. */
    doubt_beneath(recheck, recheck->moved, IN_CREATE);
    doubt_beneath(recheck, recheck->lost, IN_CREATE | IN_MODIFY);
    return recheck->next;
}

BnHints *bn_recheck(const BnCaches *caches, const BnHints *batch, unsigned serial)
{
    g_autoptr(GHashTable) moved = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lost = g_hash_table_new(NULL, NULL);
    Recheck recheck = {caches, serial, NULL, moved, lost};
    BnHints *left = run_round(&recheck, batch);

    for (int round = 1; round < MOST_ROUNDS && left->all->len > 0; round++) {
        g_autoptr(BnHints) hints = left;
        left = run_round(&recheck, hints);
    }
    return left;
}

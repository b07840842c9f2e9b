#include "fs/store/seeded.h"

#include "fs/base/path.h"

typedef struct {
    BnStore store;
    BnStore *seed;
    BnStoreOps seed_ops;
    BnStore *host;
} Seeded;

/* The seeds lie on the state's filesystem, whose inode numbers may be the workspace's too. */
static void disguise(BnStat *stat)
{
    stat->id.ino = bn_scramble_ino(&(BnId){.ino = stat->id.ino});
    stat->st.st_ino = stat->id.ino;
}

/* Which of the two shows at `path`. A directory that both have is the host's. */
static int choose(const Seeded *own, const char *path, BnStore **side, BnStat *out)
{
    int result = own->seed->ops->stat(own->seed, path, out);
    BnStat host;

    *side = own->host;
    if (result == -ENOENT) {
        result = own->host->ops->stat(own->host, path, out);
        return bn_is_missing(result) ? -ENOENT : result;
    }
    if (result < 0)
        return result;
    if (S_ISDIR(out->st.st_mode) && own->host->ops->stat(own->host, path, &host) == 0 &&
        S_ISDIR(host.st.st_mode)) {
        *out = host;
        out->st.st_nlink = 1;
        return 0;
    }
    *side = own->seed;
    disguise(out);
    return 0;
}

static int seeded_stat(BnStore *store, const char *path, BnStat *out)
{
    BnStore *side;

    return choose((Seeded *)store, path, &side, out);
}

static int seeded_stat_children(BnStore *store, const char *dir, BnChild *children, size_t count)
{
    const Seeded *own = (Seeded *)store;
    BnStat stat;

    if (own->seed->ops->stat(own->seed, dir, &stat) == -ENOENT)
        return own->host->ops->stat_children(own->host, dir, children, count);
    for (BnChild *child = children; child < children + count; child++) {
        g_autofree char *path = bn_path_join(dir, child->name);
        child->error = seeded_stat(store, path, &child->stat);
    }
    return 0;
}

static int seeded_list(BnStore *store, const char *dir, GPtrArray **entries)
{
    const Seeded *own = (Seeded *)store;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) found = NULL;
    g_autoptr(GPtrArray) beneath = NULL;
    int result = own->seed->ops->list(own->seed, dir, &found);

    if (result < 0)
        return result == -ENOENT ? own->host->ops->list(own->host, dir, entries) : result;
    for (guint i = 0; i < found->len; i++) {
        BnEntry *entry = found->pdata[i];
        g_autofree char *path = bn_path_join(dir, entry->name);
        BnStat stat;
        if (S_ISDIR(entry->type) && seeded_stat(store, path, &stat) == 0)
            entry->ino = stat.st.st_ino;
        else
            entry->ino = bn_scramble_ino(&(BnId){.ino = entry->ino});
        g_hash_table_add(names, entry->name);
    }

    result = own->host->ops->list(own->host, dir, &beneath);
    if (result < 0 && !bn_is_missing(result))
        return result;
    for (guint i = 0; beneath && i < beneath->len; i++) {
        const BnEntry *entry = beneath->pdata[i];
        if (!g_hash_table_contains(names, entry->name))
            g_ptr_array_add(found, g_steal_pointer(&beneath->pdata[i]));
    }
    *entries = g_steal_pointer(&found);
    return 0;
}

static int seeded_readlink(BnStore *store, const char *path, char **target)
{
    BnStore *side;
    BnStat stat;
    int result = choose((Seeded *)store, path, &side, &stat);

    return result < 0 ? result : side->ops->readlink(side, path, target);
}

static int seeded_watch(BnStore *store, const char *dir, int inotify_fd, uint32_t mask)
{
    const Seeded *own = (Seeded *)store;
    BnStore *side;
    BnStat stat;
    int result = choose(own, dir, &side, &stat);

    if (result < 0)
        return result;
    return side == own->seed ? BN_WATCH_NEEDLESS : side->ops->watch(side, dir, inotify_fd, mask);
}

static int seeded_statfs(BnStore *store, struct statvfs *out)
{
    return ((Seeded *)store)->host->ops->statfs(((Seeded *)store)->host, out);
}

static int seed_stat_file(BnFile *file, BnStat *out)
{
    int result = bn_handle_stat(file->handle, out);

    if (result == 0)
        disguise(out);
    return result;
}

/* A file belongs to the side that has it. */
static int seeded_open(BnStore *store, const char *path, BnAccess access, const BnId *expect,
                       BnFile **out)
{
    const Seeded *own = (Seeded *)store;
    BnStore *side;
    BnStat stat;
    int result = choose(own, path, &side, &stat);

    if (result == 0 && expect && !bn_id_equal(expect, &stat.id))
        return -ESTALE;
    return result < 0 ? result
                      : side->ops->open(side, path, access, side == own->host ? expect : NULL, out);
}

static void seeded_free(BnStore *store)
{
    Seeded *own = (Seeded *)store;

    bn_store_free(own->seed);
    g_free(own);
}

BnStore *bn_seeded_store_new(BnRoot *seed, BnStore *host)
{
    static const BnStoreOps ops = {
        .stat = seeded_stat,
        .stat_children = seeded_stat_children,
        .list = seeded_list,
        .readlink = seeded_readlink,
        .statfs = seeded_statfs,
        .watch = seeded_watch,
        .open = seeded_open,
        .free = seeded_free,
    };
    Seeded *own = g_new(Seeded, 1);

    own->store = (BnStore){.ops = &ops, .shown = host->shown};
    own->seed = bn_direct_store_new(seed);
    own->seed_ops = *own->seed->ops;
    own->seed_ops.stat_file = seed_stat_file;
    own->seed->ops = &own->seed_ops;
    own->host = host;
    return &own->store;
}

bool bn_seeded_store_has(BnStore *store, const char *path)
{
    const Seeded *own = (Seeded *)store;
    g_autofree char *above = g_strdup(path);

    while (*above) {
        BnStore *side;
        BnStat stat;
        if (choose(own, above, &side, &stat) == 0)
            return side == own->seed;
        char *slash = strrchr(above, '/');
        *(slash ? slash : above) = '\0';
    }
    return false;
}

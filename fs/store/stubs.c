#include "fs/store/stubs.h"

#include <pthread.h>
#include <stdio.h>

#include "fs/base/path.h"

/* Marks a file as a stub, so that one that a crash left is not taken for the user's. */
#define FILE_MODE (S_IFREG | S_ISVTX | S_IRUSR)

enum {
    MOST_DISPLACED = 1000,
};

typedef struct {
    mode_t type;
    char *target;
    unsigned holds;
    bool passing; /* it goes with the last hold */
} Held;

typedef struct {
    BnStoreOps ops;
    const BnStoreOps *direct;
    bool dot_names;
    pthread_rwlock_t lock; /* shared around each change to a name, and alone to change `held` */
    GHashTable *held;      /* by path */
} Stubs;

static Stubs *stubs_of(const BnStore *store)
{
    return (Stubs *)store->ops;
}

static void held_free(void *data)
{
    g_free(((Held *)data)->target);
    g_free(data);
}

static bool is_guarded(const Stubs *stubs, const char *path)
{
    return stubs->dot_names && *path != '.';
}

/* Takes the lock, and returns 0 if `path` and `other`, which may be NULL, are free to change. */
static int begin_change(Stubs *stubs, const char *path, const char *other)
{
    pthread_rwlock_rdlock(&stubs->lock);
    if (is_guarded(stubs, path) || (other && is_guarded(stubs, other)))
        return -EACCES;
    return g_hash_table_contains(stubs->held, path) ||
                   (other && g_hash_table_contains(stubs->held, other))
               ? -EBUSY
               : 0;
}

static int end_change(Stubs *stubs, int result)
{
    pthread_rwlock_unlock(&stubs->lock);
    return result;
}

static int stubs_make(BnStore *store, const char *path, const BnMake *what, BnStat *stat,
                      BnFile **out)
{
    Stubs *stubs = stubs_of(store);
    int result = begin_change(stubs, path, NULL);

    if (result == 0)
        result = stubs->direct->make(store, path, what, stat, out);
    return end_change(stubs, result == -EBUSY ? -EEXIST : result);
}

static int stubs_name(BnFile *file, const char *path)
{
    Stubs *stubs = stubs_of(file->store);
    int result = begin_change(stubs, path, path);

    return end_change(stubs, result < 0 ? result : stubs->direct->name(file, path));
}

static int stubs_link(BnStore *store, const char *from, const char *to)
{
    Stubs *stubs = stubs_of(store);
    int result = begin_change(stubs, from, to);

    return end_change(stubs, result < 0 ? result : stubs->direct->link(store, from, to));
}

static int stubs_rename(BnStore *store, const char *from, const char *to, unsigned flags)
{
    Stubs *stubs = stubs_of(store);
    int result = begin_change(stubs, from, to);

    return end_change(stubs, result < 0 ? result : stubs->direct->rename(store, from, to, flags));
}

static int stubs_remove(BnStore *store, const char *path, bool is_dir)
{
    Stubs *stubs = stubs_of(store);
    int result = begin_change(stubs, path, NULL);

    return end_change(stubs, result < 0 ? result : stubs->direct->remove(store, path, is_dir));
}

/* Another mode could bar the way to another sandbox's mounts, or open a guarded stub. */
static int stubs_alter(BnFile *file, const BnAlter *alter, BnFile *source)
{
    Stubs *stubs = stubs_of(file->store);
    g_autofree char *path = NULL;

    if ((alter->kinds & BN_ALTER_MODE) && stubs->direct->locate(file, &path) == 0 &&
        bn_stubs_has(file->store, path) &&
        (is_guarded(stubs, path) || (alter->mode & S_IRWXU) != S_IRWXU))
        return -EACCES;
    return stubs->direct->alter(file, alter, source);
}

/*
 * A name that the kernel is told to forget loses what is mounted on it, and a watcher's word can
 * come late. Every sandbox goes through this one mount, so only the host's edits show later.
 */
static int stubs_watch(G_GNUC_UNUSED BnStore *store, G_GNUC_UNUSED const char *dir,
                       G_GNUC_UNUSED int inotify_fd, G_GNUC_UNUSED uint32_t mask)
{
    return -EOPNOTSUPP;
}

static void stubs_free(BnStore *store)
{
    Stubs *stubs = stubs_of(store);

    stubs->direct->free(store);
    g_hash_table_unref(stubs->held);
    pthread_rwlock_destroy(&stubs->lock);
    g_free(stubs);
}

BnStore *bn_stubs_store_new(BnRoot *root, bool dot_names)
{
    BnStore *store = bn_direct_store_new(root);
    Stubs *stubs = g_new(Stubs, 1);

    *stubs = (Stubs){*store->ops, store->ops, dot_names,
                     .held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, held_free)};
    pthread_rwlock_init(&stubs->lock, NULL);
    stubs->ops.make = stubs_make;
    stubs->ops.name = stubs_name;
    stubs->ops.link = stubs_link;
    stubs->ops.rename = stubs_rename;
    stubs->ops.remove = stubs_remove;
    stubs->ops.alter = stubs_alter;
    stubs->ops.watch = stubs_watch;
    stubs->ops.free = stubs_free;
    store->ops = &stubs->ops;
    return store;
}

bool bn_stubs_has(BnStore *store, const char *path)
{
    Stubs *stubs = stubs_of(store);

    pthread_rwlock_rdlock(&stubs->lock);
    return end_change(stubs, g_hash_table_contains(stubs->held, path));
}

static bool fits(BnRoot *root, const BnStub *stub, const struct stat *st)
{
    g_autofree char *target = NULL;

    return (st->st_mode & S_IFMT) == stub->type &&
           (stub->type != S_IFLNK || (bn_root_readlink(root, stub->path, &target) == 0 &&
                                      g_str_equal(target, stub->target)));
}

bool bn_stubs_stand(BnStore *store)
{
    GHashTableIter iter;
    BnStat stat;

    g_hash_table_iter_init(&iter, stubs_of(store)->held);
    for (void *path, *value; g_hash_table_iter_next(&iter, &path, &value);) {
        const Held *held = value;

        if (bn_root_stat(store->written, path, &stat) < 0 ||
            !fits(store->written, &(BnStub){path, held->type, held->target}, &stat.st))
            return false;
    }
    return true;
}

static int displace(BnRoot *root, const char *path)
{
    int result = -EEXIST;

    for (int number = 1; result == -EEXIST && number <= MOST_DISPLACED; number++) {
        g_autofree char *aside = g_strdup_printf("%s.displaced-%d", path, number);
        result = bn_root_rename(root, path, root, aside, RENAME_NOREPLACE);
    }
    return result;
}

static int set_mode(BnRoot *root, const char *path, mode_t mode)
{
    g_auto(BnHandle) handle = BN_NO_HANDLE;
    int result = bn_root_open(root, path, BN_OPEN_PATH, &handle, NULL);

    return result < 0 ? result : bn_handle_chmod(handle, mode);
}

/* Returns whether the kernel may have something else under the name, or a negative errno. */
static int establish(BnStore *store, const BnStub *stub, Held *held)
{
    bool guarded = is_guarded(stubs_of(store), stub->path);
    mode_t dir_mode = guarded ? S_IRUSR | S_IXUSR : S_IRWXU;
    BnRoot *root = store->written;
    BnStat stat;
    int result = bn_root_stat(root, stub->path, &stat);

    if (result == 0 && fits(root, stub, &stat.st)) {
        mode_t mode = stat.st.st_mode;
        bool barred = S_ISDIR(mode) && (mode & dir_mode) != dir_mode;

        held->passing = guarded || S_ISLNK(mode) || mode == FILE_MODE;
        result = barred ? set_mode(root, stub->path, (mode & ALLPERMS) | dir_mode) : 0;
        return result < 0 ? result : guarded || barred;
    }
    if (result == 0)
        result = displace(root, stub->path);
    if (result < 0 && result != -ENOENT)
        return result;

    BnMake what = {.mode = stub->type == S_IFREG ? FILE_MODE : stub->type | dir_mode,
                   .target = stub->target};
    held->passing = true;
    result = bn_root_make(root, stub->path, &what, NULL, NULL);
    return result < 0 ? result : true;
}

static int hold_one(BnStore *store, const BnStub *stub, BnStubChanged changed, void *data)
{
    Stubs *stubs = stubs_of(store);
    Held *known = g_hash_table_lookup(stubs->held, stub->path);
    Held held = {.type = stub->type, .holds = 1};

    if (known) {
        if (known->type != stub->type ||
            (known->target && !g_str_equal(known->target, stub->target)))
            return -EBUSY;
        known->holds++;
        return 0;
    }
    pthread_rwlock_wrlock(&stubs->lock);
    int result = establish(store, stub, &held);
    if (result >= 0) {
        held.target = stub->type == S_IFLNK ? g_strdup(stub->target) : NULL;
        g_hash_table_insert(stubs->held, g_strdup(stub->path), g_memdup2(&held, sizeof held));
    }
    pthread_rwlock_unlock(&stubs->lock);
    if (result > 0)
        changed(data, stub->path);
    return MIN(result, 0);
}

int bn_stubs_hold(BnStore *store, const BnStub *stub, BnStubChanged changed, void *data)
{
    if (!*stub->path)
        return 0;
    if (*stub->path == '/')
        return -EINVAL;

    g_autofree char *parent = bn_path_parent(stub->path);
    int result = bn_stubs_hold(store, &(BnStub){parent, S_IFDIR, NULL}, changed, data);
    if (result == 0 && (result = hold_one(store, stub, changed, data)) < 0)
        bn_stubs_release(store, parent, changed, data);
    return result;
}

void bn_stubs_release(BnStore *store, const char *path, BnStubChanged changed, void *data)
{
    Stubs *stubs = stubs_of(store);
    Held *held = g_hash_table_lookup(stubs->held, path);
    BnStat stat;

    if (!held)
        return;
    if (--held->holds == 0) {
        pthread_rwlock_wrlock(&stubs->lock);
        bool removed = held->passing && bn_root_stat(store->written, path, &stat) == 0 &&
                       !(S_ISREG(stat.st.st_mode) && stat.st.st_size > 0) &&
                       bn_root_remove(store->written, path, held->type == S_IFDIR) == 0;
        g_hash_table_remove(stubs->held, path);
        pthread_rwlock_unlock(&stubs->lock);
        if (removed || is_guarded(stubs, path))
            changed(data, path);
    }
    g_autofree char *parent = bn_path_parent(path);
    bn_stubs_release(store, parent, changed, data);
}

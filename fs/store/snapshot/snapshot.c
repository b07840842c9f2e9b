#include "fs/store/snapshot/snapshot.h"

#include "fs/base/path.h"
#include "fs/store/snapshot/content.h"

typedef struct {
    BnStore store;
    BnManifest manifest;
    BnLiveNames live;
    BnStore *host;
    uint64_t device;
    GHashTable *inodes; /* BnPinned by its `ino`; made when the first live name is met */
} Snapshot;

typedef struct {
    BnFile file;
    const BnPinned *pinned; /* NULL for the host's own */
} File;

typedef struct {
    const BnPinned *pinned; /* NULL for the host's own, if it has any */
    size_t unknown; /* the length of the path up to the name that the manifest lacks; or 0 */
} Found;

static int find(const Snapshot *own, const char *path, Found *out)
{
    *out = (Found){own->manifest.entries, 0};
    for (const char *name = path; *name && out->pinned;) {
        const char *end = strchrnul(name, '/');

        if (!S_ISDIR(out->pinned->mode))
            return S_ISLNK(out->pinned->mode) ? -ELOOP : -ENOTDIR;
        if (end - name > NAME_MAX)
            return -ENAMETOOLONG;
        out->pinned = bn_manifest_child(&own->manifest, out->pinned, name, (size_t)(end - name));
        if (!out->pinned)
            out->unknown = (size_t)(end - path);
        else if (!out->pinned->mode)
            out->pinned = NULL;
        name = *end ? end + 1 : end;
    }
    return 0;
}

static bool is_live(const Snapshot *own, const char *path, bool is_dir)
{
    return own->live.is_live && own->live.is_live(own->live.data, path, is_dir);
}

static GHashTable *inodes_of(Snapshot *own)
{
    if (g_once_init_enter(&own->inodes)) {
        GHashTable *inodes = g_hash_table_new(g_int64_hash, g_int64_equal);

        for (const BnPinned *at = own->manifest.entries;
             at < own->manifest.entries + own->manifest.count; at++)
            g_hash_table_insert(inodes, (void *)&at->ino, (void *)at);
        g_once_init_leave(&own->inodes, inodes);
    }
    return own->inodes;
}

/* The host may have moved a pinned file to a live name, or given its number to another. */
static void tell_apart(Snapshot *own, BnStat *stat)
{
    const BnPinned *other = g_hash_table_lookup(inodes_of(own), &stat->id.ino);

    /* Whole seconds tell too little of a file that had only just changed when it was pinned. */
    if (other && (stat->st.st_ctim.tv_nsec ? other->changed : other->version) !=
                     bn_pinned_from(stat, own->device).changed)
        stat->st.st_ino = stat->id.ino = bn_scramble_ino(&stat->id);
}

/* Takes the result of looking at the host's `path`, and gives the one that shows. */
static int admit(Snapshot *own, const char *path, const Found *found, int result, BnStat *stat)
{
    bool is_above = found->unknown && path[found->unknown];

    if (found->unknown && (result == 0 || is_above)) {
        g_autofree char *top = g_strndup(path, found->unknown);

        if (!is_live(own, top, is_above || S_ISDIR(stat->st.st_mode)))
            return -ENOENT;
    }
    if (result == 0)
        tell_apart(own, stat);
    return result < 0 && (bn_is_missing(result) || (found->unknown && !is_above)) ? -ENOENT
                                                                                  : result;
}

static int look(Snapshot *own, const char *path, Found *found, BnStat *out)
{
    int result = find(own, path, found);

    if (result < 0)
        return result;
    if (!found->pinned)
        return admit(own, path, found, own->host->ops->stat(own->host, path, out), out);
    *out = bn_pinned_stat(found->pinned, own->device);
    return 0;
}

static int snapshot_stat(BnStore *store, const char *path, BnStat *out)
{
    Found found;

    return look((Snapshot *)store, path, &found, out);
}

static int find_dir(Snapshot *own, const char *path, Found *found)
{
    BnStat stat;
    int result = look(own, path, found, &stat);

    if (result < 0 || S_ISDIR(stat.st.st_mode))
        return result;
    return S_ISLNK(stat.st.st_mode) ? -ELOOP : -ENOTDIR;
}

static int snapshot_stat_children(BnStore *store, const char *dir, BnChild *children, size_t count)
{
    Snapshot *own = (Snapshot *)store;
    Found found;
    int result = find_dir(own, dir, &found);

    if (result == 0 && !found.pinned)
        result = own->host->ops->stat_children(own->host, dir, children, count);
    for (BnChild *child = children; result == 0 && child < children + count; child++) {
        if (found.pinned) {
            g_autofree char *path = bn_path_join(dir, child->name);
            child->error = snapshot_stat(store, path, &child->stat);
        } else if (child->error == 0) {
            tell_apart(own, &child->stat);
        }
    }
    return result;
}

/* Whether an entry of the host's `dir` shows. `pinned` is that directory, or NULL if it is live. */
static bool admit_entry(Snapshot *own, const char *dir, const BnPinned *pinned, BnEntry *entry)
{
    const BnPinned *known =
        pinned ? bn_manifest_child(&own->manifest, pinned, entry->name, strlen(entry->name)) : NULL;
    BnStat stat;

    if (known && known->mode)
        return false;

    g_autofree char *path = bn_path_join(dir, entry->name);
    if (pinned && !known && !is_live(own, path, S_ISDIR(entry->type)))
        return false;
    if (g_hash_table_contains(inodes_of(own), &entry->ino) &&
        snapshot_stat(&own->store, path, &stat) == 0)
        entry->ino = stat.id.ino;
    return true;
}

static int snapshot_list(BnStore *store, const char *dir, GPtrArray **out)
{
    Snapshot *own = (Snapshot *)store;
    g_autoptr(GPtrArray) entries = NULL;
    Found found;
    int result = find_dir(own, dir, &found);

    if (result < 0)
        return result;
    result = own->host->ops->list(own->host, dir, &entries);
    if (result < 0 && !(found.pinned && (bn_is_missing(result) || result == -EACCES)))
        return result;
    if (!entries)
        entries = g_ptr_array_new_with_free_func(g_free);
    for (guint i = entries->len; i-- > 0;) {
        if (!admit_entry(own, dir, found.pinned, entries->pdata[i]))
            g_ptr_array_remove_index_fast(entries, i);
    }
    for (uint32_t i = 0; found.pinned && i < found.pinned->count; i++) {
        const BnPinned *child = &own->manifest.entries[found.pinned->first + i];

        if (child->mode)
            g_ptr_array_add(entries, bn_entry_new(own->manifest.names + child->name, child->ino,
                                                  child->mode & S_IFMT));
    }
    *out = g_steal_pointer(&entries);
    return 0;
}

static int snapshot_stat_file(BnFile *file, BnStat *out)
{
    Snapshot *own = (Snapshot *)file->store;
    const BnPinned *pinned = ((File *)file)->pinned;
    int result = pinned ? 0 : bn_handle_stat(file->handle, out);

    if (pinned)
        *out = bn_pinned_stat(pinned, own->device);
    else if (result == 0)
        tell_apart(own, out);
    return result;
}

/* A directory is opened only for its xattrs, which are the host's for as long as it has one. */
static int open_dir(const Snapshot *own, const char *path, BnOpenFlags flags, BnHandle *out)
{
    BnStat stat;

    if (bn_root_open(own->store.shown, path, flags, out, &stat) == 0 && S_ISDIR(stat.st.st_mode))
        return 0;
    bn_handle_close(out);
    return bn_root_open(own->store.kept, "", flags, out, NULL);
}

static int snapshot_open(BnStore *store, const char *path, BnAccess access, const BnId *expect,
                         BnFile **out)
{
    Snapshot *own = (Snapshot *)store;
    g_auto(BnHandle) handle = BN_NO_HANDLE;
    BnOpenFlags flags = bn_access_open_flags(access);
    Found found;
    BnStat stat;
    int result = access & BN_ACCESS_WRITE ? -EROFS : look(own, path, &found, &stat);

    if (result < 0)
        return result;
    if (!found.pinned) {
        result = bn_root_open(store->shown, path, flags, &handle, &stat);
        result = admit(own, path, &found, result, &stat);
    } else if (S_ISDIR(found.pinned->mode)) {
        result = open_dir(own, path, flags, &handle);
    } else {
        result = bn_content_open(store->kept, found.pinned, flags, &handle);
    }
    if (result < 0 || (expect && !bn_id_equal(expect, &stat.id)))
        return result < 0 ? result : -ESTALE;

    File *file = g_atomic_rc_box_new(File);
    *file =
        (File){{store, bn_handle_steal(&handle), .access = access & BN_ACCESS_READ}, found.pinned};
    *out = &file->file;
    return 0;
}

static int snapshot_readlink(BnStore *store, const char *path, char **target)
{
    g_autoptr(BnFile) file = NULL;
    int result = snapshot_open(store, path, BN_ACCESS_INSPECT, NULL, &file);

    return result < 0 ? result : bn_handle_readlink(file->handle, target);
}

static int snapshot_statfs(BnStore *store, struct statvfs *out)
{
    return bn_root_statfs(store->shown, out);
}

/* A pinned directory is watched too, for the live names that come and go in it. */
static int snapshot_watch(BnStore *store, const char *dir, int inotify_fd, uint32_t mask)
{
    Snapshot *own = (Snapshot *)store;
    Found found;
    int result = find_dir(own, dir, &found);

    if (result < 0)
        return result;
    result = own->host->ops->watch(own->host, dir, inotify_fd, mask);
    return found.pinned && bn_is_missing(result) ? BN_WATCH_NEEDLESS : result;
}

static void snapshot_release(G_GNUC_UNUSED BnFile *file)
{
}

static void snapshot_free(BnStore *store)
{
    Snapshot *own = (Snapshot *)store;

    if (own->live.free)
        own->live.free(own->live.data);
    g_clear_pointer(&own->inodes, g_hash_table_unref);
    bn_manifest_clear(&own->manifest);
    bn_root_unref(store->kept);
    bn_store_free(own->host);
    g_free(own);
}

BnStore *bn_snapshot_store_new(BnRoot *host, BnRoot *content, BnManifest manifest, BnLiveNames live)
{
    static const BnStoreOps ops = {
        .stat = snapshot_stat,
        .stat_children = snapshot_stat_children,
        .list = snapshot_list,
        .readlink = snapshot_readlink,
        .statfs = snapshot_statfs,
        .watch = snapshot_watch,
        .open = snapshot_open,
        .stat_file = snapshot_stat_file,
        .release = snapshot_release,
        .free = snapshot_free,
    };
    Snapshot *own = g_new(Snapshot, 1);
    BnStat root = {0};

    bn_root_stat(host, "", &root);
    *own = (Snapshot){
        .store = {&ops, .shown = host, .kept = bn_root_ref(content)},
        .manifest = manifest,
        .live = live,
        .host = bn_direct_store_new(host),
        .device = root.id.dev,
    };
    return &own->store;
}

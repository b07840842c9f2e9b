#include "fs/draft/history/past-store.h"

#include <sys/mman.h>

#include "fs/base/path.h"
#include "fs/base/times.h"

typedef struct {
    BnStore store;
    BnPast *past;
} PastStore;

typedef struct {
    BnFile file;
    BnStat stat;
} PastFile;

static BnPast *past_of(BnStore *store)
{
    return ((PastStore *)store)->past;
}

/* NULL if it is as it is now. */
static const BnVersion *version_at(BnStore *store, const char *path)
{
    const BnPastPath *entry = g_tree_lookup(past_of(store)->paths, path);

    return entry ? &entry->then.is : NULL;
}

static int past_stat(BnStore *store, const char *path, BnStat *out)
{
    const BnVersion *version = version_at(store, path);
    BnStore *present = past_of(store)->present;

    if (!version) {
        int result = present->ops->stat(present, path, out);
        out->id.dev = 0;
        return result;
    }
    const BnState *state = &version->state;
    *out = (BnStat){{.st_mode = (mode_t)state->mode,
                     .st_ino = state->ino,
                     .st_nlink = 1,
                     .st_size = (off_t)state->size,
                     .st_mtim = bn_time_from_ns(state->mtime)},
                    .id = {.ino = state->ino, .birth = state->birth}};
    return state->mode ? 0 : -ENOENT;
}

static int past_stat_children(BnStore *store, const char *dir, BnChild *children, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = bn_path_join(dir, children[i].name);
        children[i].error = past_stat(store, path, &children[i].stat);
    }
    return 0;
}

static int past_list(BnStore *store, const char *dir, GPtrArray **entries)
{
    BnStore *present = past_of(store)->present;
    g_autoptr(GPtrArray) beneath = bn_past_beneath(past_of(store), dir);
    g_autoptr(GPtrArray) now = NULL;

    if (!S_ISDIR(bn_type_at(store, dir)))
        return -ENOENT;
    present->ops->list(present, dir, &now);
    *entries = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; now && i < now->len; i++) {
        const BnEntry *entry = now->pdata[i];
        g_autofree char *path = bn_path_join(dir, entry->name);

        if (!version_at(store, path))
            g_ptr_array_add(*entries, bn_entry_new(entry->name, entry->ino, entry->type));
    }
    for (guint i = 0; i < beneath->len; i++) {
        const BnPastPath *entry = beneath->pdata[i];
        const BnState *state = &entry->then.is.state;
        const char *name = bn_path_below(dir, entry->path);

        if (state->mode && !strchr(name, '/'))
            g_ptr_array_add(*entries, bn_entry_new(name, state->ino, state->mode & S_IFMT));
    }
    return 0;
}

static int past_readlink(BnStore *store, const char *path, char **target)
{
    const BnVersion *version = version_at(store, path);
    BnStore *present = past_of(store)->present;

    if (!version)
        return present->ops->readlink(present, path, target);
    *target = g_strdup(version->state.target);
    return *target ? 0 : version->state.mode ? -EINVAL : -ENOENT;
}

static int take(const char *bytes, size_t size, uint64_t offset, void *fd)
{
    return lseek(*(int *)fd, (off_t)offset, SEEK_SET) < 0 ? bn_errno()
                                                          : bn_write_all(*(int *)fd, bytes, size);
}

static int past_open(BnStore *store, const char *path, BnAccess access,
                     G_GNUC_UNUSED const BnId *expect, BnFile **out)
{
    const BnVersion *version = version_at(store, path);
    BnPast *past = past_of(store);

    if (!version)
        return past->present->ops->open(past->present, path, access, NULL, out);
    if (!S_ISREG(version->state.mode))
        return version->state.mode ? -ENXIO : -ENOENT;

    bn_autofd int fd = bn_check(memfd_create("past", MFD_CLOEXEC));
    int result = fd < 0 ? fd : bn_contents_pour(past->contents, version, take, &fd);
    if (result == 0 &&
        (ftruncate(fd, (off_t)version->state.size) < 0 || lseek(fd, 0, SEEK_SET) < 0))
        result = bn_errno();
    if (result < 0)
        return result;

    PastFile *own = g_atomic_rc_box_new0(PastFile);
    own->file = (BnFile){store, {g_steal_fd(&fd)}, .access = BN_ACCESS_READ};
    *out = &own->file;
    return past_stat(store, path, &own->stat);
}

static int past_stat_file(BnFile *file, BnStat *out)
{
    *out = ((PastFile *)file)->stat;
    return 0;
}

static void past_release(G_GNUC_UNUSED BnFile *file)
{
}

static void past_free(BnStore *store)
{
    g_free(store);
}

BnStore *bn_past_store_new(BnPast *past)
{
    static const BnStoreOps ops = {
        .stat = past_stat,
        .stat_children = past_stat_children,
        .list = past_list,
        .readlink = past_readlink,
        .open = past_open,
        .stat_file = past_stat_file,
        .release = past_release,
        .free = past_free,
    };
    PastStore *own = g_new(PastStore, 1);

    *own = (PastStore){{&ops, .shown = past->present->shown}, past};
    return &own->store;
}

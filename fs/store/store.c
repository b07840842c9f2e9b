#include "fs/store/store.h"

#include "fs/base/path.h"

void bn_store_free(BnStore *store)
{
    if (store)
        store->ops->free(store);
}

BnFile *bn_file_ref(BnFile *file)
{
    return g_atomic_rc_box_acquire(file);
}

static void file_clear(void *data)
{
    BnFile *file = data;

    file->store->ops->release(file);
    bn_handle_close(&file->handle);
    if (file->tally)
        (*file->tally)--;
}

void bn_file_unref(BnFile *file)
{
    if (file)
        g_atomic_rc_box_release_full(file, file_clear);
}

int bn_store_probe(BnStore *store, const char *path, BnStat *out)
{
    int result = store->ops->stat(store, path, out);

    if (result < 0)
        *out = (BnStat){0};
    return bn_is_missing(result) ? 0 : result;
}

mode_t bn_type_at(BnStore *store, const char *path)
{
    BnStat stat;

    return store->ops->stat(store, path, &stat) < 0 ? 0 : stat.st.st_mode & S_IFMT;
}

uint64_t bn_scramble_ino(const BnId *id)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    /* Drafts have stored such numbers that were made without a stand-in. */
    uint64_t mixed = (id->ino * golden + (bn_birth_is_time(id->birth) ? id->birth : 0)) * golden;

    return UINT64_C(3) << 51 | (((mixed ^ (mixed >> 32)) * golden) >> 13);
}

BnOpenFlags bn_access_open_flags(BnAccess access)
{
    BnOpenFlags flags = access & BN_ACCESS_AS_OWNER ? BN_OPEN_AS_OWNER : BN_OPEN_PATH;

    if (access & BN_ACCESS_WRITE)
        return flags | BN_OPEN_WRITE;
    return access & BN_ACCESS_READ ? flags | BN_OPEN_READ : BN_OPEN_PATH;
}

int bn_store_read(BnStore *store, const char *path, size_t limit, GBytes **out)
{
    g_autoptr(BnFile) file = NULL;
    int result = store->ops->open(store, path, BN_ACCESS_READ, NULL, &file);

    return result < 0 ? result : bn_read_all(file->handle.fd, limit, out);
}

int bn_store_walk(BnStore *store, const char *dir, BnVisit visit, void *data)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(pending, g_strdup(dir));
    while (pending->len > 0) {
        g_autofree char *next = g_ptr_array_steal_index(pending, pending->len - 1);
        g_autoptr(GPtrArray) entries = NULL;
        int result = store->ops->list(store, next, &entries);
        if (bn_is_missing(result))
            continue;
        if (result < 0)
            return result;

        for (guint i = 0; i < entries->len; i++) {
            const BnEntry *entry = entries->pdata[i];
            g_autofree char *path = bn_path_join(next, entry->name);
            result = visit(path, entry, data);
            if (result < 0)
                return result;
            if (S_ISDIR(entry->type) && result != BN_WALK_SKIP)
                g_ptr_array_add(pending, g_steal_pointer(&path));
        }
    }
    return 0;
}

bool bn_store_is_closed(BnStore *store, const char *dir)
{
    g_autoptr(GPtrArray) entries = NULL;
    int result = store->ops->list(store, dir, &entries);
    BnStat stat;

    if (result < 0 || entries->len == 0)
        return result == -EACCES;

    g_autofree char *first = bn_path_join(dir, ((BnEntry *)entries->pdata[0])->name);
    return store->ops->stat(store, first, &stat) == -EACCES;
}

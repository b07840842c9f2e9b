#include "fs/draft/snapshots.h"

#include "fs/base/path.h"
#include "fs/draft/parts.h"
#include "fs/host/process.h"
#include "fs/store/snapshot/content.h"

#define CONTENT "content"

static int open_content(BnRoot *drafts, bool create, BnRoot **out)
{
    g_autofree char *path = bn_path_parent(bn_root_path(drafts));
    g_autoptr(BnRoot) state = NULL;
    int result = bn_root_new(path, &state);

    if (result == 0 && create)
        result = bn_root_make_dirs(state, CONTENT, S_IRWXU);
    return result < 0 ? result : bn_root_new_beneath(state, CONTENT, out);
}

int bn_snapshots_content(BnRoot *drafts, BnRoot **out)
{
    return open_content(drafts, true, out);
}

typedef void (*Visit)(void *data, const BnManifest *manifest);

/* Visits the manifest in `path`, and those of the layers beneath it. */
static int each_manifest(BnRoot *root, const char *path, Visit visit, void *data)
{
    g_auto(BnManifest) manifest = {0};
    g_autoptr(GPtrArray) layers = NULL;
    g_autoptr(BnRoot) dir = NULL;
    int result = bn_root_new_beneath(root, path, &dir);

    if (result < 0)
        return bn_is_missing(result) ? 0 : result;
    result = bn_manifest_read(dir, &manifest);
    if (result == 0)
        visit(data, &manifest);
    if (result == 0 || result == -ENOENT)
        result = bn_root_list(dir, BN_DRAFT_LAYERS, &layers);
    for (guint i = 0; result == 0 && i < layers->len; i++) {
        g_autofree char *layer = bn_path_join(BN_DRAFT_LAYERS, ((BnEntry *)layers->pdata[i])->name);

        result = each_manifest(dir, layer, visit, data);
    }
    return result == -ENOENT ? 0 : result;
}

static void keep(void *content, const BnManifest *manifest)
{
    bn_content_keep(content, manifest);
}

/* Under the lock of `drafts`, without which a draft that is being renamed could be missed. */
static int keep_all(BnRoot *drafts, BnContent *content)
{
    g_auto(BnHandle) lock = BN_NO_HANDLE;
    g_autoptr(GPtrArray) entries = NULL;
    int result = bn_root_open(drafts, "", BN_OPEN_READ, &lock, NULL);

    if (result == 0)
        result = bn_await_lock(lock.fd, LOCK_EX, BN_PATIENCE);
    if (result == 0)
        result = bn_root_list(drafts, "", &entries);
    for (guint i = 0; result == 0 && i < entries->len; i++)
        result = each_manifest(drafts, ((BnEntry *)entries->pdata[i])->name, keep, content);
    return result;
}

void bn_snapshots_sweep(BnRoot *drafts)
{
    g_autoptr(BnContent) content = NULL;
    g_autoptr(BnRoot) dir = NULL;

    if (open_content(drafts, false, &dir) == 0 && bn_content_lock(dir, false, &content) == 0 &&
        keep_all(drafts, content) == 0)
        bn_content_sweep(content);
}

static void add_size(void *size, const BnManifest *manifest)
{
    for (size_t i = 0; i < manifest->count; i++) {
        if (bn_pinned_has_content(&manifest->entries[i]))
            *(uint64_t *)size += manifest->entries[i].blocks * S_BLKSIZE;
    }
}

uint64_t bn_snapshots_size(BnRoot *dir)
{
    uint64_t size = 0;

    each_manifest(dir, "", add_size, &size);
    return size;
}

int bn_snapshots_share(BnRoot *from, BnRoot *to)
{
    g_autoptr(BnContent) content = NULL;
    g_autoptr(BnRoot) source = NULL;
    g_autoptr(BnRoot) target = NULL;
    int result = open_content(from, false, &source);

    if (result < 0)
        return result == -ENOENT ? 0 : result;
    result = open_content(to, true, &target);
    if (result == 0)
        result = bn_content_lock(source, true, &content);
    return result < 0 ? result : bn_content_share(content, target);
}

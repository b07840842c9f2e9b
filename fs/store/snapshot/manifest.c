#include "fs/store/snapshot/manifest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fs/base/times.h"

#define MAGIC "beneath-snapshot "
#define TITLE MAGIC "1\n"

typedef struct {
    char title[24];
    uint64_t count;
    uint64_t digest; /* of all that follows */
} Header;

G_STATIC_ASSERT(sizeof(Header) == 40 && sizeof(BnPinned) == 96);

BnPinned bn_pinned_from(const BnStat *stat, uint64_t root_device)
{
    const struct stat *st = &stat->st;

    return (BnPinned){
        .dev = stat->id.dev ^ root_device,
        .ino = stat->id.ino,
        .birth = stat->id.birth,
        .size = (uint64_t)st->st_size,
        .blocks = (uint64_t)st->st_blocks,
        .changed = bn_time_to_ns(st->st_ctim),
        .version = bn_time_to_ns(st->st_ctim),
        .modified = st->st_mtim.tv_sec,
        .modified_ns = (uint32_t)st->st_mtim.tv_nsec,
        .mode = st->st_mode,
        .uid = st->st_uid,
        .gid = st->st_gid,
        .links = (uint32_t)st->st_nlink,
    };
}

BnStat bn_pinned_stat(const BnPinned *pinned, uint64_t root_device)
{
    const struct timespec modified = {pinned->modified, pinned->modified_ns};

    return (BnStat){
        .st.st_dev = pinned->dev ^ root_device,
        .st.st_ino = pinned->ino,
        .st.st_mode = pinned->mode,
        .st.st_nlink = pinned->links,
        .st.st_uid = pinned->uid,
        .st.st_gid = pinned->gid,
        .st.st_size = (off_t)pinned->size,
        .st.st_blksize = 4096,
        .st.st_blocks = (blkcnt_t)pinned->blocks,
        .st.st_atim = modified,
        .st.st_mtim = modified,
        .st.st_ctim = bn_time_from_ns(pinned->changed),
        .id = {pinned->dev ^ root_device, pinned->ino, pinned->birth},
        .pinned = true,
    };
}

BnPinnedTree *bn_pinned_tree_new(const char *name, BnPinned pinned)
{
    size_t size = strlen(name) + 1;
    BnPinnedTree *tree = g_malloc(sizeof *tree + size);

    tree->pinned = pinned;
    tree->children = NULL;
    memcpy(tree->name, name, size);
    return tree;
}

/* Parents before children, and the children of each together. No depth overflows the stack. */
static GPtrArray *flatten(const BnPinnedTree *root)
{
    GPtrArray *all = g_ptr_array_new();

    g_ptr_array_add(all, (void *)root);
    for (guint i = 0; i < all->len; i++) {
        const BnPinnedTree *tree = all->pdata[i];
        if (tree->children)
            g_ptr_array_extend(all, tree->children, NULL, NULL);
    }
    return all;
}

void bn_pinned_tree_free(BnPinnedTree *tree)
{
    g_autoptr(GPtrArray) all = flatten(tree);

    for (guint i = 0; i < all->len; i++) {
        g_clear_pointer(&((BnPinnedTree *)all->pdata[i])->children, g_ptr_array_unref);
        g_free(all->pdata[i]);
    }
}

void bn_pinned_tree_empty(BnPinnedTree *tree)
{
    if (!tree->children)
        tree->children = g_ptr_array_new();
    while (tree->children->len > 0)
        bn_pinned_tree_free(g_ptr_array_steal_index(tree->children, tree->children->len - 1));
}

int bn_manifest_write(BnRoot *dir, const BnPinnedTree *root, bool durable)
{
    g_autoptr(GPtrArray) all = flatten(root);
    g_autoptr(GString) out = g_string_new(NULL);
    size_t names = sizeof(Header) + all->len * sizeof(BnPinned);
    Header header = {TITLE, .count = all->len};
    uint32_t next = 1;

    g_string_set_size(out, names);
    for (guint i = 0; i < all->len; i++) {
        const BnPinnedTree *tree = all->pdata[i];
        BnPinned pinned = tree->pinned;

        if (out->len - names > UINT32_MAX)
            return -EFBIG;
        pinned.name = (uint32_t)(out->len - names);
        pinned.first = next;
        pinned.count = tree->children ? tree->children->len : 0;
        next += pinned.count;
        memcpy(out->str + sizeof header + i * sizeof pinned, &pinned, sizeof pinned);
        g_string_append_len(out, tree->name, (gssize)strlen(tree->name) + 1);
    }
    header.digest = XXH3_64bits(out->str + sizeof header, out->len - sizeof header);
    memcpy(out->str, &header, sizeof header);
    return bn_root_replace(dir, BN_MANIFEST, out->str, out->len, S_IRUSR | S_IWUSR, durable);
}

/* Every run in a pinned draft ends by reading it. It is only ever replaced, never written to. */
static int map_manifest(BnRoot *dir, GBytes **out)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;
    int result = bn_root_open(dir, BN_MANIFEST, BN_OPEN_READ, &file, NULL);

    if (result < 0)
        return result;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file.fd, false, NULL);
    if (!mapped)
        return -ENOMEM;
    *out = g_mapped_file_get_bytes(mapped);
    return 0;
}

int bn_manifest_read(BnRoot *dir, BnManifest *out)
{
    g_autoptr(GBytes) bytes = NULL;
    size_t size;
    int result = map_manifest(dir, &bytes);

    if (result < 0)
        return result;
    const Header *header = g_bytes_get_data(bytes, &size);
    if (size < sizeof *header || memcmp(header->title, MAGIC, strlen(MAGIC)) != 0)
        return -EBADMSG;
    if (memcmp(header->title, TITLE, strlen(TITLE)) != 0)
        return -EPROTONOSUPPORT;
    size -= sizeof *header;
    if (header->count == 0 || header->count > size / sizeof(BnPinned) ||
        header->digest != XXH3_64bits(header + 1, size) ||
        ((const char *)(header + 1))[size - 1] != '\0')
        return -EBADMSG;

    const BnPinned *entries = (const BnPinned *)(header + 1);
    size -= header->count * sizeof *entries;
    for (size_t i = 0; i < header->count; i++) {
        if (entries[i].name >= size || entries[i].first <= i ||
            (uint64_t)entries[i].first + entries[i].count > header->count)
            return -EBADMSG;
    }
    *out = (BnManifest){entries, header->count, (const char *)(entries + header->count),
                        g_steal_pointer(&bytes)};
    return 0;
}

void bn_manifest_clear(BnManifest *manifest)
{
    g_clear_pointer(&manifest->bytes, g_bytes_unref);
}

const BnPinned *bn_manifest_child(const BnManifest *manifest, const BnPinned *dir, const char *name,
                                  size_t length)
{
    for (size_t low = dir->first, high = low + dir->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const char *other = manifest->names + manifest->entries[middle].name;
        int order = strncmp(other, name, length);

        if (order == 0 && !other[length])
            return &manifest->entries[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

#include "fs/draft/history/content.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define PIECE ((size_t)128 << 10)

struct BnContents {
    const BnTimeline *timeline;
    GHashTable *same; /* Alias */
};

typedef struct {
    uint64_t version;
    BnVersion same;
} Alias;

BnContents *bn_contents_new(const BnTimeline *timeline)
{
    BnContents *contents = g_new(BnContents, 1);

    *contents =
        (BnContents){timeline, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    return contents;
}

void bn_contents_free(BnContents *contents)
{
    g_hash_table_unref(contents->same);
    g_free(contents);
}

static const BnKept *kept_of(const BnContents *contents, const BnVersion *version)
{
    const BnKept *kept = bn_timeline_kept(contents->timeline, version->state.version);

    return kept && kept->segment ? kept : NULL;
}

const BnVersion *bn_contents_locate(const BnContents *contents, const BnVersion *version)
{
    const Alias *alias = version->store || version->merged
                             ? NULL
                             : g_hash_table_lookup(contents->same, &version->state.version);

    return alias ? &alias->same : version;
}

bool bn_contents_has(const BnContents *contents, const BnVersion *version)
{
    const BnVersion *found = bn_contents_locate(contents, version);

    return !S_ISREG(version->state.mode) || version->state.size == 0 || found->store ||
           found->merged || kept_of(contents, found);
}

void bn_contents_learn(BnContents *contents, uint64_t version, const BnVersion *same)
{
    Alias alias = {version, *bn_contents_locate(contents, same)};

    if (version && bn_contents_has(contents, same) &&
        !g_hash_table_contains(contents->same, &version))
        g_hash_table_add(contents->same, g_memdup2(&alias, sizeof alias));
}

static int pour_range(BnHandle file, uint64_t start, uint64_t size, BnTakeContent take, void *data)
{
    g_autofree char *piece = g_malloc(MIN(size, PIECE));

    for (uint64_t at = 0; at < size; at += PIECE) {
        size_t length = MIN(size - at, PIECE);
        off_t data_at = size > PIECE ? lseek(file.fd, (off_t)(start + at), SEEK_DATA) : 0;
        if (data_at >= (off_t)(start + at + length) && at + length < size)
            continue;
        ssize_t got = pread(file.fd, piece, length, (off_t)(start + at));
        if (got < 0 || (size_t)got < length)
            return got < 0 ? bn_errno() : -ENODATA;
        int result = piece[0] || memcmp(piece, piece + 1, length - 1) != 0
                         ? take(piece, length, at, data)
                         : 0;
        if (result < 0)
            return result;
    }
    return 0;
}

static int pour_file(const BnVersion *version, BnTakeContent take, void *data)
{
    BnStore *store = version->store;
    g_autoptr(BnFile) file = NULL;
    BnStat stat;
    int result =
        store->ops->open(store, version->at, BN_ACCESS_READ | BN_ACCESS_AS_OWNER, NULL, &file);

    if (result == 0)
        result = pour_range(file->handle, 0, version->state.size, take, data);
    if (result == 0)
        result = file->store->ops->stat_file(file, &stat);
    if (result < 0)
        return result == -ENODATA ? -ESTALE : result;
    BnState now = bn_state_of(&stat);
    return bn_state_same_content(&now, &version->state) ? 0 : -ESTALE;
}

int bn_contents_pour(const BnContents *contents, const BnVersion *version, BnTakeContent take,
                     void *data)
{
    const BnVersion *found = bn_contents_locate(contents, version);
    const BnKept *kept = kept_of(contents, found);
    g_auto(BnHandle) segment = BN_NO_HANDLE;

    if (version->state.size == 0)
        return 0;
    if (found->merged)
        return take(g_bytes_get_data(found->merged, NULL), g_bytes_get_size(found->merged), 0,
                    data);
    if (found->store)
        return pour_file(found, take, data);
    if (!kept || bn_segment_open(contents->timeline->dir, kept->segment, &segment) < 0)
        return -ENODATA;
    return pour_range(segment, kept->offset, version->state.size, take, data);
}

static int take_into(const char *bytes, size_t size, uint64_t offset, void *array)
{
    GByteArray *whole = array;

    if (offset + size > whole->len)
        return -ESTALE;
    memcpy(whole->data + offset, bytes, size);
    return 0;
}

GBytes *bn_contents_read(const BnContents *contents, const BnVersion *version, size_t limit)
{
    uint64_t size = version->state.size;

    if (!S_ISREG(version->state.mode) || size > limit)
        return NULL;
    g_autofree guint8 *bytes = g_malloc0(size + 1);
    if (bn_contents_pour(contents, version, take_into, &(GByteArray){bytes, (guint)size}) < 0)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

/* A merged text comes whole, so it is cut into the same pieces as any other content. */
static int take_digest(const char *bytes, size_t size, uint64_t offset, void *digest)
{
    for (size_t at = 0; at < size; at += PIECE) {
        XXH128_hash_t piece = XXH3_128bits_withSeed(bytes + at, MIN(size - at, PIECE), offset + at);

        ((XXH128_hash_t *)digest)->low64 += piece.low64;
        ((XXH128_hash_t *)digest)->high64 += piece.high64;
    }
    return 0;
}

bool bn_contents_equal(const BnContents *contents, const BnVersion *one, const BnVersion *other)
{
    XXH128_hash_t digests[2] = {0};

    if (!S_ISREG(one->state.mode) || !S_ISREG(other->state.mode))
        return bn_state_same_content(&one->state, &other->state);
    if (one->state.size != other->state.size)
        return false;

    const BnVersion *first = bn_contents_locate(contents, one);
    const BnVersion *second = bn_contents_locate(contents, other);
    if (first->store ? first->store == second->store && g_str_equal(first->at, second->at)
                     : first->state.version && first->state.version == second->state.version)
        return true;
    return bn_contents_pour(contents, one, take_digest, &digests[0]) == 0 &&
           bn_contents_pour(contents, other, take_digest, &digests[1]) == 0 &&
           XXH128_isEqual(digests[0], digests[1]);
}

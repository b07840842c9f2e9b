#include "fs/repo/history/pack.h"

#include <string.h>
#include <zlib.h>

enum {
    FANOUT_AT = 8,
    IDS_AT = FANOUT_AT + 256 * 4,
    OFFSET_DELTA = 6,
    ID_DELTA = 7,
    MAX_DELTA_DEPTH = 4095, /* as in git */
};

#define LARGE_OFFSET 0x80000000U

struct BnPack {
    BnFile *index;
    BnFile *data;
    uint32_t fanout[256];
};

static bool read_at(const BnFile *file, uint64_t offset, void *buffer, size_t size)
{
    return pread(file->handle.fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

void bn_pack_free(BnPack *pack)
{
    g_clear_pointer(&pack->index, bn_file_unref);
    g_clear_pointer(&pack->data, bn_file_unref);
    g_free(pack);
}

BnPack *bn_pack_open(BnStore *store, const char *stem)
{
    g_autofree char *index = g_strconcat(stem, ".idx", NULL);
    g_autofree char *data = g_strconcat(stem, ".pack", NULL);
    BnPack *pack = g_new0(BnPack, 1);
    char header[FANOUT_AT];

    if (store->ops->open(store, index, BN_ACCESS_READ, NULL, &pack->index) == 0 &&
        store->ops->open(store, data, BN_ACCESS_READ, NULL, &pack->data) == 0 &&
        read_at(pack->index, 0, header, sizeof header) &&
        memcmp(header, "\377tOc\0\0\0\2", sizeof header) == 0 &&
        read_at(pack->index, FANOUT_AT, pack->fanout, sizeof pack->fanout))
        return pack;
    bn_pack_free(pack);
    return NULL;
}

static bool offset_at(const BnPack *pack, size_t id_size, uint64_t position, uint64_t *offset)
{
    uint64_t count = GUINT32_FROM_BE(pack->fanout[255]);
    uint64_t offsets = IDS_AT + count * (id_size + 4);
    uint32_t small;

    if (!read_at(pack->index, offsets + position * 4, &small, sizeof small))
        return false;
    *offset = GUINT32_FROM_BE(small);
    if (!(*offset & LARGE_OFFSET))
        return true;
    if (!read_at(pack->index, offsets + count * 4 + (*offset - LARGE_OFFSET) * 8, offset, 8))
        return false;
    *offset = GUINT64_FROM_BE(*offset);
    return true;
}

static bool find(const BnPack *pack, const BnObjectId *id, uint64_t *offset)
{
    uint64_t low = id->bytes[0] ? GUINT32_FROM_BE(pack->fanout[id->bytes[0] - 1]) : 0;
    uint64_t high = GUINT32_FROM_BE(pack->fanout[id->bytes[0]]);
    BnObjectId found;

    while (low < high) {
        uint64_t middle = (low + high) / 2;

        if (!read_at(pack->index, IDS_AT + middle * id->size, found.bytes, id->size))
            return false;
        int order = memcmp(found.bytes, id->bytes, id->size);
        if (order == 0)
            return offset_at(pack, id->size, middle, offset);
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

bool bn_pack_has(const BnPack *pack, const BnObjectId *id)
{
    uint64_t offset;

    return find(pack, id, &offset);
}

GBytes *bn_inflate(BnHandle file, uint64_t offset, size_t limit)
{
    g_autoptr(GString) all = g_string_new(NULL);
    uint8_t in[2048];
    char out[8192];
    z_stream stream = {0};
    int status = inflateInit(&stream);

    while (status == Z_OK && all->len <= limit) {
        if (stream.avail_in == 0) {
            ssize_t size = pread(file.fd, in, sizeof in, (off_t)(offset + stream.total_in));
            stream.next_in = in;
            stream.avail_in = (uInt)MAX(size, 0);
        }
        stream.next_out = (uint8_t *)out;
        stream.avail_out = sizeof out;
        status = inflate(&stream, Z_NO_FLUSH);
        g_string_append_len(all, out, (gssize)(sizeof out - stream.avail_out));
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END && all->len <= limit
               ? g_string_free_to_bytes(g_steal_pointer(&all))
               : NULL;
}

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
} Cursor;

/* Past the end it gives zeros, which end any number and are no instruction. */
static uint8_t take_byte(Cursor *cursor)
{
    return cursor->at < cursor->end ? *cursor->at++ : 0;
}

static void skip_size(Cursor *cursor)
{
    while (take_byte(cursor) & 0x80)
        continue;
}

/* A number of which `present` says, by a bit each, which bytes are not zero. */
static uint64_t take_sparse(Cursor *cursor, unsigned present)
{
    uint64_t number = 0;

    for (unsigned i = 0; present >> i; i++) {
        if (present >> i & 1)
            number |= (uint64_t)take_byte(cursor) << 8 * i;
    }
    return number;
}

static GBytes *patch(GBytes *base, GBytes *delta)
{
    g_autoptr(GString) out = g_string_new(NULL);
    size_t base_size;
    size_t size;
    const char *from = g_bytes_get_data(base, &base_size);
    const uint8_t *start = g_bytes_get_data(delta, &size);
    Cursor cursor = {start, start + size};

    skip_size(&cursor);
    skip_size(&cursor);
    while (cursor.at < cursor.end) {
        uint8_t code = take_byte(&cursor);

        if (code & 0x80) {
            uint64_t offset = take_sparse(&cursor, code & 0xf);
            uint64_t length = take_sparse(&cursor, code >> 4 & 7);
            length = length ? length : 0x10000;
            if (offset + length > base_size || out->len + length > BN_OBJECT_MAX_BYTES)
                return NULL;
            g_string_append_len(out, from + offset, (gssize)length);
        } else if (code > 0 && code <= cursor.end - cursor.at) {
            g_string_append_len(out, (const char *)cursor.at, code);
            cursor.at += code;
        } else {
            return NULL;
        }
    }
    return g_string_free_to_bytes(g_steal_pointer(&out));
}

typedef struct {
    unsigned type;
    uint64_t content; /* where its zlib stream starts */
    uint64_t base;    /* of a delta: where the entry starts that it changes */
} Entry;

static bool read_entry(const BnPack *pack, uint64_t offset, size_t id_size, Entry *out)
{
    uint8_t header[64] = {0};
    Cursor cursor = {header, header + sizeof header};

    if (pread(pack->data->handle.fd, header, sizeof header, (off_t)offset) <= 0)
        return false;
    *out = (Entry){.type = header[0] >> 4 & 7};
    skip_size(&cursor);
    if (out->type == OFFSET_DELTA) {
        uint8_t byte = take_byte(&cursor);
        uint64_t distance = byte & 0x7f;
        while (byte & 0x80) {
            byte = take_byte(&cursor);
            distance = (distance + 1) << 7 | (byte & 0x7f);
        }
        out->base = offset - distance;
    } else if (out->type == ID_DELTA) {
        BnObjectId base = {.size = id_size};
        for (size_t i = 0; i < id_size; i++)
            base.bytes[i] = take_byte(&cursor);
        if (!find(pack, &base, &out->base))
            return false;
    }
    out->content = offset + (uint64_t)(cursor.at - header);
    return true;
}

GBytes *bn_pack_read(const BnPack *pack, const BnObjectId *id, BnObjectType *type)
{
    g_autoptr(GArray) deltas = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    BnHandle data = pack->data->handle;
    Entry entry = {0};

    if (!find(pack, id, &entry.base))
        return NULL;
    for (;;) {
        if (deltas->len > MAX_DELTA_DEPTH || !read_entry(pack, entry.base, id->size, &entry))
            return NULL;
        if (entry.type < OFFSET_DELTA)
            break;
        g_array_append_val(deltas, entry.content);
    }
    if (entry.type < BN_OBJECT_COMMIT || entry.type > BN_OBJECT_TAG)
        return NULL;
    *type = (BnObjectType)entry.type;

    GBytes *object = bn_inflate(data, entry.content, BN_OBJECT_MAX_BYTES);
    for (guint i = deltas->len; object && i-- > 0;) {
        g_autoptr(GBytes) base = object;
        g_autoptr(GBytes) delta =
            bn_inflate(data, g_array_index(deltas, uint64_t, i), BN_OBJECT_MAX_BYTES);
        object = delta ? patch(base, delta) : NULL;
    }
    return object;
}

/* An operation and a view are protocol buffers. The first field of each is all that is needed. */
#include "fs/repo/history/jj.h"

#include "fs/base/path.h"
#include "fs/base/text.h"

#define FILE_LIMIT ((size_t)256 << 20)

enum {
    WIRE_NUMBER = 0,
    WIRE_BYTES = 2,
};

char *bn_jj_git_dir(BnStore *store, const char *repo)
{
    g_autofree char *dir = bn_path_join(repo, "store");
    g_autofree char *pointer = bn_path_join(dir, "git_target");
    g_autofree char *base = bn_path_join(bn_root_path(store->shown), dir);
    g_autoptr(GBytes) text = NULL;

    if (bn_store_read(store, pointer, FILE_LIMIT, &text) < 0 || g_bytes_get_size(text) == 0)
        return NULL;

    g_autofree char *target = g_canonicalize_filename(g_bytes_get_data(text, NULL), base);
    return g_strdup(bn_path_below(bn_root_path(store->shown), target));
}

static bool take_number(const uint8_t **at, const uint8_t *end, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        *number |= (uint64_t)(**at & 0x7f) << shift;
        if (!(*(*at)++ & 0x80))
            return true;
    }
    return false;
}

/* Adds each value of the file's field 1 to `ids`, in hex. */
static bool read_ids(BnStore *store, const char *repo, const char *kind, const char *name,
                     GPtrArray *ids)
{
    g_autofree char *below = g_strconcat("op_store/", kind, "/", name, NULL);
    g_autofree char *path = bn_path_join(repo, below);
    g_autoptr(GBytes) message = NULL;
    size_t size;

    if (bn_store_read(store, path, FILE_LIMIT, &message) < 0 || g_bytes_get_size(message) == 0)
        return false;

    const uint8_t *at = g_bytes_get_data(message, &size);
    for (const uint8_t *end = at + size; at < end;) {
        uint64_t tag;
        uint64_t number;

        if (!take_number(&at, end, &tag) || !take_number(&at, end, &number))
            return false;
        if ((tag & 7) == WIRE_NUMBER)
            continue;
        if ((tag & 7) != WIRE_BYTES || number > (uint64_t)(end - at))
            return false;
        if (tag >> 3 == 1)
            g_ptr_array_add(ids, bn_text_hex(at, number));
        at += number;
    }
    return true;
}

bool bn_jj_add_heads(BnStore *store, const char *repo, const char *operation, GPtrArray *ids)
{
    g_autoptr(GPtrArray) views = g_ptr_array_new_with_free_func(g_free);

    return read_ids(store, repo, "operations", operation, views) && views->len == 1 &&
           read_ids(store, repo, "views", views->pdata[0], ids);
}

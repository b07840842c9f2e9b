#include "fs/repo/history/objects.h"

#include <string.h>

#include "fs/base/path.h"

#define MAX_ALTERNATE_DEPTH 5 /* as in git */
#define ALTERNATES_LIMIT ((size_t)1 << 20)
#define LOOSE_HEADER_LIMIT 32

/* One directory of objects. */
typedef struct {
    BnStore *store;
    char *dir;
    GHashTable *only;
    bool is_draft;
    GPtrArray *packs;
} Source;

struct BnObjects {
    GPtrArray *sources;
    GPtrArray *stores;      /* those opened for alternates */
    GHashTable *pack_names; /* a draft shows the host's packs too */
    bool partial;
};

static const char *const type_words[] = {
    [BN_OBJECT_COMMIT] = "commit",
    [BN_OBJECT_TREE] = "tree",
    [BN_OBJECT_BLOB] = "blob",
    [BN_OBJECT_TAG] = "tag",
};

bool bn_object_id_parse(const char *hex, BnObjectId *out)
{
    size_t length = strspn(hex, "0123456789abcdef");

    if (hex[length] || (length != 40 && length != 64))
        return false;
    out->size = length / 2;
    for (size_t i = 0; i < out->size; i++)
        out->bytes[i] =
            (uint8_t)(g_ascii_xdigit_value(hex[2 * i]) << 4 | g_ascii_xdigit_value(hex[2 * i + 1]));
    return true;
}

static void source_free(void *data)
{
    Source *source = data;

    g_ptr_array_unref(source->packs);
    g_free(source->dir);
    g_free(source);
}

void bn_objects_free(BnObjects *objects)
{
    g_ptr_array_unref(objects->sources);
    g_ptr_array_unref(objects->stores);
    g_hash_table_unref(objects->pack_names);
    g_free(objects);
}

static bool counts(const Source *source, const char *path)
{
    return !source->only || g_hash_table_contains(source->only, path);
}

/* Returns whether it found a pack that was not known. */
static bool find_packs(BnObjects *objects, Source *source)
{
    g_autofree char *dir = bn_path_join(source->dir, "pack");
    g_autoptr(GPtrArray) entries = NULL;
    guint known = source->packs->len;

    if (source->store->ops->list(source->store, dir, &entries) < 0)
        return false;
    for (guint i = 0; i < entries->len; i++) {
        const char *name = ((BnEntry *)entries->pdata[i])->name;
        g_autofree char *path = bn_path_join(dir, name);

        objects->partial |= !source->is_draft && g_str_has_suffix(name, ".promisor");
        if (!g_str_has_suffix(name, ".pack") || !counts(source, path) ||
            g_hash_table_contains(objects->pack_names, name))
            continue;
        path[strlen(path) - strlen(".pack")] = '\0';
        BnPack *pack = bn_pack_open(source->store, path);
        if (pack) {
            g_ptr_array_add(source->packs, pack);
            g_hash_table_add(objects->pack_names, g_strdup(name));
        }
    }
    return source->packs->len > known;
}

static void add_source(BnObjects *objects, Source given)
{
    Source *source = g_memdup2(&given, sizeof given);

    source->packs = g_ptr_array_new_with_free_func((GDestroyNotify)bn_pack_free);
    g_ptr_array_add(objects->sources, source);
    find_packs(objects, source);
}

/* Only the host's own list of alternates is followed, as the host's git follows it. */
static void add_host(BnObjects *objects, BnStore *store, const char *dir, unsigned depth)
{
    g_autofree char *list = bn_path_join(dir, "info/alternates");
    g_autofree char *here = bn_path_join(bn_root_path(store->shown), dir);
    g_autoptr(GBytes) text = NULL;

    add_source(objects, (Source){.store = store, .dir = g_strdup(dir)});
    if (depth == MAX_ALTERNATE_DEPTH || bn_store_read(store, list, ALTERNATES_LIMIT, &text) < 0 ||
        g_bytes_get_size(text) == 0)
        return;

    g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(text, NULL), "\n", -1);
    for (char **line = lines; *line && objects->stores->len < 64; line++) {
        g_autofree char *path = g_canonicalize_filename(*line, here);
        g_autoptr(BnRoot) root = NULL;

        if (!**line || **line == '#' || bn_root_new(path, &root) < 0)
            continue;
        BnStore *other = bn_direct_store_new(root);
        g_ptr_array_add(objects->stores, other);
        add_host(objects, other, "", depth + 1);
    }
}

BnObjects *bn_objects_new(BnStore *host, const char *git_dir)
{
    g_autofree char *dir = bn_path_join(git_dir, "objects");
    BnObjects *objects = g_new0(BnObjects, 1);

    objects->sources = g_ptr_array_new_with_free_func(source_free);
    objects->stores = g_ptr_array_new_with_free_func((GDestroyNotify)bn_store_free);
    objects->pack_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_host(objects, host, dir, 0);
    return objects;
}

void bn_objects_add_draft(BnObjects *objects, BnStore *draft, const char *git_dir, GHashTable *only)
{
    add_source(objects, (Source){.store = draft,
                                 .dir = bn_path_join(git_dir, "objects"),
                                 .only = only,
                                 .is_draft = true});
}

bool bn_objects_are_partial(const BnObjects *objects)
{
    return objects->partial;
}

/* Where an object is: in `pack`, or else in the file `loose`. */
typedef struct {
    const Source *source;
    const BnPack *pack;
    char *loose;
} Place;

static bool look(const BnObjects *objects, const char *hex, const BnObjectId *id, Place *out)
{
    g_autofree char *name = g_strdup_printf("%.2s/%s", hex, hex + 2);

    for (guint i = 0; i < objects->sources->len; i++) {
        const Source *source = objects->sources->pdata[i];
        g_autofree char *path = bn_path_join(source->dir, name);
        BnStat stat;

        out->source = source;
        for (guint j = 0; j < source->packs->len; j++) {
            if (bn_pack_has(source->packs->pdata[j], id)) {
                out->pack = source->packs->pdata[j];
                return true;
            }
        }
        if (counts(source, path) && bn_store_probe(source->store, path, &stat) == 0 &&
            S_ISREG(stat.st.st_mode) && stat.st.st_size > 0) {
            out->loose = g_steal_pointer(&path);
            return true;
        }
    }
    return false;
}

/* A gc may have moved it into a new pack meanwhile. */
static bool locate(BnObjects *objects, const char *hex, BnObjectId *id, Place *out)
{
    bool more = false;

    if (!bn_object_id_parse(hex, id))
        return false;
    if (look(objects, hex, id, out))
        return true;
    for (guint i = 0; i < objects->sources->len; i++)
        more |= find_packs(objects, objects->sources->pdata[i]);
    return more && look(objects, hex, id, out);
}

bool bn_objects_has(BnObjects *objects, const char *id)
{
    Place place = {0};
    BnObjectId parsed;
    bool found = locate(objects, id, &parsed, &place);

    g_free(place.loose);
    return found;
}

static GBytes *read_loose(BnStore *store, const char *path, BnObjectType *type)
{
    g_autoptr(BnFile) file = NULL;
    size_t size = 0;

    if (store->ops->open(store, path, BN_ACCESS_READ, NULL, &file) < 0)
        return NULL;

    g_autoptr(GBytes) whole = bn_inflate(file->handle, 0, BN_OBJECT_MAX_BYTES);
    const char *text = whole ? g_bytes_get_data(whole, &size) : NULL;
    const char *end = size ? memchr(text, '\0', MIN(size, LOOSE_HEADER_LIMIT)) : NULL;
    for (*type = BN_OBJECT_COMMIT; end && *type <= BN_OBJECT_TAG; (*type)++) {
        size_t header = (size_t)(end - text) + 1;

        if (g_str_has_prefix(text, type_words[*type]))
            return g_bytes_new_from_bytes(whole, header, size - header);
    }
    return NULL;
}

static bool matches(GBytes *content, BnObjectType type, const char *id)
{
    g_autoptr(GChecksum) sum =
        g_checksum_new(strlen(id) == 40 ? G_CHECKSUM_SHA1 : G_CHECKSUM_SHA256);
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(content, &size);
    g_autofree char *header = g_strdup_printf("%s %zu", type_words[type], size);

    g_checksum_update(sum, (const uint8_t *)header, (gssize)strlen(header) + 1);
    g_checksum_update(sum, bytes, (gssize)size);
    return g_str_equal(g_checksum_get_string(sum), id);
}

GBytes *bn_objects_read(BnObjects *objects, const char *id, BnObjectType *type)
{
    Place place = {0};
    BnObjectId parsed;

    if (!locate(objects, id, &parsed, &place))
        return NULL;

    g_autofree char *loose = place.loose;
    g_autoptr(GBytes) content = loose ? read_loose(place.source->store, loose, type)
                                      : bn_pack_read(place.pack, &parsed, type);
    return content && (!place.source->is_draft || matches(content, *type, id))
               ? g_steal_pointer(&content)
               : NULL;
}

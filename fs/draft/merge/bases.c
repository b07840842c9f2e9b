/*
 * One file, to which each text is appended after a NUL. A text is found by its digest, so one that
 * a crash has cut short is merely never found.
 */
#include "fs/draft/merge/bases.h"

#include <sys/uio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fs/draft/merge/text.h"
#include "fs/repo/detect.h"
#include "fs/repo/ignore.h"

#define HEADER "beneath-bases 1\n"
#define DIGEST_LENGTH 32

struct BnBases {
    BnRoot *dir;
    BnStore *host;
    GMutex lock; /* guards all that follows */
    BnIgnores *ignores;
    BnHandle file;     /* at its end; opened for the first text */
    GHashTable *added; /* digests */
    GHashTable *texts; /* by digest; read for the first question */
};

BnBases *bn_bases_new(BnRoot *dir, BnRoot *host)
{
    BnBases *bases = g_new0(BnBases, 1);

    bases->dir = bn_root_ref(dir);
    bases->host = bn_direct_store_new(host);
    g_mutex_init(&bases->lock);
    bases->ignores = bn_ignores_new(bases->host);
    bases->file = BN_NO_HANDLE;
    bases->added = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return bases;
}

void bn_bases_free(BnBases *bases)
{
    g_clear_pointer(&bases->texts, g_hash_table_unref);
    g_hash_table_unref(bases->added);
    bn_handle_close(&bases->file);
    bn_ignores_free(bases->ignores);
    g_mutex_clear(&bases->lock);
    bn_store_free(bases->host);
    bn_root_unref(bases->dir);
    g_free(bases);
}

char *bn_content_digest(GBytes *content)
{
    XXH128_hash_t digest = XXH3_128bits(g_bytes_get_data(content, NULL), g_bytes_get_size(content));

    return g_strdup_printf("%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x",
                           (uint64_t)digest.high64, (uint64_t)digest.low64);
}

char *bn_note_digest(const char *note)
{
    char *end = NULL;
    mode_t mode = note ? (mode_t)g_ascii_strtoull(note, &end, 8) : 0;

    return S_ISREG(mode) && *end == ' ' && strcspn(end + 1, " ") == DIGEST_LENGTH
               ? g_strndup(end + 1, DIGEST_LENGTH)
               : NULL;
}

static int open_to_append(BnBases *bases)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;
    int result = bn_root_make(bases->dir, BN_BASES, &(BnMake){.mode = S_IFREG | S_IRUSR | S_IWUSR},
                              &file, NULL);

    if (result == -EEXIST)
        result = bn_root_open(bases->dir, BN_BASES, BN_OPEN_WRITE, &file, NULL);
    if (result == 0 && lseek(file.fd, 0, SEEK_END) == 0)
        result = bn_write_all(file.fd, HEADER, strlen(HEADER));
    if (result == 0)
        bases->file = bn_handle_steal(&file);
    return result;
}

static bool lies_in_ignored_dir(BnBases *bases, const char *path)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bases->lock);
    size_t ignored = bn_ignores_match(bases->ignores, path, false);

    return ignored > 0 && path[ignored];
}

void bn_bases_add(BnBases *bases, GBytes *text)
{
    if (!bn_is_text(text))
        return;

    char *digest = bn_content_digest(text);
    const struct iovec parts[] = {{"", 1},
                                  {(void *)g_bytes_get_data(text, NULL), g_bytes_get_size(text)}};
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bases->lock);
    if (bases->texts && !g_hash_table_contains(bases->texts, digest))
        g_hash_table_insert(bases->texts, g_strdup(digest), g_bytes_ref(text));
    if (g_hash_table_add(bases->added, digest) &&
        ((bases->file.fd < 0 && open_to_append(bases) < 0) ||
         writev(bases->file.fd, parts, G_N_ELEMENTS(parts)) < 0))
        g_hash_table_remove(bases->added, digest);
}

void bn_bases_keep(BnBases *bases, BnStore *store, const char *path, const BnStat *stat)
{
    g_autoptr(GBytes) text = NULL;

    if (S_ISREG(stat->st.st_mode) && (uint64_t)stat->st.st_size <= BN_TEXT_MAX_BYTES &&
        !bn_path_in_repository(path) && (stat->pinned || !lies_in_ignored_dir(bases, path)) &&
        bn_store_read(store, path, BN_TEXT_MAX_BYTES, &text) == 0)
        bn_bases_add(bases, text);
}

static GHashTable *read_texts(BnRoot *dir)
{
    GHashTable *texts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    g_autoptr(GBytes) all = NULL;
    size_t size = 0;
    const char *bytes =
        bn_root_read(dir, BN_BASES, G_MAXSSIZE, &all) == 0 ? g_bytes_get_data(all, &size) : NULL;

    for (size_t at = sizeof HEADER; size > 0 && g_str_equal(bytes, HEADER) && at <= size;) {
        GBytes *text = g_bytes_new_from_bytes(all, at, strlen(bytes + at));

        at += g_bytes_get_size(text) + 1;
        g_hash_table_insert(texts, bn_content_digest(text), text);
    }
    return texts;
}

GBytes *bn_bases_find(BnBases *bases, const char *note)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bases->lock);
    g_autofree char *digest = bn_note_digest(note);

    if (digest && !bases->texts)
        bases->texts = read_texts(bases->dir);
    return digest ? g_hash_table_lookup(bases->texts, digest) : NULL;
}

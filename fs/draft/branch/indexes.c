#include "fs/draft/branch/indexes.h"

#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/repo/tracked.h"

BnIndex bn_index_read(BnStore *store, const char *git_dir)
{
    g_autofree char *path = bn_path_join(git_dir, "index");
    BnStat stat;

    bn_store_probe(store, path, &stat);
    return (BnIndex){bn_git_read_index(store, path), bn_time_to_ns(stat.st.st_mtim)};
}

void bn_index_clear(BnIndex *index)
{
    g_hash_table_unref(index->entries);
}

/* As in git, a file that is no older than the index may have changed within that tick. */
const BnIndexEntry *bn_index_clean_entry(const BnIndex *index, const char *path, const BnStat *stat)
{
    const BnIndexEntry *entry = g_hash_table_lookup(index->entries, path);

    return entry && entry->ino == (uint32_t)stat->st.st_ino &&
                   bn_time_equal(entry->changed, stat->st.st_ctim) &&
                   entry->size == (uint32_t)stat->st.st_size &&
                   bn_time_equal(entry->modified, stat->st.st_mtim) &&
                   bn_time_to_ns(entry->modified) < index->written
               ? entry
               : NULL;
}

bool bn_index_skips(const BnIndex *index, const char *path)
{
    g_autofree char *key = g_strdup(path);
    const BnIndexEntry *entry = g_hash_table_lookup(index->entries, key);

    for (size_t length = strlen(key); !entry && length-- > 0;) {
        key[length + 1] = '\0';
        if (key[length] == '/')
            entry = g_hash_table_lookup(index->entries, key);
    }
    return entry && entry->skipped;
}

const char *bn_index_unmerged(const BnIndex *index)
{
    GHashTableIter each;
    void *path;
    void *entry;

    g_hash_table_iter_init(&each, index->entries);
    while (g_hash_table_iter_next(&each, &path, &entry)) {
        if (((const BnIndexEntry *)entry)->unmerged)
            return path;
    }
    return NULL;
}

/* What a checkout's index says of its files, so that only those which differ from it are read. */
#pragma once

#include "fs/repo/index.h"
#include "fs/store/store.h"

typedef struct {
    GHashTable *entries; /* BnIndexEntry by path */
    uint64_t written;    /* in nanoseconds since the epoch */
} BnIndex;

/* One that is missing or damaged has no entries. */
BnIndex bn_index_read(BnStore *store, const char *git_dir);
void bn_index_clear(BnIndex *index);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnIndex, bn_index_clear)

/* The entry of `path`, if the file that `stat` describes cannot have changed since; else NULL. */
const BnIndexEntry *bn_index_clean_entry(const BnIndex *index, const char *path,
                                         const BnStat *stat);
/* Whether a sparse checkout leaves `path` out. */
bool bn_index_skips(const BnIndex *index, const char *path);
/* A path that is in the middle of a merge, or NULL. */
const char *bn_index_unmerged(const BnIndex *index);

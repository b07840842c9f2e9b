/*
 * Turns files into git's blobs, as the host's attributes and filters would for `git add`. A file
 * that git stores byte for byte costs no process of its own.
 */
#pragma once

#include "fs/draft/branch/work.h"

typedef struct {
    const BnBranchWork *work;
    GChecksumType hash;
    GHashTable *converted; /* the paths with a filter, `ident` or an encoding */
    BnHandle queue;        /* for `git fast-import` */
} BnBlobs;

/* `paths` are all that will be asked about. `sample` is any id of the repository. */
bool bn_blobs_init(BnBlobs *blobs, const BnBranchWork *work, const GPtrArray *paths,
                   const char *sample, GError **error);
void bn_blobs_clear(BnBlobs *blobs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnBlobs, bn_blobs_clear)

typedef struct {
    BnStore *store;
    const char *path;
    mode_t mode;       /* of a file or a link */
    const char *known; /* a blob of the repository's that it may equal, or NULL */
    bool keep;         /* the repository is to get it, by bn_blobs_flush() at the latest */
} BnBlobSource;

char *bn_blobs_id(const BnBlobs *blobs, BnBlobSource source, GError **error);
bool bn_blobs_flush(const BnBlobs *blobs, GError **error);

/* The tree in which one import's copies gather, until all of them are there. */
#pragma once

#include "fs/gate/gate.h"

/* All of it is borrowed. */
typedef struct {
    BnStore *store;
    BnGate *gate;      /* whose rules hold for the source; NULL for the host */
    const char *path;  /* in the store, with no link before its last name */
    const char *label; /* what messages call it */
} BnSeedSource;

typedef struct BnStaging BnStaging;

/* For an overlay that is open for writing. Freeing it before the commit drops the copies. */
BnStaging *bn_staging_new(BnStore *overlay, GError **error);
void bn_staging_free(BnStaging *staging);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnStaging, bn_staging_free)

/* Copies the source to `to`; with `into`, a source that is a file goes into that directory. */
bool bn_staging_add(BnStaging *staging, const BnSeedSource *source, const char *to, bool into,
                    GError **error);
bool bn_staging_commit(BnStaging *staging, bool durable, GError **error);

/* The view's paths of the files that were copied; borrowed. */
const GPtrArray *bn_staging_files(const BnStaging *staging);
uint64_t bn_staging_bytes(const BnStaging *staging);

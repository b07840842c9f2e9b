/* A store, for reading only, that shows a directory of the host as it was. */
#pragma once

#include "fs/store/snapshot/manifest.h"
#include "fs/store/store.h"

/* Chooses the names that show as the host has them now, among those that the manifest lacks. */
typedef struct {
    bool (*is_live)(void *data, const char *path, bool is_dir); /* from any thread */
    GDestroyNotify free;
    void *data;
} BnLiveNames;

/* Takes over the manifest and `live`, whose functions may be NULL; and its own references. */
BnStore *bn_snapshot_store_new(BnRoot *host, BnRoot *content, BnManifest manifest,
                               BnLiveNames live);

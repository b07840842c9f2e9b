/* A store, for reading only, that shows a tree of seeds over another store. */
#pragma once

#include "fs/store/store.h"

/* `host` is borrowed. */
BnStore *bn_seeded_store_new(BnRoot *seed, BnStore *host);

/* Whether `path` is a seed, or lies in a directory that only the seeds have. */
bool bn_seeded_store_has(BnStore *store, const char *path);

/* Reading objects from one of git's packs, whose bytes are not trusted. See gitformat-pack(5). */
#pragma once

#include "fs/store/store.h"

/* Only commits, trees and tags are ever read, and a larger one is taken for damage. */
#define BN_OBJECT_MAX_BYTES ((size_t)64 << 20)

typedef enum {
    BN_OBJECT_COMMIT = 1,
    BN_OBJECT_TREE,
    BN_OBJECT_BLOB,
    BN_OBJECT_TAG,
} BnObjectType;

/* Of SHA-1 or of SHA-256. */
typedef struct {
    size_t size;
    uint8_t bytes[32];
} BnObjectId;

typedef struct BnPack BnPack;

/* `stem` is the pack's path less ".idx" or ".pack". NULL if it cannot be read. */
BnPack *bn_pack_open(BnStore *store, const char *stem);
void bn_pack_free(BnPack *pack);

bool bn_pack_has(const BnPack *pack, const BnObjectId *id);
/* NULL if it is missing or damaged. */
GBytes *bn_pack_read(const BnPack *pack, const BnObjectId *id, BnObjectType *type);

/* The zlib stream at `offset` in a file; NULL if it is damaged or gives more than `limit` bytes. */
GBytes *bn_inflate(BnHandle file, uint64_t offset, size_t limit);

/*
 * Remembers which of the names that found a repository were made through this mount. All others
 * are the host's, so no scan is needed to tell the two apart. The caller makes one call at a time.
 */
#pragma once

#include "fs/store/store.h"

typedef struct BnClaims BnClaims;

typedef enum {
    BN_MAKER_NONE, /* nothing is there */
    BN_MAKER_VIEW,
    BN_MAKER_HOST, /* also when in doubt */
} BnMaker;

BnClaims *bn_claims_new(BnStore *store);
void bn_claims_free(BnClaims *claims);

BnMaker bn_claims_maker(BnClaims *claims, const char *path);

/* `path` is about to be made, or to be replaced. Nothing of the host's is claimed. */
void bn_claims_add(BnClaims *claims, const char *path);

/* Adds to `paths` where the view's names beneath `from` would stand if it were renamed `to`. */
void bn_claims_list(BnClaims *claims, const char *from, const char *to, GPtrArray *paths);

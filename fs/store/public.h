/* A read-only store that shows a directory as a user who owns nothing in it would find it. */
#pragma once

#include "fs/store/store.h"

/* Takes its own reference. */
BnStore *bn_public_store_new(BnRoot *root);

/* Brings the repositories of an overlay that is not being served up to date with the host's. */
#pragma once

#include "fs/store/overlay/overlay.h"

/*
 * Releases what it has not changed, merges the host's packed-refs into its own, and takes what goes
 * with its changes. After a failure it is as sound as before.
 */
void bn_checkouts_update(BnStore *overlay);

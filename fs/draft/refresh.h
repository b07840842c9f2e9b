/* Keeps a draft's own packed-refs from hiding the refs that the host has packed since. */
#pragma once

#include "fs/store/overlay/overlay.h"

/*
 * Gives each packed-refs of the overlay the host's value of every ref that the overlay has not
 * changed. Call it before the store is served. After a failure the overlay is as sound as before.
 */
void bn_refresh_packed_refs(BnStore *overlay);

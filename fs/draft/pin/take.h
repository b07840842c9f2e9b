/* Taking a snapshot of a directory of the host, which may be in use meanwhile. */
#pragma once

#include "fs/gate/gate.h"
#include "fs/store/snapshot/content.h"

typedef struct {
    BnRoot *host;
    BnContent *content;
    /*
     * BnGate, over a workspace: what one of them would not let be read is left to the host. NULL
     * for a repository's own directory.
     */
    const GPtrArray *gates;
} BnTakeSetup;

BnPinnedTree *bn_snapshot_take(const BnTakeSetup *setup, GError **error);

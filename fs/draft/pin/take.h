/* Taking a snapshot of a directory of the host, which may be in use meanwhile. */
#pragma once

#include "fs/gate/gate.h"
#include "fs/store/snapshot/content.h"

typedef struct {
    BnRoot *host;
    BnContent *content;
    /*
     * Of a workspace: what this gate would not let be read is left to the host, and so is what one
     * of the BnRules covers. Both NULL for a repository's own directory.
     */
    BnGate *gate;
    const GPtrArray *concealed;
} BnTakeSetup;

BnPinnedTree *bn_snapshot_take(const BnTakeSetup *setup, GError **error);

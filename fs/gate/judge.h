/* The verdict on one operation. Nothing here changes a store. */
#pragma once

#include "fs/gate/state.h"

/* A target has been found, or for reading opened. For BN_OP_READLINK the verdict is the answer. */
int bn_judge(BnGate *gate, BnAsk *ask, BnOp *op);

/* Whether a view shows extended attributes of this name. The others would be live on the host. */
bool bn_xattr_is_shown(const char *name);

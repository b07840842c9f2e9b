/* Has an overlay that is about to be served take its checkouts as git goes to work on them. */
#pragma once

#include "fs/store/overlay/overlay.h"

void bn_checkouts_follow(BnStore *overlay);

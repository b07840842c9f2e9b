/* Inside fs/view: what the records of mounts need of mount points. */
#pragma once

#include "fs/mounts/mounts.h"

/* Detaches a mount of beneath whose daemon is gone. Returns whether it did. */
bool bn_mounts_clear_if_dead(const char *mount_point);

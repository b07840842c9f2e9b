/* `beneath mount`: from a workspace and its store to a daemon that serves it. */
#pragma once

#include "fs/draft/seed/prepare.h"

typedef struct {
    const BnWorkspace *workspace;
    const BnSettings *settings;
    const char *mount_point; /* from bn_mounts_check_point(); NULL to make one, with a guard */
    /* Called once the view is mounted, in the process that called bn_launch(). */
    void (*announce)(const char *view);
} BnLaunch;

/*
 * Takes over `backing`. In the foreground it returns when the mount has ended. Otherwise it forks,
 * and returns in the parent once the view is usable, and in the daemon when the mount has ended.
 */
bool bn_launch(const BnLaunch *launch, BnBacking backing, GError **error);

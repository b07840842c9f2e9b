/* What the kernel says is mounted. Nothing here touches a mount, so a dead one does no harm. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    dev_t device;
    bool is_beneath;
} BnMountLine;

/* The topmost mount exactly at the canonical `path`, if there is one. */
bool bn_mount_table_find(const char *path, BnMountLine *out);

/* The points of all of beneath's mounts. */
GStrv bn_mount_table_points(void);

/* Its device, if it is one of beneath's; else 0. */
dev_t bn_mount_table_device(const char *path);

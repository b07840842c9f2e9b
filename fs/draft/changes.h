/* What an overlay has changed, found in time that depends on the changes, not on the workspace. */
#pragma once

#include "fs/repo/detect.h"
#include "fs/store/overlay/overlay.h"

/*
 * One path whose type, mode, content, link text or user xattrs differ. A side's st_mode is 0 where
 * nothing stands. Read the old side from bn_overlay_baseline(), which is the host as it is now
 * under any seeds, and the new side from the overlay, both at `path`.
 *
 * Directories are listed too, and so is each thing in one that was added, removed or renamed.
 * What the overlay only touched, or changed and changed back, is no change.
 */
typedef struct {
    char *path;
    BnStat old;
    BnStat new;
    char *moved_from; /* the baseline's path whose content still shows here, or NULL */
    char *base;       /* the old side's note when the overlay first changed it; NULL: nothing */
    bool conflict;   /* the old side has changed since then; `apply` knows better of repositories */
    bool unreadable; /* a side is a directory of the baseline whose entries cannot be known */
    bool seeded;     /* as bn_overlay_is_seeded() */
} BnChange;

void bn_change_free(void *data);

/* BnChange, sorted by strcmp() of the path, so a directory comes before what it holds. */
GPtrArray *bn_changes_list(BnStore *overlay, GError **error);
/* The same; *touched gets a BnChange for each file that the overlay holds but has not changed. */
GPtrArray *bn_changes_list_full(BnStore *overlay, GPtrArray **touched, GError **error);

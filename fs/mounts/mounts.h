/* The mounts of beneath on this machine: finding them, making room for one, and ending them. */
#pragma once

#include "fs/host/workspace.h"

typedef struct {
    char *mount_point;
    char *workspace; /* "" for a private home, which is not listed */
    char *view;
    char *draft; /* or NULL */
    pid_t pid;   /* of the daemon; 0 if unknown */
    bool read_only;
    bool cached_opens;
    bool sandbox; /* of `run`, and so not attached on the host */
} BnMountInfo;

/* This user's live mounts, as BnMountInfo. Dead ones are cleared on the way. */
GPtrArray *bn_mounts_list(GError **error);

/*
 * Records a mount for bn_mounts_list(), for as long as the returned descriptor is open in any
 * process. Says so on stderr if another mount of the workspace will not share locks with it.
 * Call it in the daemon, before mounting; `pid` is filled in. Returns -1 on failure.
 */
int bn_mounts_register(const BnMountInfo *info, GError **error);

/*
 * Makes a new, empty mount point in the runtime directory. The same workspace and draft, which may
 * be NULL, get the same one whenever it is free; call bn_mounts_list() first to free a dead one's.
 */
char *bn_mounts_make_point(const BnWorkspace *workspace, const char *draft, GError **error);
/* The same under a name that is never used again, for a mount that soon leaves it. */
char *bn_mounts_make_passing_point(GError **error);

/* Detaches a mount of beneath whose daemon is gone. Returns whether it did. */
bool bn_mounts_clear_if_dead(const char *mount_point);

/* Fails if one of these paths, as it is spelled, lies in a view whose daemon does not answer. */
bool bn_mounts_check_answering(char *const *paths, GError **error);

/* Unmounts, at once if `lazy`, else only if not busy. Removes a point that we made. */
bool bn_mounts_detach(const char *mount_point, bool lazy, GError **error);

/* Whether this user can mount at all; the error names the cause and the remedy. */
bool bn_mounts_possible(GError **error);

/* The canonical path of a mount point that the user named, if a view may be mounted there. */
char *bn_mounts_check_point(const BnWorkspace *workspace, const char *named, GError **error);

/*
 * Ends the mount whose view or mount point the user named, dead or alive, and waits for its daemon
 * to let go of the workspace.
 */
bool bn_mounts_end(const char *named, bool lazy, GError **error);

/* Removes a mount point that bn_mounts_make_point() made, and leaves any other. */
void bn_mounts_remove_point(const char *mount_point);

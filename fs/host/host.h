/*
 * Paths of the host that the user or the system chose: settings, state, /proc. Links in them are
 * followed, so a path that came from a workspace must never be passed here.
 */
#pragma once

#include <sys/statvfs.h>

#include "fs/base/fd.h"
#include "fs/base/file.h"

int bn_host_resolve(const char *path, char **canonical);
/* The same for a path whose last names may be missing, or lie in a dead mount. */
char *bn_host_resolve_loosely(const char *path);
/* Absolute and without "." or "..", going by the text alone: no filesystem is touched. */
char *bn_host_spell_out(const char *path);
int bn_host_stat(const char *path, bool follow, struct stat *out);
bool bn_host_exists(const char *path);
int bn_host_readlink(const char *path, char **target);
int bn_host_read(const char *path, size_t limit, GBytes **out);
/* Replaces a file at one stroke. */
int bn_host_write(const char *path, const char *text);
/* open(2) with O_CLOEXEC and O_NOCTTY. Returns the descriptor. */
int bn_host_open(const char *path, int flags, mode_t mode);

/* The number in a file of /proc/sys, or -1. */
gint64 bn_sysctl(const char *name);

/* A pidfd of the process that a thread belongs to. */
int bn_host_open_process(pid_t tid);

/* The device that `path` is on, or 0. Asks nothing of a FUSE daemon mounted there. */
dev_t bn_host_device(const char *path);
dev_t bn_host_device_of(int fd);
/* Reaches a FUSE daemon every time, as its answer is never cached. */
int bn_host_statfs(const char *path, struct statvfs *out);
int bn_host_unmount(const char *path, bool lazy);
/* Where PATH has the program, or NULL. */
char *bn_host_find_program(const char *name);

/* $XDG_STATE_HOME/beneath and $XDG_RUNTIME_DIR/beneath, or their fallbacks. Nothing is made. */
char *bn_host_state_path(void);
char *bn_host_runtime_path(void);

/* The same, made if missing, and refused unless they are ours alone. */
BnRoot *bn_host_state_root(GError **error);
BnRoot *bn_host_runtime_root(GError **error);

/* A private directory beneath `parent`, or in the runtime directory; made if missing. */
BnRoot *bn_host_subdir(BnRoot *parent, const char *path, GError **error);
BnRoot *bn_host_runtime_part(const char *name, GError **error);

/*
 * System calls of a daemon's thread on the daemon's own mount.
 *
 * Such a thread has a table of descriptors of its own. Otherwise, should the daemon be killed while
 * the thread waits for a reply, the thread would keep the connection open and wait for ever. These
 * calls go round libc, whose sanitizers take a number to mean one descriptor in all threads.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Leaves the calling thread with stderr and `kept` (or -1) alone. Returns 0 or a negative errno. */
int bn_aside_begin(int kept);

/*
 * The directory `path` beneath `root`, or beneath `mount_point` if that is -1, reached through no
 * link or other mount; -EXDEV unless it is on `device`.
 */
int bn_aside_open(int root, const char *mount_point, const char *path, dev_t device);
void bn_aside_close(int fd);

int bn_aside_statfs(int dir);
int bn_aside_make(int dir, const char *name, bool is_dir);
int bn_aside_remove(int dir, const char *name, bool is_dir);
/* Sets the mtime alone, which watchers hear as a write; with `closes` they hear a close too. */
int bn_aside_touch(int dir, const char *name, bool closes);

/*
 * System calls of a daemon's thread on the daemon's own mount.
 *
 * Such a thread has a table of descriptors of its own. Otherwise, should the daemon be killed while
 * the thread waits for a reply, the thread would keep the connection open and wait for ever. These
 * calls go round libc, whose sanitizers take a number to mean one descriptor in all threads.
 */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <sys/types.h>

/* The way into the mount. */
typedef struct {
    const char *point;
    dev_t device;
    int root; /* or -1, to go by `point` */
} BnOwnMount;

/* Leaves the calling thread with stderr and the mount's root alone. Returns 0 or a negative errno.
 */
int bn_aside_begin(const BnOwnMount *mount);

/*
 * A crash waits for every thread before it closes anything, and so for one that waits for a reply.
 * This has it close `connection` first.
 */
void bn_aside_close_on_crash(int connection);

/*
 * Opens the directory `path` of the mount, with O_PATH or O_RDONLY, through no link or other mount.
 * -EXDEV if something else has come to stand at the mount point.
 */
int bn_aside_open(const BnOwnMount *mount, const char *path, int access);
void bn_aside_close(int fd);

int bn_aside_statfs(int dir);
/* As the kernel has it cached, or 0. */
off_t bn_aside_size(int fd);
/* Reads on in a directory, and keeps nothing. Returns as getdents64. */
int bn_aside_list_some(int dir);
int bn_aside_make(int dir, const char *name, bool is_dir);
int bn_aside_remove(int dir, const char *name, bool is_dir);
/*
 * Has watchers hear a write. With `closes` it is a fallocate, and they hear a close too. Otherwise
 * it sets the mtime, and the kernel then takes the size in the reply, however old that has become.
 */
int bn_aside_touch(int dir, const char *name, bool closes);

/* Starting a program of the host that inherits nothing by accident. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/*
 * Starts the program at the absolute path argv[0] in a session of its own, in "/", with an empty
 * environment. Its descriptors are `fds`, numbered from 0, and no others; -1 stands for /dev/null.
 * Returns the process id or a negative errno.
 */
pid_t bn_spawn(char *const *argv, const int *fds, size_t count);

/* The same, in a mount namespace of its own that has `clones` in `dir`: see bn_attach_clones(). */
pid_t bn_spawn_with_mounts(char *const *argv, const int *fds, size_t count, const char *dir,
                           const int *clones, size_t clone_count);

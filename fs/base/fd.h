/* Ownership of descriptors, and whole-buffer I/O on them. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <unistd.h>

#include "fs/base/result.h"

/* Closes *fd if it is open, marks it closed and keeps errno. */
static inline void bn_close(int *fd)
{
    if (*fd >= 0) {
        int saved = errno;
        close(*fd);
        errno = saved;
        *fd = -1;
    }
}

/* A descriptor that is closed at scope exit. Hand it over with g_steal_fd(). */
#define bn_autofd __attribute__((cleanup(bn_close)))

/* Writes all of `data`. Returns 0 or a negative errno. */
int bn_write_all(int fd, const void *data, size_t size);

/* Reads to the end; -EFBIG past `limit` bytes. An uncounted NUL follows the bytes. */
int bn_read_all(int fd, size_t limit, GBytes **out);

/* A file in memory that holds `data`, to be read from its start; or a negative errno. */
int bn_data_fd(const void *data, size_t size);

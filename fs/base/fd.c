#include "fs/base/fd.h"

#include <sys/mman.h>

int bn_write_all(int fd, const void *data, size_t size)
{
    const char *next = data;

    while (size > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, size));
        if (written < 0)
            return bn_errno();
        next += written;
        size -= (size_t)written;
    }
    return 0;
}

int bn_read_all(int fd, size_t limit, GBytes **out)
{
    g_autoptr(GString) content = g_string_new(NULL);
    char chunk[16384];

    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
        if (got < 0)
            return bn_errno();
        if (got == 0)
            break;
        if ((size_t)got > limit - content->len)
            return -EFBIG;
        g_string_append_len(content, chunk, got);
    }
    *out = g_string_free_to_bytes(g_steal_pointer(&content));
    return 0;
}

int bn_data_fd(const void *data, size_t size)
{
    bn_autofd int fd = memfd_create("beneath", MFD_CLOEXEC);
    int result = fd < 0 ? bn_errno() : bn_write_all(fd, data, size);

    if (result == 0)
        result = bn_check(lseek(fd, 0, SEEK_SET));
    return result < 0 ? result : g_steal_fd(&fd);
}

#include "fs/sandbox/streams.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "fs/base/error.h"
#include "fs/host/host.h"

void bn_stream_let_go(int fd)
{
    bn_autofd int null = bn_host_open("/dev/null", O_RDWR, 0);

    if (null == fd)
        null = -1;
    else if (null >= 0)
        dup2(null, fd);
}

/* Whether it was given for reading only, yet could be opened again for more. */
static bool needs_stand_in(const struct stat *st)
{
    if (!S_ISREG(st->st_mode) || st->st_nlink == 0 ||
        (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return false;
    return st->st_uid == geteuid() || (st->st_mode & (S_IWGRP | S_IWOTH));
}

static bool inspect(BnStreams *streams, int fd, GError **error)
{
    static const char *const names[] = {"input", "output", "error"};
    struct stat st;

    if (fstat(fd, &st) < 0) {
        bn_stream_let_go(fd);
        streams->kinds[fd] = BN_STREAM_NULL;
    } else if (S_ISDIR(st.st_mode)) {
        return bn_fail(error, "standard %s is a directory, which would lead out of the sandbox",
                       names[fd]);
    } else if (S_ISCHR(st.st_mode) && st.st_rdev == makedev(1, 3)) {
        streams->kinds[fd] = BN_STREAM_NULL;
    } else if (isatty(fd)) {
        streams->kinds[fd] = BN_STREAM_TERMINAL;
    } else if (fd == STDIN_FILENO && needs_stand_in(&st)) {
        if (bn_host_resolve("/proc/self/fd/0", &streams->stdin_path) < 0)
            return bn_fail(error, "standard input is a file that cannot be found by name, and so "
                                  "cannot be kept read-only. Pipe it in with cat.");
        streams->kinds[fd] = BN_STREAM_FILE;
    }
    return true;
}

bool bn_streams_inspect(BnStreams *out, GError **error)
{
    *out = (BnStreams){0};
    for (int fd = 0; fd < 3; fd++)
        if (!inspect(out, fd, error))
            return false;
    return true;
}

void bn_streams_clear(BnStreams *streams)
{
    g_clear_pointer(&streams->stdin_path, g_free);
}

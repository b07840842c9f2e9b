#include "fs/host/waiter.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "fs/base/path.h"
#include "fs/host/host.h"

enum {
    /* No address is lower. */
    MAX_DESCRIPTOR = 1 << 16,
    /* A thread that has sent its request may not have gone to sleep yet. */
    PATIENCE = 5 * G_TIME_SPAN_SECOND,
    PAUSE = 50,
};

static char *read_entry(pid_t tid, const char *name, off_t offset)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
    bn_autofd int fd = bn_host_open(path, O_RDONLY, 0);
    char text[PATH_MAX];
    ssize_t size = fd < 0 ? -1 : pread(fd, text, sizeof text, offset);

    return size > 0 ? g_strndup(text, (size_t)size) : NULL;
}

static char *read_call(pid_t tid)
{
    gint64 deadline = g_get_monotonic_time() + PATIENCE;
    char *call;

    while ((call = read_entry(tid, "syscall", 0)) && g_str_has_prefix(call, "running") &&
           g_get_monotonic_time() < deadline) {
        g_free(call);
        g_usleep(PAUSE);
    }
    return call;
}

/* Nearly every call has its path first, or else after the directory that it starts from. */
static char *read_path(pid_t tid)
{
    g_autofree char *call = read_call(tid);
    char *rest = call ? strchr(call, ' ') : NULL;
    guint64 address = rest ? g_ascii_strtoull(rest, &rest, 16) : 0;
    int dir = AT_FDCWD;

    if (rest && (address < MAX_DESCRIPTOR || (int)address == AT_FDCWD)) {
        dir = (int)address;
        address = g_ascii_strtoull(rest, NULL, 16);
    }
    g_autofree char *path = address ? read_entry(tid, "mem", (off_t)address) : NULL;
    /* A socket's address has its family first. */
    if (path && path[0] == AF_UNIX && !path[1]) {
        g_free(path);
        path = read_entry(tid, "mem", (off_t)(address + offsetof(struct sockaddr_un, sun_path)));
    }
    if (!path || *path == '/')
        return g_steal_pointer(&path);

    g_autofree char *link = dir == AT_FDCWD ? g_strdup_printf("/proc/%d/cwd", tid)
                                            : g_strdup_printf("/proc/%d/fd/%d", tid, dir);
    g_autofree char *start = NULL;
    return bn_host_readlink(link, &start) == 0 && *start == '/' ? bn_path_join(start, path) : NULL;
}

void bn_waiter_read(pid_t tid, BnWaiter *out)
{
    out->path = read_path(tid);
    out->command = read_entry(tid, "comm", 0);
    if (out->command)
        g_strchomp(out->command);
}

void bn_waiter_clear(BnWaiter *waiter)
{
    g_free(waiter->path);
    g_free(waiter->command);
}

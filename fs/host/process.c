#include "fs/host/process.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "fs/host/host.h"
#include "fs/host/socket.h"

enum {
    LOCK_PAUSE_MICROSECONDS = 500,
};

bool bn_await_readable(int fd, gint64 deadline)
{
    for (;;) {
        gint64 left = (deadline - g_get_monotonic_time() + 999) / G_TIME_SPAN_MILLISECOND;
        int ready = poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)CLAMP(left, 0, G_MAXINT));

        if (ready >= 0 || errno != EINTR)
            return ready > 0;
    }
}

int bn_await_lock(int fd, int kind, gint64 patience)
{
    gint64 deadline = g_get_monotonic_time() + patience;

    while (flock(fd, kind | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return bn_errno();
        if (g_get_monotonic_time() >= deadline)
            return -ETIMEDOUT;
        g_usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return 0;
}

bool bn_await_child(pid_t child, gint64 deadline, int *status)
{
    bn_autofd int end = (int)syscall(SYS_pidfd_open, child, 0);

    if (end >= 0)
        bn_await_readable(end, deadline);
    while (waitpid(child, status, WNOHANG) == 0) {
        if (g_get_monotonic_time() >= deadline)
            return false;
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

void bn_close_all_but(const int *kept, size_t count)
{
    int last = STDERR_FILENO;

    for (size_t i = 0; i < count; i++)
        last = MAX(last, kept[i]);
    for (int fd = STDERR_FILENO + 1; fd < last; fd++) {
        bool is_kept = false;

        for (size_t i = 0; i < count; i++)
            is_kept |= kept[i] == fd;
        if (!is_kept)
            close(fd);
    }
    closefrom(last + 1);
}

/* A function of its own, since the child may write to no frame that its parent returns to. */
G_GNUC_NO_INLINE static _Noreturn void run_child(BnChildMain child, const void *data,
                                                 const sigset_t *mask)
{
    setsid();
    sigprocmask(SIG_SETMASK, mask, NULL);
    child(data);
    _exit(0);
}

pid_t bn_vfork(BnChildMain child, const void *data)
{
    sigset_t mask;
    sigset_t all;

    /* Were the terminal to stop the child, we could neither stop nor go on. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    // NOLINTBEGIN(clang-analyzer-*fork, bugprone-unsafe-functions)
    pid_t pid = vfork();
    if (pid == 0)
        run_child(child, data, &mask);
    // NOLINTEND(clang-analyzer-*fork, bugprone-unsafe-functions)
    pid = bn_check(pid);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return pid;
}

typedef struct {
    BnErrand errand;
    const void *data;
    const int *given;
    int report;
} Errand;

static void do_errand(const void *data)
{
    const Errand *job = data;
    const int *given = job->given;
    int fds[BN_SOCKET_MAX_FDS] = {-1, -1};

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* With a daemon's /dev/fuse, it would wait for ever on a mount whose daemon has died. */
    bn_close_all_but((int[]){job->report, given ? given[0] : -1, given ? given[1] : -1}, 3);
    /* Nor may it hold our standard streams, should it outlast us. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(job->report, fd);
    int result = job->errand(job->data, fds);
    bn_socket_send(job->report, &result, sizeof result, result == 0 ? fds : NULL);
    _exit(0);
}

int bn_run_errand(BnErrand errand, const void *data, const int *given, gint64 patience, int *found)
{
    int fds[BN_SOCKET_MAX_FDS] = {-1, -1};
    int result = -ETIMEDOUT;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return bn_errno();
    bn_autofd int near = ends[0];
    bn_autofd int far = ends[1];
    const Errand job = {errand, data, given, far};
    pid_t child = patience == BN_NEVER_WAITS ? bn_vfork(do_errand, &job) : bn_check(fork());
    if (child < 0)
        return child;
    if (child == 0)
        do_errand(&job);

    bn_close(&far);
    if (bn_await_readable(near, g_get_monotonic_time() + ABS(patience)) &&
        bn_socket_receive(near, &result, sizeof result, fds) != sizeof result)
        result = -EIO;
    kill(child, SIGKILL);
    /* A request that a daemon has read holds even a killed process. */
    bn_await_child(child, g_get_monotonic_time() + G_TIME_SPAN_SECOND, NULL);
    for (int i = 0; found && i < BN_SOCKET_MAX_FDS; i++)
        found[i] = fds[i];
    return result;
}

static char *namespace_path(pid_t pid, const char *kind)
{
    return pid ? g_strdup_printf("/proc/%d/ns/%s", pid, kind)
               : g_strconcat("/proc/self/ns/", kind, NULL);
}

ino_t bn_namespace_of(pid_t pid, const char *kind)
{
    g_autofree char *path = namespace_path(pid, kind);
    struct stat st;

    return bn_host_stat(path, true, &st) == 0 ? st.st_ino : 0;
}

ino_t bn_sandbox_namespace_of(pid_t pid)
{
    g_autofree char *path = namespace_path(pid, "pid");
    bn_autofd int fd = bn_host_open(path, O_RDONLY, 0);
    ino_t below = 0;
    struct stat st;

    /* The kernel gives no parent above our own. */
    for (int parent; fd >= 0 && (parent = ioctl(fd, NS_GET_PARENT)) >= 0; fd = parent) {
        below = fstat(fd, &st) == 0 ? st.st_ino : 0;
        close(fd);
    }
    return below;
}

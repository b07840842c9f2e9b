/*
 * The benchmark's floor: what FUSE costs when the daemon has nothing to do. It serves a copy of
 * SOURCE from memory, in beneath's own request loop, until it is unmounted.
 */
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "fs/view/kernel/libfuse.h"
#include "fs/view/session/stats.h"
#include "tools/benchmark/floor/handlers.h"

enum {
    POLL_MICROSECONDS = 200, /* as in mount.conf */
};

/* Like beneath, it writes its request counts at SIGUSR1. */
static void serve(struct fuse_session *session, int signals)
{
    BnLoop *loop = bn_loop_new(session, POLL_MICROSECONDS);
    if (!loop || bn_libfuse_prepare(session) < 0 || bn_loop_start(loop) < 0)
        errx(1, "cannot start serving");

    struct pollfd sources[] = {{signals, POLLIN, 0}, {bn_loop_end_fd(loop), POLLIN, 0}};
    struct signalfd_siginfo heard;
    while (poll(sources, G_N_ELEMENTS(sources), -1) < 0 || !sources[1].revents) {
        if (read(signals, &heard, sizeof heard) > 0)
            bn_stats_write(loop, 0);
    }
    bn_loop_stop(loop);
}

int main(int argc, char **argv)
{
    if (argc != 4 || !(g_str_equal(argv[1], "cached") || g_str_equal(argv[1], "checked")))
        errx(2, "usage: bench-floor cached|checked SOURCE MOUNT");

    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    int signals = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0)
        err(1, "signalfd");

    Floor floor = {.root = tree_load(argv[2]), .sees_opens = g_str_equal(argv[1], "checked")};
    g_rw_lock_init(&floor.lock);
    char *words[] = {argv[0], "-odefault_permissions,max_read=" G_STRINGIFY(LONGEST_READ)};
    struct fuse_args args = FUSE_ARGS_INIT(G_N_ELEMENTS(words), words);
    struct fuse_session *session =
        fuse_session_new(&args, &floor_handlers, sizeof floor_handlers, &floor);
    if (!session || fuse_session_mount(session, argv[3]) != 0)
        errx(1, "cannot mount %s", argv[3]);
    serve(session, signals);
    _exit(0); /* the tree is not worth freeing */
}

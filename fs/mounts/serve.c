#include "fs/mounts/serve.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "fs/base/error.h"
#include "fs/base/fd.h"
#include "fs/host/host.h"
#include "fs/host/limits.h"
#include "fs/mounts/mounts.h"

enum {
    USUAL_DESCRIPTORS = 1024,
};

static sigset_t awaited_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGUSR1);
    return signals;
}

void bn_serve_hold_signals(void)
{
    sigset_t signals = awaited_signals();

    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

void bn_serve_reserve_descriptors(void)
{
    bn_autofd int any = bn_host_open("/", O_PATH, 0);
    int last = fcntl(any, F_DUPFD_CLOEXEC, MIN(getdtablesize(), USUAL_DESCRIPTORS) - 1);

    bn_close(&last);
}

static int take_over_process(void)
{
    sigset_t signals = awaited_signals();
    struct rlimit descriptors;

    umask(0);
    /* Workers come and go, and each further arena would keep its own peak of free memory. */
    mallopt(M_ARENA_MAX, 1);
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    bn_serve_hold_signals();
    return bn_check(signalfd(-1, &signals, SFD_CLOEXEC));
}

/* What programs have stored in shared mappings is still in the kernel. */
static void write_back(const char *mount_point)
{
    bn_autofd int fd = bn_host_open(mount_point, O_RDONLY | O_DIRECTORY, 0);

    if (fd >= 0)
        syncfs(fd);
}

BnWitness bn_serve_witness(BnRecorder *recorder)
{
    return (BnWitness){recorder, bn_recorder_meets, bn_recorder_add_command};
}

void bn_serve_end_run(BnRecorder *recorder)
{
    bn_recorder_end_run(recorder);
    g_autofree char *losses = bn_recorder_losses(recorder);
    if (losses)
        bn_say("a rewind will not be whole: %s", losses);
}

#define ALLOW_OTHER_NEEDS                                                                          \
    "--allow-other needs the line user_allow_other in /etc/fuse.conf, or root."

BnView *bn_serve_mount(const BnViewSetup *setup, GError **error)
{
    g_autoptr(BnView) view = bn_view_new(setup, error);

    if (!view || bn_view_mount(view))
        return g_steal_pointer(&view);
    if (!bn_mounts_possible(error))
        return NULL;
    if (bn_limits_task_shortage())
        bn_fail(error, "cannot mount at %s", setup->mount_point);
    else if (geteuid() != 0 && bn_host_exists("/etc/apparmor.d/fusermount3"))
        bn_fail(error,
                "cannot mount at %s. You must be able to write that directory, and AppArmor's "
                "profile for fusermount3 must allow it: it allows those beneath your home, /mnt, "
                "/media and /tmp. Name a mount point or set XDG_RUNTIME_DIR there, or add rules "
                "to /etc/apparmor.d/local/fusermount3.%s",
                setup->mount_point, setup->settings->allow_other ? " " ALLOW_OTHER_NEEDS : "");
    else if (setup->settings->allow_other && geteuid() != 0)
        bn_fail(error, "cannot mount at %s. " ALLOW_OTHER_NEEDS, setup->mount_point);
    else
        bn_fail(error,
                "cannot mount at %s. You must be able to write that directory; "
                "`beneath doctor` tries the rest.",
                setup->mount_point);
    return NULL;
}

/* Returns whether it was a signal that ended the wait. */
static bool attend(BnView *view, BnRoster *roster, int signal_fd)
{
    GPollFD sources[] = {{signal_fd, G_IO_IN, 0}, {roster ? bn_roster_fd(roster) : -1, G_IO_IN, 0}};
    struct signalfd_siginfo received;

    while (bn_view_attend(view, sources, G_N_ELEMENTS(sources), -1)) {
        if (sources[1].revents)
            bn_roster_attend(roster);
        if (!sources[0].revents || read(signal_fd, &received, sizeof received) < 0)
            continue;
        if (received.ssi_signo != SIGUSR1)
            return true;
        bn_view_write_stats(view);
    }
    return false;
}

bool bn_serve(BnView *view, BnControl *control, GError **error)
{
    const char *mount_point = bn_view_setup(view)->mount_point;
    bn_autofd int signal_fd = take_over_process();
    int result = signal_fd < 0 ? signal_fd : bn_view_start(view);
    if (result == 0 && control)
        result = bn_control_start(control);
    bool signalled =
        result == 0 && attend(view, control ? bn_control_roster(control) : NULL, signal_fd);
    bool detached = true;

    bn_view_leave(view);
    if (control)
        bn_control_stop(control);
    if ((signalled || result < 0) && bn_view_is_attached(view)) {
        if (signalled)
            write_back(mount_point);
        detached = bn_mounts_detach(mount_point, true, signalled ? error : NULL);
    }
    bn_view_stop(view);
    if (bn_view_setup(view)->witness.recorder)
        bn_recorder_checkpoint(bn_view_setup(view)->witness.recorder, "end");
    if (result < 0)
        return bn_fail_errno(error, result, "cannot serve %s", mount_point);
    return detached;
}

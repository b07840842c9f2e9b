#include "fs/sandbox/supervisor.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "fs/base/error.h"
#include "fs/base/fd.h"

enum {
    WAIT_CONTROL,
    WAIT_DAEMON,
    WAIT_OTHER_DAEMON,
    WAIT_SIGNALS,
    WAIT_TERMINAL
};

/* A first process that is gone is noticed at the next read. */
static void tell(const BnSupervisor *supervisor, BnMessageKind kind, int value)
{
    const BnMessage message = {.kind = kind, .value = value};

    send(supervisor->control, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void bring_to_foreground(BnSupervisor *supervisor)
{
    if (!supervisor->in_foreground)
        tell(supervisor, BN_MESSAGE_FOREGROUND, 0);
    supervisor->in_foreground = true;
}

static bool take_terminal(const BnSupervisor *supervisor)
{
    return supervisor->terminal && bn_terminal_take(supervisor->terminal);
}

static bool was_typed(const BnSupervisor *supervisor, int number)
{
    return supervisor->terminal && bn_terminal_was_typed(supervisor->terminal, number);
}

bool bn_supervisor_start(BnSupervisor *supervisor, GError **error)
{
    sigset_t all;

    /* Our own faults are not held by this; the kernel forces them through. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    supervisor->signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    if (supervisor->signals < 0)
        return bn_fail_errno(error, bn_errno(), "cannot watch for signals");
    supervisor->in_foreground = take_terminal(supervisor);
    tell(supervisor, BN_MESSAGE_START, supervisor->in_foreground);
    return true;
}

void bn_raise_with_default_action(int number, bool typed)
{
    sigset_t one;

    sigemptyset(&one);
    sigaddset(&one, number);
    (void)signal(number, SIG_DFL);
    kill(typed ? 0 : getpid(), number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

static void resume(BnSupervisor *supervisor)
{
    if (take_terminal(supervisor))
        bring_to_foreground(supervisor);
    tell(supervisor, BN_MESSAGE_SIGNAL_GROUP, SIGCONT);
}

/* Returns false if we may not stop: our process group is orphaned, and nobody would continue us. */
static bool stop(const BnSupervisor *supervisor, int number)
{
    struct pollfd news = {.fd = supervisor->control, .events = POLLIN};
    sigset_t pending;

    /* The command may be continued or killed from inside; word of that must wake us. */
    fcntl(supervisor->control, F_SETOWN, getpid());
    fcntl(supervisor->control, F_SETSIG, SIGCONT);
    fcntl(supervisor->control, F_SETFL, O_ASYNC);
    bool overtaken = poll(&news, 1, 0) > 0;
    if (!overtaken)
        bn_raise_with_default_action(number, was_typed(supervisor, number));
    fcntl(supervisor->control, F_SETFL, 0);
    sigpending(&pending);
    return overtaken || sigismember(&pending, SIGCONT);
}

static void on_stopped(BnSupervisor *supervisor, int number)
{
    bool needs_terminal = supervisor->terminal && !supervisor->in_foreground &&
                          (number == SIGTTIN || number == SIGTTOU);

    if (needs_terminal) {
        bn_terminal_want(supervisor->terminal);
        if (take_terminal(supervisor)) {
            bring_to_foreground(supervisor);
            return;
        }
    }
    if (supervisor->terminal)
        bn_terminal_release(supervisor->terminal);
    if (stop(supervisor, number))
        return;
    if (needs_terminal)
        bn_terminal_hang_up(supervisor->terminal);
    resume(supervisor);
}

static void on_signal(BnSupervisor *supervisor, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    bool from_kernel = info->ssi_code > 0;

    if (number == SIGCHLD || (number == SIGPIPE && info->ssi_pid == (uint32_t)getpid()))
        return;
    if (number == SIGWINCH && supervisor->terminal) {
        bn_terminal_resize(supervisor->terminal);
        /* The sandbox's terminal tells its foreground of a new size. */
        if (from_kernel && supervisor->in_foreground)
            return;
    }
    if (number == SIGCONT && from_kernel)
        take_terminal(supervisor);
    else if (number == SIGCONT)
        resume(supervisor);
    else if (from_kernel || number == SIGTSTP)
        tell(supervisor, BN_MESSAGE_SIGNAL_GROUP, number);
    else
        tell(supervisor, BN_MESSAGE_SIGNAL, number);
}

/* Returns whether the command has ended. */
static bool on_message(BnSupervisor *supervisor, const BnMessage *message)
{
    int status = message->value;

    if (message->kind == BN_MESSAGE_EXEC_FAILED) {
        supervisor->outcome->exec_error = message->value;
    } else if (WIFSTOPPED(status)) {
        on_stopped(supervisor, WSTOPSIG(status));
    } else if (WIFCONTINUED(status)) {
        take_terminal(supervisor);
    } else {
        supervisor->outcome->status = status;
        supervisor->outcome->typed = WIFSIGNALED(status) && was_typed(supervisor, WTERMSIG(status));
        return true;
    }
    return false;
}

bool bn_supervisor_wait(BnSupervisor *supervisor, GError **error)
{
    bn_autofd int signals = g_steal_fd(&supervisor->signals);
    BnTerminal *terminal = supervisor->terminal;
    struct pollfd fds[WAIT_TERMINAL + BN_TERMINAL_FDS] = {
        [WAIT_CONTROL] = {.fd = supervisor->control, .events = POLLIN},
        [WAIT_DAEMON] = {.fd = supervisor->daemons[0], .events = POLLIN},
        [WAIT_OTHER_DAEMON] = {.fd = supervisor->daemons[1], .events = POLLIN},
        [WAIT_SIGNALS] = {.fd = signals, .events = POLLIN},
    };

    for (;;) {
        int timeout = terminal ? bn_terminal_prepare(terminal, fds + WAIT_TERMINAL) : -1;
        struct signalfd_siginfo info;
        BnMessage message;

        if (poll(fds, terminal ? G_N_ELEMENTS(fds) : WAIT_TERMINAL, timeout) < 0 && errno != EINTR)
            return bn_fail_errno(error, bn_errno(), "cannot wait for the command");
        /* The command's end ends the daemon too, so its word is heard first. */
        ssize_t size = recv(supervisor->control, &message, sizeof message, MSG_DONTWAIT);
        if (size == sizeof message) {
            if (on_message(supervisor, &message))
                return true;
        } else if (size >= 0 || errno != EAGAIN) {
            return bn_fail(error, "the sandbox was killed");
        } else if (fds[WAIT_DAEMON].revents || fds[WAIT_OTHER_DAEMON].revents) {
            return bn_fail(error, "the filesystem's daemon ended, so the command was killed");
        } else if (fds[WAIT_SIGNALS].revents && read(signals, &info, sizeof info) > 0) {
            on_signal(supervisor, &info);
        } else if (terminal && bn_terminal_dispatch(terminal, fds + WAIT_TERMINAL)) {
            bring_to_foreground(supervisor);
        }
    }
}

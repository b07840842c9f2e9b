#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/init/init.h"

typedef struct {
    BnInitSetup setup;
    BnInitStreams streams;
    sigset_t original_mask;
    pid_t command;
    int proxy; /* each -1 if there is none */
    int socketcall;
} Init;

void bn_init_die(const char *what)
{
    dprintf(STDERR_FILENO, "%s: %s\n", what, strerror(errno));
    _exit(EXIT_FAILURE);
}

/* `fd` goes along unless it is -1. A supervisor that is gone is noticed at the next read. */
static void send_message(int to, BnMessageKind kind, int value, int fd)
{
    BnMessage message = {.kind = kind, .value = value};
    struct iovec data = {.iov_base = &message, .iov_len = sizeof message};
    struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof fd)] = {0};

    if (fd >= 0) {
        header.msg_control = space;
        header.msg_controllen = sizeof space;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        *rights = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    }
    sendmsg(to, &header, MSG_NOSIGNAL);
}

/* Without a supervisor this process exits, and the kernel kills all others in the sandbox. */
static void receive(void *data, size_t size)
{
    if (recv(BN_INIT_FD_CONTROL, data, size, 0) != (ssize_t)size)
        _exit(EXIT_FAILURE);
}

/* It comes apart from our own, so that LD_PRELOAD and its like touch the command alone. */
static char **read_environment(void)
{
    struct stat st;

    if (fstat(BN_INIT_FD_ENVIRONMENT, &st) < 0)
        bn_init_die("cannot read the environment");
    size_t size = (size_t)st.st_size;
    char *text = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, BN_INIT_FD_ENVIRONMENT, 0);
    char **variables = calloc(size + 1, sizeof *variables);
    if (text == MAP_FAILED || !variables)
        bn_init_die("cannot read the environment");
    for (size_t at = 0, count = 0; at < size; at += strlen(text + at) + 1)
        variables[count++] = text + at;
    return variables;
}

static _Noreturn void become_command(const Init *init, char **argv, bool foreground)
{
    /* The daemon must be able to see that our lookups are only those of an exec. */
    prctl(PR_SET_DUMPABLE, 1);
    setpgid(0, 0);
    if (foreground)
        tcsetpgrp(init->streams.slave, getpid());
    environ = read_environment();
    for (int i = 0; i < 3; i++)
        if (dup2(init->streams.fds[i], i) < 0)
            bn_init_die("cannot set the command's standard streams");
    sigprocmask(SIG_SETMASK, &init->original_mask, NULL);
    execvp(argv[0], argv);
    int cause = errno;
    send_message(BN_INIT_FD_CONTROL, BN_MESSAGE_EXEC_FAILED, cause, -1);
    _exit(cause == ENOENT ? 127 : 126);
}

static void start_command(Init *init, char **argv, bool foreground)
{
    init->command = fork();
    if (init->command < 0)
        bn_init_die("cannot start the command");
    if (init->command == 0)
        become_command(init, argv, foreground);
    setpgid(init->command, init->command);
    bn_init_release_streams(&init->setup, &init->streams);
}

static void obey(const Init *init)
{
    BnMessage message;

    receive(&message, sizeof message);
    pid_t group = getpgid(init->command);
    if (message.kind == BN_MESSAGE_SIGNAL) {
        kill(init->command, message.value);
    } else if (message.kind == BN_MESSAGE_SIGNAL_GROUP) {
        killpg(group, message.value);
    } else if (message.kind == BN_MESSAGE_FOREGROUND) {
        if (tcgetpgrp(init->streams.slave) == getpgrp())
            tcsetpgrp(init->streams.slave, group);
        killpg(group, SIGCONT);
    }
}

/* Reaps orphans too. Returns whether the command has ended. */
static bool reap(const Init *init, int signals)
{
    struct signalfd_siginfo info;
    int status;
    pid_t pid;

    if (read(signals, &info, sizeof info) < 0)
        return false;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0) {
        if (pid != init->command)
            continue;
        send_message(BN_INIT_FD_CONTROL, BN_MESSAGE_STATUS, status, -1);
        if (WIFEXITED(status) || WIFSIGNALED(status))
            return true;
    }
    return false;
}

static void make_socket_for_proxy(Init *init)
{
    BnMessage message;

    if (recv(init->proxy, &message, sizeof message, 0) != sizeof message) {
        init->proxy = -1;
        return;
    }
    int fd = socket(message.value == AF_INET6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    send_message(init->proxy, BN_MESSAGE_SOCKET, fd < 0 ? errno : 0, fd);
    if (fd >= 0)
        close(fd);
}

/* The proxy sets up its ports meanwhile. */
static void await_start(Init *init, BnMessage *start)
{
    while (init->proxy >= 0) {
        struct pollfd fds[] = {{.fd = BN_INIT_FD_CONTROL, .events = POLLIN},
                               {.fd = init->proxy, .events = POLLIN}};

        if (poll(fds, 2, -1) < 0)
            continue;
        if (fds[0].revents)
            break;
        make_socket_for_proxy(init);
    }
    receive(start, sizeof *start);
}

static void watch_command(Init *init, int signals)
{
    for (;;) {
        struct pollfd fds[] = {{.fd = BN_INIT_FD_CONTROL, .events = POLLIN},
                               {.fd = signals, .events = POLLIN},
                               {.fd = init->proxy, .events = POLLIN},
                               {.fd = init->socketcall, .events = POLLIN}};

        if (poll(fds, sizeof fds / sizeof *fds, -1) < 0)
            continue;
        if (fds[0].revents)
            obey(init);
        if (fds[1].revents && reap(init, signals))
            return;
        if (fds[2].revents)
            make_socket_for_proxy(init);
        if (fds[3].revents)
            bn_init_answer_socketcall(init->socketcall);
    }
}

/* SIGTTOU is blocked so that the terminal can be handed on from the background. */
static int watch_children(Init *init)
{
    sigset_t mask;

    sigemptyset(&mask);
    sigaddset(&mask, SIGCHLD);
    sigaddset(&mask, SIGTTOU);
    sigprocmask(SIG_BLOCK, &mask, &init->original_mask);
    int signals = signalfd(-1, &mask, SFD_CLOEXEC);
    if (signals < 0)
        bn_init_die("cannot watch for signals");
    return signals;
}

int main(int argc, char **argv)
{
    Init init = {0};
    BnMessage start;

    if (argc == 5 && getpid() != 1 && strcmp(argv[1], BN_INIT_TUNNEL) == 0)
        return bn_init_tunnel(argv[2], argv[3], argv[4]);
    if (argc < 2 || getpid() != 1) {
        errno = EINVAL;
        bn_init_die("only `beneath run` starts this program");
    }
    receive(&init.setup, sizeof init.setup);
    init.proxy = init.setup.proxied ? BN_INIT_FD_SOCKETS : -1;
    if (!init.setup.proxied) {
        unlink(BN_INIT_PATH);
        rmdir(BN_INIT_DIR);
    }
    closefrom(BN_INIT_FD_END);
    for (int fd = BN_INIT_FD_CONTROL; fd < BN_INIT_FD_END; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    if (setsid() < 0)
        bn_init_die("cannot start a session");
    bn_init_confine(&init.setup);
    init.socketcall = init.setup.closed ? bn_init_watch_socketcall() : -1;
    bn_init_open_streams(&init.setup, &init.streams);
    int signals = watch_children(&init);

    send_message(BN_INIT_FD_CONTROL, BN_MESSAGE_READY, 0, init.streams.master);
    if (init.streams.master >= 0)
        close(init.streams.master);
    await_start(&init, &start);
    start_command(&init, argv + 1, start.value);
    watch_command(&init, signals);
    bn_init_settle_streams(&init.setup, &init.streams);
    return EXIT_SUCCESS;
}

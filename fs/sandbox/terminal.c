#include "fs/sandbox/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "fs/host/host.h"

enum {
    CHUNK = 4096,
    /* How long to look away from input that is another program's. */
    PAUSE_MILLISECONDS = 100,
    /* A command that never stops writing must not keep us from stopping. */
    MAX_DRAIN_CHUNKS = 64,
};

struct BnTerminal {
    int keyboard;
    int screen;
    int master; /* -1 before it is attached, and after a hang-up */

    bool is_stdin;
    bool is_shared; /* the rest of a pipeline may write to it, and needs its newlines mended */
    bool wanted;
    bool taken;
    bool pausing;
    struct termios saved; /* these two while it is taken */
    struct termios raw;

    char typed[CHUNK]; /* the last read from the keyboard */
    size_t typed_size;
    size_t typed_sent;
};

/* A copy of the first of the three streams that is a terminal, or else our controlling one. */
static int open_first(const BnStreams *streams, const int order[3])
{
    for (int i = 0; i < 3; i++)
        if (streams->kinds[order[i]] == BN_STREAM_TERMINAL)
            return fcntl(order[i], F_DUPFD_CLOEXEC, 0);
    return bn_host_open("/dev/tty", O_RDWR, 0);
}

BnTerminal *bn_terminal_open(const BnStreams *streams)
{
    int keyboard = open_first(streams, (int[]){0, 1, 2});

    if (keyboard < 0)
        return NULL;
    BnTerminal *terminal = g_new0(BnTerminal, 1);
    terminal->keyboard = keyboard;
    terminal->screen = open_first(streams, (int[]){1, 2, 0});
    terminal->master = -1;
    terminal->is_stdin = streams->kinds[0] == BN_STREAM_TERMINAL;
    terminal->is_shared =
        streams->kinds[1] == BN_STREAM_INHERIT || streams->kinds[2] == BN_STREAM_INHERIT;
    terminal->wanted = terminal->is_stdin && streams->kinds[1] == BN_STREAM_TERMINAL;
    return terminal;
}

void bn_terminal_free(BnTerminal *terminal)
{
    bn_terminal_release(terminal);
    bn_close(&terminal->keyboard);
    bn_close(&terminal->screen);
    bn_close(&terminal->master);
    g_free(terminal);
}

/* A terminal that is not our controlling one has no foreground to be kept out of. */
static bool in_foreground(const BnTerminal *terminal)
{
    pid_t group = tcgetpgrp(terminal->keyboard);

    return group < 0 || group == getpgrp();
}

void bn_terminal_attach(BnTerminal *terminal, int master)
{
    struct termios modes;

    terminal->master = master;
    fcntl(master, F_SETFL, O_NONBLOCK);
    /* Raw modes that we find while another program has the keyboard are that program's. */
    if (tcgetattr(terminal->keyboard, &modes) == 0 &&
        ((modes.c_lflag & ICANON) || (terminal->wanted && in_foreground(terminal))))
        tcsetattr(master, TCSANOW, &modes);
    bn_terminal_resize(terminal);
}

void bn_terminal_resize(BnTerminal *terminal)
{
    struct winsize size;

    if (ioctl(terminal->screen, TIOCGWINSZ, &size) == 0)
        ioctl(terminal->master, TIOCSWINSZ, &size);
}

void bn_terminal_hang_up(BnTerminal *terminal)
{
    bn_close(&terminal->master);
}

void bn_terminal_want(BnTerminal *terminal)
{
    terminal->wanted = true;
}

static bool same_modes(const struct termios *a, const struct termios *b)
{
    return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag && a->c_lflag == b->c_lflag;
}

/* A shell resets the modes of a job that is stopped, and another sandbox may share the terminal. */
static bool is_still_raw(const BnTerminal *terminal)
{
    struct termios now;

    return terminal->taken && in_foreground(terminal) && tcgetattr(terminal->keyboard, &now) == 0 &&
           same_modes(&now, &terminal->raw);
}

bool bn_terminal_take(BnTerminal *terminal)
{
    if (is_still_raw(terminal))
        return true;
    terminal->taken = false;
    if (!terminal->wanted || !in_foreground(terminal) ||
        tcgetattr(terminal->keyboard, &terminal->saved) < 0)
        return false;
    terminal->raw = terminal->saved;
    cfmakeraw(&terminal->raw);
    if (terminal->is_shared)
        terminal->raw.c_oflag = terminal->saved.c_oflag;
    terminal->taken = tcsetattr(terminal->keyboard, TCSANOW, &terminal->raw) == 0;
    bn_terminal_resize(terminal);
    return terminal->taken;
}

/* Where both terminals would put a carriage return before a newline, one is enough. */
static size_t drop_doubled_returns(const BnTerminal *terminal, char *text, size_t size)
{
    struct termios modes;
    size_t kept = 0;

    if (tcgetattr(terminal->screen, &modes) < 0 || !(modes.c_oflag & OPOST) ||
        !(modes.c_oflag & ONLCR))
        return size;
    for (size_t i = 0; i < size; i++)
        if (text[i] != '\r' || i + 1 == size || text[i + 1] != '\n')
            text[kept++] = text[i];
    return kept;
}

/* Another program may have left the terminal non-blocking. */
static void show(int screen, const char *text, size_t size)
{
    while (size > 0) {
        ssize_t count = write(screen, text, size);

        if (count >= 0) {
            text += count;
            size -= (size_t)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = screen, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return;
        }
    }
}

/* Returns whether there was any. */
static bool relay_output(BnTerminal *terminal)
{
    char text[CHUNK];
    ssize_t size = read(terminal->master, text, sizeof text);

    if (size > 0)
        show(terminal->screen, text, drop_doubled_returns(terminal, text, (size_t)size));
    else if (size == 0 || errno != EAGAIN)
        bn_terminal_hang_up(terminal);
    return size > 0;
}

void bn_terminal_release(BnTerminal *terminal)
{
    for (int i = 0; i < MAX_DRAIN_CHUNKS && relay_output(terminal); i++)
        continue;
    if (is_still_raw(terminal))
        tcsetattr(terminal->keyboard, TCSADRAIN, &terminal->saved);
    terminal->taken = false;
}

bool bn_terminal_was_typed(const BnTerminal *terminal, int number)
{
    int key = number == SIGINT ? VINTR : number == SIGQUIT ? VQUIT : VSUSP;

    return (number == SIGINT || number == SIGQUIT || number == SIGTSTP) &&
           memchr(terminal->typed, terminal->saved.c_cc[key], terminal->typed_size);
}

int bn_terminal_prepare(BnTerminal *terminal, struct pollfd fds[BN_TERMINAL_FDS])
{
    bool backed_up = terminal->typed_sent < terminal->typed_size;
    bool listening = terminal->master >= 0 && !backed_up && !terminal->pausing &&
                     (terminal->taken || terminal->is_stdin);

    fds[0] = (struct pollfd){.fd = listening ? terminal->keyboard : -1, .events = POLLIN};
    fds[1] =
        (struct pollfd){.fd = terminal->master, .events = backed_up ? POLLIN | POLLOUT : POLLIN};
    return terminal->pausing ? PAUSE_MILLISECONDS : -1;
}

static void read_keyboard(BnTerminal *terminal)
{
    ssize_t size = read(terminal->keyboard, terminal->typed, sizeof terminal->typed);

    terminal->typed_size = (size_t)MAX(size, 0);
    terminal->typed_sent = 0;
    /* EIO: we were put in the background. */
    if (size < 0 && errno == EIO)
        terminal->taken = false;
    terminal->pausing = size <= 0;
}

/* A command that only polls its input never asks for it, so a line that nobody reads is its. */
static bool claim_waiting_line(BnTerminal *terminal)
{
    struct termios modes;

    if (in_foreground(terminal) && tcgetattr(terminal->keyboard, &modes) == 0 &&
        (modes.c_lflag & ICANON))
        terminal->wanted = true;
    terminal->pausing = !bn_terminal_take(terminal);
    return terminal->taken;
}

bool bn_terminal_dispatch(BnTerminal *terminal, const struct pollfd fds[BN_TERMINAL_FDS])
{
    bool claimed = false;

    terminal->pausing = false;
    if (fds[1].revents & ~POLLOUT)
        relay_output(terminal);
    if (fds[0].revents & (POLLHUP | POLLERR))
        bn_terminal_hang_up(terminal);
    else if (fds[0].revents && terminal->taken)
        read_keyboard(terminal);
    else if (fds[0].revents)
        claimed = claim_waiting_line(terminal);

    if (terminal->typed_sent < terminal->typed_size) {
        ssize_t count = write(terminal->master, terminal->typed + terminal->typed_sent,
                              terminal->typed_size - terminal->typed_sent);
        terminal->typed_sent += (size_t)MAX(count, 0);
    }
    return claimed;
}

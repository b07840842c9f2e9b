#include "tools/check/keeper.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "fs/base/error.h"
#include "fs/host/host.h"

enum {
    ROUND_MICROSECONDS = 10000,
    POLITE_ROUNDS = 100,
    ALL_ROUNDS = 500,
    STAT_LIMIT = 4096,
};

struct BnKeeper {
    int interrupts;
    sigset_t old_mask;
    struct sigaction old_pipe;
    struct sigaction old_child;
    GHashTable *inherited; /* children that came across exec, such as a shell's >(...) */
};

static pid_t parent_of(const char *pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/stat", pid);
    g_autoptr(GBytes) stat = NULL;

    if (bn_host_read(path, STAT_LIMIT, &stat) < 0 || g_bytes_get_size(stat) == 0)
        return 0;
    /* "PID (NAME) STATE PARENT ...", where NAME can hold anything. */
    const char *name_end = strrchr(g_bytes_get_data(stat, NULL), ')');
    if (!name_end || strlen(name_end) < strlen(") S "))
        return 0;
    return (pid_t)strtol(name_end + strlen(") S "), NULL, 10);
}

/* A child's pid is not reused until we reap it, so these are safe to signal. */
static GHashTable *list_children(void)
{
    GHashTable *children = g_hash_table_new(NULL, NULL);
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    pid_t self = getpid();

    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        if (g_ascii_isdigit(*name) && parent_of(name) == self)
            g_hash_table_add(children, GINT_TO_POINTER(strtol(name, NULL, 10)));
    }
    return children;
}

BnKeeper *bn_keeper_new(GError **error)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t held;

    sigemptyset(&held);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&held, endings[i]);
    }
    bn_autofd int interrupts = signalfd(-1, &held, SFD_CLOEXEC);
    if (interrupts < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) {
        bn_fail_errno(error, bn_errno(), "cannot keep track of the processes of a check");
        return NULL;
    }

    BnKeeper *keeper = g_new0(BnKeeper, 1);
    keeper->interrupts = g_steal_fd(&interrupts);
    keeper->inherited = list_children();
    sigprocmask(SIG_BLOCK, &held, &keeper->old_mask);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &keeper->old_pipe);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &keeper->old_child);
    return keeper;
}

void bn_keeper_free(BnKeeper *keeper)
{
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    bn_close(&keeper->interrupts);
    g_hash_table_unref(keeper->inherited);
    sigaction(SIGCHLD, &keeper->old_child, NULL);
    sigaction(SIGPIPE, &keeper->old_pipe, NULL);
    sigprocmask(SIG_SETMASK, &keeper->old_mask, NULL);
    g_free(keeper);
}

int bn_keeper_interrupt_fd(const BnKeeper *keeper)
{
    return keeper->interrupts;
}

/* Returns whether there was any child; if so, its own children may be ours by now. */
static bool signal_children(const BnKeeper *keeper, int signal)
{
    g_autoptr(GHashTable) children = list_children();
    GHashTableIter iter;
    gpointer key;
    bool any = false;

    g_hash_table_iter_init(&iter, children);
    while (g_hash_table_iter_next(&iter, &key, NULL)) {
        if (g_hash_table_contains(keeper->inherited, key))
            continue;
        any = true;
        if (waitpid(GPOINTER_TO_INT(key), NULL, WNOHANG) == 0)
            kill(GPOINTER_TO_INT(key), signal);
    }
    return any;
}

void bn_keeper_end_all(const BnKeeper *keeper)
{
    for (int round = 0; round < ALL_ROUNDS; round++) {
        if (!signal_children(keeper, round < POLITE_ROUNDS ? SIGTERM : SIGKILL))
            return;
        g_usleep(ROUND_MICROSECONDS);
    }
    bn_say("a process that the check started does not end, even on SIGKILL");
}

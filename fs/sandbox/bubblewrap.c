#include "fs/sandbox/bubblewrap.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/host/process.h"
#include "fs/host/spawn.h"
#include "fs/sandbox/filter.h"
#include "fs/sandbox/home.h"
#include "fs/sandbox/remedy.h"

extern const char bn_init_image[];
extern const unsigned long bn_init_image_size;

/* bubblewrap's own descriptors. One for each place that takes_descriptor() follows. */
enum {
    FD_OPTIONS = BN_INIT_FD_END,
    FD_FILTER,
    FD_INIT,
    /* So the daemons keep our mount points until it has done with them, even if we are killed. */
    FD_DAEMONS,
    FD_TEXTS = FD_DAEMONS + BN_DAEMONS
};

enum {
    MAX_COMPLAINT = 1 << 16
};

struct BnBubblewrap {
    BnBubblewrapSetup setup;
    pid_t pid;
    pid_t first;
    char *clones_dir; /* where it finds the mounts that have left the host; or NULL */
    int control;
    int options;    /* it reads these to their end before it does anything */
    int complaints; /* its stderr, and the first process's */
};

char *bn_bubblewrap_find(const BnMap *map, GError **error)
{
    char *program = bn_map_find_program(map, "bwrap");

    if (!program)
        bn_fail(error, "bwrap is not on PATH. Install bubblewrap: sudo apt install bubblewrap");
    return program;
}

static void put(GString *words, ...) G_GNUC_NULL_TERMINATED;
static void put(GString *words, ...)
{
    va_list args;

    va_start(args, words);
    for (const char *word; (word = va_arg(args, const char *));)
        g_string_append_len(words, word, (gssize)strlen(word) + 1);
    va_end(args);
}

static void put_fd(GString *words, const char *option, int fd, const char *path)
{
    g_autofree char *number = g_strdup_printf("%d", fd);

    put(words, option, number, path, NULL);
}

static void put_tmpfs(GString *words, const char *mode, uint64_t size, const char *path)
{
    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, size);

    if (size > 0)
        put(words, "--size", number, NULL);
    put(words, "--perms", mode, "--tmpfs", path, NULL);
}

/* Binds `source` of one daemon's mount. */
static void put_served(GString *words, const BnBubblewrap *bubblewrap, int which,
                       const char *source, const char *path)
{
    const BnDaemon *daemon = bubblewrap->setup.daemons[which];
    g_autofree char *whole = daemon->clone >= 0
                                 ? g_strdup_printf("%s/%d%s", bubblewrap->clones_dir, which, source)
                                 : g_strconcat(daemon->mount_point, source, NULL);

    put(words, "--bind", whole, path, NULL);
}

static bool takes_descriptor(const BnPlace *place)
{
    return place->kind == BN_PLACE_TEXT || (place->lies_over && bn_place_is_bound(place));
}

/* Another sandbox may be changing the workspace, so what is checked here is what gets bound. */
static int open_socket(const BnPlace *place)
{
    g_autoptr(BnRoot) root = NULL;
    g_auto(BnHandle) socket = BN_NO_HANDLE;
    BnStat stat;
    int result = bn_root_new("/", &root);

    if (result == 0)
        result = bn_root_open(root, place->path + 1, BN_OPEN_PATH, &socket, &stat);
    if (result == 0 && !S_ISSOCK(stat.st.st_mode))
        return -ENOTSOCK;
    return result < 0 ? result : g_steal_fd(&socket.fd);
}

static void put_place(GString *words, const BnPlace *place, const BnBubblewrap *bubblewrap,
                      int *text_fd)
{
    uint64_t tmp_size = bubblewrap->setup.tmp_size;
    const char *path = place->path;

    if (place->mode) {
        g_autofree char *mode = g_strdup_printf("%04o", place->mode);
        put(words, "--perms", mode, NULL);
    }
    if (takes_descriptor(place)) {
        const char *option = place->mode ? "--file" : "--ro-bind-data";
        put_fd(words, place->text ? option : "--ro-bind-fd", (*text_fd)++, path);
        return;
    }
    switch (place->kind) {
    case BN_PLACE_PROC:
        put(words, "--proc", path, NULL);
        /* Much of /proc, sysctls included, asks for uid 0 and for no capability. */
        if (geteuid() == 0)
            put(words, "--remount-ro", path, NULL);
        break;
    case BN_PLACE_DEV:
        put(words, "--dev", path, NULL);
        /* /dev is in memory too and takes no size, so with a limit it ends up read-only. */
        if (tmp_size > 0) {
            put_tmpfs(words, "1777", tmp_size, "/dev/shm");
            put_tmpfs(words, "0700", bn_init_image_size, BN_INIT_DIR);
        }
        break;
    case BN_PLACE_SCRATCH:
        put_tmpfs(words, g_str_has_suffix(path, "/tmp") ? "1777" : "0700", tmp_size, path);
        break;
    case BN_PLACE_HOME:
    case BN_PLACE_PRIVATE: {
        g_autofree char *source = bn_home_source(place);
        put_served(words, bubblewrap, BN_OF_HOME, source, path);
        break;
    }
    case BN_PLACE_MASK:
        if (!bn_place_is_served(place->cover))
            put(words, "--tmpfs", path, "--remount-ro", path, NULL);
        break;
    case BN_PLACE_READ_ONLY:
        put(words, "--ro-bind", place->source ? place->source : path, path, NULL);
        break;
    case BN_PLACE_WRITABLE:
        put(words, bn_path_below("/dev", path) ? "--dev-bind" : "--bind", path, path, NULL);
        break;
    case BN_PLACE_LINK:
        if (!bn_place_is_served(place->cover) && !bn_place_is_private(place->cover))
            put(words, "--symlink", place->text, path, NULL);
        break;
    default:
        /* The daemon's, but under another mount: it is brought to the top again. */
        if (!bn_place_is_served(place->cover))
            put_served(words, bubblewrap, BN_OF_VIEW, path, path);
    }
}

/*
 * No --die-with-parent: the first process ends the sandbox when we are gone, while a bubblewrap
 * that is killed at the wrong moment leaves its child waiting for ever.
 */
static GString *make_options(const BnBubblewrap *bubblewrap)
{
    const BnBubblewrapSetup *setup = &bubblewrap->setup;
    GString *words = g_string_new(NULL);
    int text_fd = FD_TEXTS;

    put(words, "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL", NULL);
    if (geteuid() == 0)
        put(words, "--cap-add", "CAP_SYS_ADMIN", "--cap-add", "CAP_SETPCAP", NULL);
    else
        put(words, "--unshare-user", NULL);
    if (!setup->network)
        put(words, "--unshare-net", NULL);
    put_fd(words, "--seccomp", FD_FILTER, NULL);
    put_served(words, bubblewrap, BN_OF_VIEW, "", "/");
    for (guint i = 0; i < setup->map->places->len; i++)
        put_place(words, setup->map->places->pdata[i], bubblewrap, &text_fd);
    if (setup->streams->stdin_path)
        put(words, "--ro-bind", setup->streams->stdin_path, BN_INIT_STDIN_PATH, NULL);
    put(words, "--chdir", setup->directory, "--perms", "0500", NULL);
    put_fd(words, "--file", FD_INIT, BN_INIT_PATH);
    if (setup->tmp_size > 0)
        put(words, "--remount-ro", "/dev", NULL);
    return words;
}

static int environment_fd(char *const *environment)
{
    g_autoptr(GString) block = g_string_new(NULL);

    for (; *environment; environment++)
        put(block, *environment, NULL);
    return bn_data_fd(block->str, block->len);
}

/* Returns the far end of a new socket, or a negative errno. */
static int connect_to(int type, int *near)
{
    int ends[2];

    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
        return bn_errno();
    *near = ends[0];
    return ends[1];
}

static void close_element(void *fd)
{
    bn_close(fd);
}

/* bubblewrap's descriptors by number, from stderr on; a negative errno for one that failed. */
static GArray *open_descriptors(BnBubblewrap *bubblewrap)
{
    const BnBubblewrapSetup *setup = &bubblewrap->setup;
    GArray *all = g_array_new(false, false, sizeof(int));
    int fds[FD_TEXTS] = {
        [STDIN_FILENO] = -1,
        [STDOUT_FILENO] = -1,
        [STDERR_FILENO] = connect_to(SOCK_STREAM, &bubblewrap->complaints),
        [BN_INIT_FD_CONTROL] = connect_to(SOCK_SEQPACKET, &bubblewrap->control),
        [BN_INIT_FD_ENVIRONMENT] = environment_fd(setup->environment),
        [BN_INIT_FD_SOCKETS] = setup->proxy < 0 ? bn_data_fd("", 0)
                                                : bn_check(fcntl(setup->proxy, F_DUPFD_CLOEXEC, 0)),
        [FD_OPTIONS] = connect_to(SOCK_STREAM, &bubblewrap->options),
        [FD_FILTER] = bn_sandbox_filter(setup->network),
        [FD_INIT] = bn_data_fd(bn_init_image, bn_init_image_size),
    };

    /* The host's terminal never enters the sandbox. */
    for (int i = 0; i < 3; i++)
        fds[BN_INIT_FD_STREAMS + i] = setup->streams->kinds[i] == BN_STREAM_TERMINAL
                                          ? bn_data_fd("", 0)
                                          : bn_check(fcntl(i, F_DUPFD_CLOEXEC, 0));
    for (int i = 0; i < BN_DAEMONS; i++)
        fds[FD_DAEMONS + i] = bn_check(fcntl(setup->daemons[i]->connection, F_DUPFD_CLOEXEC, 0));
    setsockopt(bubblewrap->control, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    g_array_set_clear_func(all, close_element);
    g_array_append_vals(all, fds, FD_TEXTS);
    for (guint i = 0; i < setup->map->places->len; i++) {
        const BnPlace *place = setup->map->places->pdata[i];

        if (takes_descriptor(place)) {
            int fd =
                place->text ? bn_data_fd(place->text, strlen(place->text)) : open_socket(place);
            g_array_append_val(all, fd);
        }
    }
    return all;
}

static pid_t spawn(BnBubblewrap *bubblewrap, const char *program)
{
    g_autoptr(GArray) fds = open_descriptors(bubblewrap);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *options = g_strdup_printf("%d", FD_OPTIONS);

    for (guint i = STDERR_FILENO; i < fds->len; i++)
        if (g_array_index(fds, int, i) < 0)
            return g_array_index(fds, int, i);
    g_strv_builder_add_many(words, program, "--args", options, "--", BN_INIT_PATH, NULL);
    g_strv_builder_addv(words, (const char **)bubblewrap->setup.command);
    g_auto(GStrv) argv = g_strv_builder_end(words);

    BnDaemon *const *daemons = bubblewrap->setup.daemons;
    const int clones[] = {daemons[BN_OF_VIEW]->clone, daemons[BN_OF_HOME]->clone};
    if (clones[BN_OF_VIEW] < 0 && clones[BN_OF_HOME] < 0)
        return bn_spawn(argv, &g_array_index(fds, int, 0), fds->len);
    g_autoptr(BnRoot) dir = bn_host_runtime_part("clones", NULL);
    if (!dir)
        return -ENOENT;
    bubblewrap->clones_dir = g_strdup(bn_root_path(dir));
    return bn_spawn_with_mounts(argv, &g_array_index(fds, int, 0), fds->len, bubblewrap->clones_dir,
                                clones, BN_DAEMONS);
}

BnBubblewrap *bn_bubblewrap_start(const BnBubblewrapSetup *setup, GError **error)
{
    g_autofree char *program = bn_bubblewrap_find(setup->map, error);

    if (!program)
        return NULL;
    g_autoptr(BnBubblewrap) bubblewrap = g_new(BnBubblewrap, 1);
    *bubblewrap = (BnBubblewrap){.setup = *setup, .control = -1, .options = -1, .complaints = -1};
    bubblewrap->pid = spawn(bubblewrap, program);
    if (bubblewrap->pid < 0) {
        bn_fail_errno(error, bubblewrap->pid, "cannot start %s", program);
        return NULL;
    }
    return g_steal_pointer(&bubblewrap);
}

/* If the other end is gone, the wait for READY finds that out, and why. */
static void send_all(int fd, const void *data, size_t size)
{
    for (size_t sent = 0; sent < size;) {
        ssize_t count = send(fd, (const char *)data + sent, size - sent, MSG_NOSIGNAL);

        if (count < 0)
            return;
        sent += (size_t)count;
    }
}

static bool read_ready(BnBubblewrap *bubblewrap, int *master)
{
    BnMessage message;
    struct ucred sender = {0};
    struct iovec data = {.iov_base = &message, .iov_len = sizeof message};
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof *master) + CMSG_SPACE(sizeof sender)];
    struct msghdr header = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = space, .msg_controllen = sizeof space};

    if (recvmsg(bubblewrap->control, &header, MSG_CMSG_CLOEXEC) != sizeof message)
        return false;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&header); part; part = CMSG_NXTHDR(&header, part)) {
        if (part->cmsg_type == SCM_RIGHTS)
            memcpy(master, CMSG_DATA(part), sizeof *master);
        else if (part->cmsg_type == SCM_CREDENTIALS)
            memcpy(&sender, CMSG_DATA(part), sizeof sender);
    }
    bubblewrap->first = sender.pid;
    return message.kind == BN_MESSAGE_READY;
}

/*
 * bubblewrap's outer process only waits. Started with clones, it would keep a copy of every mount
 * of the host alive, so it goes, and the first process becomes our child.
 */
static void adopt_first(BnBubblewrap *bubblewrap)
{
    if (bubblewrap->first <= 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return;
    kill(bubblewrap->pid, SIGKILL);
    waitpid(bubblewrap->pid, NULL, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    bubblewrap->pid = bubblewrap->first;
}

bool bn_bubblewrap_build(BnBubblewrap *bubblewrap, int *master, GError **error)
{
    g_autoptr(GString) options = make_options(bubblewrap);
    g_autoptr(GBytes) complaint = NULL;
    BnInitSetup init;

    memset(&init, 0, sizeof init);
    memcpy(init.streams, bubblewrap->setup.streams->kinds, sizeof init.streams);
    init.terminal = bubblewrap->setup.terminal;
    init.privileged = geteuid() == 0;
    init.closed = !bubblewrap->setup.network;
    init.proxied = bubblewrap->setup.proxy >= 0;
    send_all(bubblewrap->options, options->str, options->len);
    bn_close(&bubblewrap->options);
    send_all(bubblewrap->control, &init, sizeof init);

    *master = -1;
    if (!bn_await_readable(bubblewrap->control, g_get_monotonic_time() + 3 * BN_PATIENCE))
        return bn_fail(error,
                       "bubblewrap is stuck, most likely on a filesystem that " BN_NO_ANSWER);
    if (read_ready(bubblewrap, master)) {
        if (bubblewrap->clones_dir)
            adopt_first(bubblewrap);
        return true;
    }
    bn_close(&bubblewrap->control);
    bn_read_all(bubblewrap->complaints, MAX_COMPLAINT, &complaint);
    g_autofree char *program = bn_bubblewrap_find(bubblewrap->setup.map, NULL);
    return bn_fail_bubblewrap(error, program, complaint ? g_bytes_get_data(complaint, NULL) : NULL);
}

pid_t bn_bubblewrap_first(const BnBubblewrap *bubblewrap)
{
    return bubblewrap->first;
}

int bn_bubblewrap_control(const BnBubblewrap *bubblewrap)
{
    return bubblewrap->control;
}

void bn_bubblewrap_free(BnBubblewrap *bubblewrap)
{
    if (bubblewrap->pid > 0 && bubblewrap->options >= 0)
        kill(bubblewrap->pid, SIGKILL);
    bn_close(&bubblewrap->control);
    if (bubblewrap->pid > 0)
        bn_await_child(bubblewrap->pid, g_get_monotonic_time() + BN_PATIENCE, NULL);
    g_free(bubblewrap->clones_dir);
    bn_close(&bubblewrap->options);
    bn_close(&bubblewrap->complaints);
    g_free(bubblewrap);
}

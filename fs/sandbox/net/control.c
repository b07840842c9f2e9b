#include "fs/sandbox/net/control.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/host/socket.h"

#define GREETING "beneath-proxy 1"
#define ACCEPTED "ok"

enum {
    MAX_LINE = 4096,
    MAX_LINES = BN_HOSTS_MAX + 3,
    PATIENCE_SECONDS = 20,
};

static BnRoot *open_directory(const BnWorkspace *workspace, bool make, GError **error)
{
    g_autofree char *runtime_path = bn_host_runtime_path();
    g_autofree char *path = bn_path_join("proxies", workspace->key);
    struct stat st;
    BnRoot *dir = NULL;

    if (!make && bn_host_stat(runtime_path, false, &st) < 0)
        return NULL;
    g_autoptr(BnRoot) runtime = bn_host_runtime_root(error);
    if (!runtime)
        return NULL;
    int result = make ? bn_root_make_dirs(runtime, path, S_IRWXU) : 0;
    if (result == 0)
        result = bn_root_new_beneath(runtime, path, &dir);
    if (result < 0)
        bn_fail_errno(error, result, "cannot use %s/%s", runtime_path, path);
    return dir;
}

char *bn_net_control_name(void)
{
    return g_strdup_printf("%d-%08x", getpid(), g_random_int());
}

int bn_net_control_listen(const BnWorkspace *workspace, const char *name, GError **error)
{
    g_autoptr(BnRoot) dir = open_directory(workspace, true, error);
    int fd = dir ? bn_socket_listen(dir, name) : -1;

    if (dir && fd < 0)
        bn_fail_errno(error, fd, "cannot make a socket in %s", bn_root_path(dir));
    return MAX(fd, -1);
}

void bn_net_control_remove(const BnWorkspace *workspace, const char *name)
{
    g_autoptr(BnRoot) dir = open_directory(workspace, false, NULL);

    if (dir)
        bn_root_remove(dir, name, false);
}

static void block_with_patience(int fd)
{
    const struct timeval limit = {.tv_sec = PATIENCE_SECONDS};

    fcntl(fd, F_SETFL, 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

/* A failure shows at the other side, or in our next read. */
static void send_lines(int fd, const char *lines)
{
    g_autofree char *text = g_strconcat(GREETING "\n", lines, NULL);
    char *rest = text;

    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        if (send(fd, line, MIN(strlen(line), MAX_LINE), MSG_NOSIGNAL) < 0)
            break;
    shutdown(fd, SHUT_WR);
}

static GStrv receive_lines(int fd, GError **error)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    char line[MAX_LINE + 1];
    ssize_t size;
    guint count = 0;

    for (; count < MAX_LINES && (size = recv(fd, line, MAX_LINE, 0)) > 0; count++) {
        line[size] = '\0';
        if (count > 0) {
            g_strv_builder_add(lines, line);
        } else if (!g_str_equal(line, GREETING)) {
            bn_fail(error, "its proxy is of another version of beneath");
            return NULL;
        }
    }
    if (count > 0 && size == 0)
        return g_strv_builder_end(lines);
    bn_fail(error, "its proxy does not answer");
    return NULL;
}

void bn_net_control_serve(int fd, BnAllowList *list)
{
    g_autoptr(GError) error = NULL;

    block_with_patience(fd);
    g_auto(GStrv) entries = receive_lines(fd, &error);
    for (char **entry = entries; !error && *entry; entry++)
        bn_allow_list_add(list, *entry, &error);

    g_autoptr(GString) reply = g_string_new(error ? error->message : ACCEPTED);
    bn_allow_list_print(list, g_string_append_c(reply, '\n'));
    send_lines(fd, reply->str);
}

static GPtrArray *call(int fd, const GPtrArray *added, GError **error)
{
    g_autoptr(GString) request = g_string_new(NULL);
    g_autoptr(GPtrArray) hosts = bn_hosts_new();

    for (guint i = 0; added && i < added->len; i++)
        g_string_append_printf(request, "%s\n", ((const BnHostRule *)added->pdata[i])->text);
    block_with_patience(fd);
    send_lines(fd, request->str);

    g_auto(GStrv) lines = receive_lines(fd, error);
    if (!lines)
        return NULL;
    if (g_strcmp0(lines[0], ACCEPTED) != 0) {
        bn_fail(error, "%s", lines[0] ? lines[0] : "its proxy does not answer");
        return NULL;
    }
    for (char **line = lines + 1; *line; line++) {
        char *origin = *line;
        const char *entry = strsep(&origin, " ");

        if (!bn_hosts_add(hosts, entry, origin ? origin : "", NULL, error))
            return NULL;
    }
    return g_steal_pointer(&hosts);
}

static void running_list_free(void *data)
{
    BnRunningList *running = data;

    g_clear_pointer(&running->hosts, g_ptr_array_unref);
    g_clear_error(&running->failure);
    g_free(running);
}

GPtrArray *bn_net_control_call(const BnWorkspace *workspace, const GPtrArray *added)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(running_list_free);
    g_autoptr(BnRoot) dir = open_directory(workspace, false, NULL);
    g_autoptr(GPtrArray) entries = NULL;

    if (!dir || bn_root_list(dir, "", &entries) < 0)
        return all;
    for (guint i = 0; i < entries->len; i++) {
        const char *name = ((const BnEntry *)entries->pdata[i])->name;
        pid_t pid = (pid_t)g_ascii_strtoull(name, NULL, 10);
        bn_autofd int fd = bn_socket_connect(dir, name);

        /* While its run lives, a socket that refuses may be about to listen. */
        if (fd == -ECONNREFUSED && kill(pid, 0) < 0)
            bn_root_remove(dir, name, false);
        if (fd == -ECONNREFUSED || fd == -ENOENT)
            continue;

        BnRunningList *running = g_new0(BnRunningList, 1);
        running->pid = pid;
        if (fd < 0)
            bn_fail_errno(&running->failure, fd, "cannot reach its proxy");
        else
            running->hosts = call(fd, added, &running->failure);
        g_ptr_array_add(all, running);
    }
    return all;
}

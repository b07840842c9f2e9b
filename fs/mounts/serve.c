/* The daemon's life: starting its threads behind the wall, waiting, and ending in order. */
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "fs/base/error.h"
#include "fs/gate/inspector.h"
#include "fs/gate/wall.h"
#include "fs/host/host.h"
#include "fs/mounts/mounts.h"
#include "fs/view/cache/listings.h"
#include "fs/view/cache/watcher.h"
#include "fs/view/locks.h"
#include "fs/view/session/stats.h"
#include "fs/view/terms.h"

enum {
    USUAL_DESCRIPTORS = 1024,
};

typedef struct {
    BnView *view;
    BnLoop *loop;
    int signal_fd;
    int result; /* of starting the threads */
    pthread_t watcher;
    pthread_t retrier;
    bool has_watcher;
    bool has_retrier;
} Service;

static void dispose_node(void *data, BnNode *node)
{
    BnView *view = data;

    bn_files_drop(view->files, node);
    if (S_ISDIR(node->type))
        bn_watcher_remove(view->watcher, node);
}

static int raise_wall(const BnView *view)
{
    g_autoptr(GArray) openings = g_array_new(FALSE, FALSE, sizeof(BnWallOpening));

    for (guint i = 0; i < view->places->len; i++) {
        const BnFixed *place = view->places->pdata[i];
        const BnStore *store = place->gate ? bn_gate_store(place->gate) : NULL;
        if (store && store->shown)
            g_array_append_vals(openings, &(BnWallOpening){store->shown, false}, 1);
        if (store)
            g_array_append_vals(openings, &(BnWallOpening){store->written, true}, 1);
    }
    if (view->setup.audit)
        g_array_append_vals(openings, &(BnWallOpening){bn_audit_dir(view->setup.audit), true}, 1);

    int result = bn_wall_raise((const void *)openings->data, openings->len);
    return result == -EOPNOTSUPP ? 0 : result;
}

/* A thread of its own, since the wall passes to the threads that it starts and to no others. */
static void *start_behind_wall(void *data)
{
    Service *service = data;
    BnView *view = service->view;
    int result = raise_wall(view);

    if (result == 0) {
        result = -pthread_create(&service->watcher, NULL, bn_watcher_run, view->watcher);
        service->has_watcher = result == 0;
    }
    if (result == 0 && view->locks) {
        result = -pthread_create(&service->retrier, NULL, bn_locks_run, view->locks);
        service->has_retrier = result == 0;
    }
    service->result = result < 0 ? result : bn_loop_start(service->loop);
    return NULL;
}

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

void bn_view_hold_signals(void)
{
    sigset_t signals = awaited_signals();

    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

void bn_view_reserve_descriptors(void)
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
    bn_view_hold_signals();
    return bn_check(signalfd(-1, &signals, SFD_CLOEXEC));
}

static int start(Service *service)
{
    BnView *view = service->view;
    pthread_t starter;

    service->signal_fd = take_over_process();
    if (service->signal_fd < 0)
        return service->signal_fd;
    int result = bn_terms_prepare(view->session);
    if (result < 0)
        return result;
    view->nodes = bn_nodes_new(view->places, dispose_node, view);
    view->files = bn_files_new(view->nodes);
    view->listings = bn_listings_new();
    view->inspector = bn_inspector_new(view->setup.mount_point, view->device);
    view->watcher = view->inspector ? bn_watcher_new(view) : NULL;
    if (view->watcher)
        service->loop = bn_loop_new(view->session, view->setup.settings->poll_microseconds);
    if (!service->loop)
        return bn_errno();

    result = -pthread_create(&starter, NULL, start_behind_wall, service);
    if (result < 0)
        return result;
    pthread_join(starter, NULL);
    return service->result;
}

/* Returns whether it was a signal that ended the wait. */
static bool attend(Service *service)
{
    BnView *view = service->view;
    struct pollfd sources[] = {
        {bn_inspector_fd(view->inspector), POLLIN, 0},
        {service->signal_fd, POLLIN, 0},
        {bn_loop_end_fd(service->loop), POLLIN, 0},
    };

    while (!sources[2].revents) {
        struct signalfd_siginfo received;
        if (poll(sources, G_N_ELEMENTS(sources), -1) < 0)
            continue;
        if (sources[0].revents)
            bn_inspector_answer(view->inspector);
        if (!sources[1].revents || read(service->signal_fd, &received, sizeof received) < 0)
            continue;
        if (received.ssi_signo != SIGUSR1)
            return true;
        bn_stats_write(service->loop, bn_nodes_count(view->nodes));
    }
    return false;
}

static bool is_attached(const BnView *view)
{
    return view->device != 0 && bn_host_device(view->setup.mount_point) == view->device;
}

/* What programs have stored in shared mappings is still in the kernel. */
static void write_back(const BnView *view)
{
    bn_autofd int fd = bn_host_open(view->setup.mount_point, O_RDONLY | O_DIRECTORY, 0);

    if (fd >= 0)
        syncfs(fd);
}

static void finish(Service *service)
{
    BnView *view = service->view;

    /* The watcher may be waiting for a request to be served, so the workers outlast it. */
    if (service->has_watcher) {
        bn_watcher_stop(view->watcher);
        pthread_join(service->watcher, NULL);
    }
    if (service->has_retrier) {
        bn_locks_stop(view->locks);
        pthread_join(service->retrier, NULL);
    }
    if (service->loop) {
        bn_loop_stop(service->loop);
        bn_stats_write(service->loop, bn_nodes_count(view->nodes));
    }
    bn_loop_free(service->loop);
    bn_close(&service->signal_fd);
    g_clear_pointer(&view->files, bn_files_free);
    g_clear_pointer(&view->watcher, bn_watcher_free);
    g_clear_pointer(&view->nodes, bn_nodes_free);
    g_clear_pointer(&view->listings, bn_listings_free);
    g_clear_pointer(&view->inspector, bn_inspector_free);
}

bool bn_view_serve(BnView *view, GError **error)
{
    Service service = {.view = view, .signal_fd = -1};
    int result = start(&service);
    bool signalled = result == 0 && attend(&service);
    bool detached = true;

    if (view->inspector)
        bn_inspector_close(view->inspector);
    if ((signalled || result < 0) && is_attached(view)) {
        if (signalled)
            write_back(view);
        detached = bn_mounts_detach(view->setup.mount_point, true, signalled ? error : NULL);
    }
    finish(&service);
    if (result < 0)
        return bn_fail_errno(error, result, "cannot serve %s", view->setup.mount_point);
    return detached;
}

#include "fs/view/session/session.h"

#include <stdlib.h>

#include "fs/base/error.h"
#include "fs/base/fd.h"
#include "fs/gate/wall.h"
#include "fs/host/host.h"
#include "fs/view/handlers.h"
#include "fs/view/locks.h"
#include "fs/view/session/stats.h"
#include "fs/view/tether.h"

/* libfuse splices a reply only if it fits a pipe, header and all, and a user's pipe holds 1 MiB. */
#define LONGEST_READ 524288

typedef struct BnService {
    BnLoop *loop;
    int result; /* of starting the threads */
    pthread_t watcher;
    pthread_t teller;
    pthread_t retrier;
    bool has_watcher;
    bool has_teller;
    bool has_retrier;
} BnService;

static void on_init(void *data, struct fuse_conn_info *connection)
{
    BnView *view = data;
    unsigned wanted = FUSE_CAP_ASYNC_READ | FUSE_CAP_ASYNC_DIO | FUSE_CAP_AUTO_INVAL_DATA |
                      FUSE_CAP_READDIRPLUS | FUSE_CAP_POSIX_ACL | FUSE_CAP_SPLICE_WRITE;

    /*
     * Left out on purpose: the writeback cache, since a write that has returned must survive the
     * daemon; cached links, since each caller gets its own answer; and atomic O_TRUNC, which the
     * daemon would never hear of with cached opens.
     */
    if (view->locks)
        wanted |= FUSE_CAP_POSIX_LOCKS | FUSE_CAP_FLOCK_LOCKS;
    connection->want = wanted & connection->capable;
    connection->max_read = LONGEST_READ;
    /* Where some callers may keep the setuid bits, only the kernel knows which. */
    bn_libfuse_ask_more(connection, !view->setup.settings->allow_special);
}

static struct fuse_session *session_new(BnView *view)
{
    const BnViewSetup *setup = &view->setup;
    struct fuse_lowlevel_ops ops = {.init = on_init};

    bn_serve_lookups(&ops);
    bn_serve_names(&ops);
    bn_serve_attributes(&ops);
    bn_serve_xattrs(&ops);
    bn_serve_opens(&ops);
    bn_serve_content(&ops);
    bn_serve_listings(&ops);
    if (view->locks)
        bn_serve_locks(&ops);

    g_autofree char *source = g_strconcat("fsname=", setup->workspace, NULL);
    char *options = NULL;
    fuse_opt_add_opt(&options, "subtype=beneath,default_permissions,nosuid,nodev");
    fuse_opt_add_opt(&options, "max_read=" G_STRINGIFY(LONGEST_READ));
    fuse_opt_add_opt_escaped(&options, source);
    /* A sandbox's package caches are part of its mount, and stay writable. */
    if (setup->settings->read_only && !setup->sandboxed)
        fuse_opt_add_opt(&options, "ro");
    if (setup->settings->allow_other && !setup->sandboxed)
        fuse_opt_add_opt(&options, "allow_other");

    char *words[] = {"beneath", "-o", options};
    struct fuse_args args = FUSE_ARGS_INIT(G_N_ELEMENTS(words), words);
    struct fuse_session *session = options ? fuse_session_new(&args, &ops, sizeof ops, view) : NULL;
    fuse_opt_free_args(&args);
    free(options);
    return session;
}

static const BnFixed *place_at(const GPtrArray *places, const char *path)
{
    for (guint i = 0; i < places->len; i++) {
        const BnFixed *place = places->pdata[i];
        if (g_str_equal(place->path, path))
            return place;
    }
    g_return_val_if_reached(NULL);
}

/* With cached opens that takes a look at every caller that locks; see fs/view/tether.h. */
static bool can_tell_closes(const BnViewSetup *setup)
{
    const char *remedy;

    if (setup->settings->opens == BN_OPENS_CHECKED)
        return true;
    return bn_tether_is_possible() &&
           (setup->sandboxed || geteuid() == 0 ||
            (!setup->settings->allow_other && bn_caller_readable(&remedy)));
}

BnView *bn_view_new(const BnViewSetup *setup, GError **error)
{
    const GPtrArray *places = bn_tree_seal(setup->tree, error);
    if (!places)
        return NULL;

    BnView *view = g_new0(BnView, 1);
    BnStat root;
    view->setup = *setup;
    view->places = places;
    view->service = g_new0(BnService, 1);
    view->workspace_gate = place_at(places, setup->view_at)->gate;
    view->workspace_device = bn_gate_stat(view->workspace_gate, "", &root) == 0 ? root.id.dev : 0;
    bn_names_lock_init(&view->names);
    /* The host has no part in a draft, so there the kernel can keep the locks itself. */
    if (setup->private || bn_gate_copies(view->workspace_gate))
        return view;
    if (can_tell_closes(setup))
        view->locks = bn_locks_new(view);
    else
        bn_say("file locks in this view will not exclude the host's, since its callers cannot be "
               "inspected; --opens checked shares them.");
    return view;
}

bool bn_view_mount(BnView *view)
{
    view->session = session_new(view);
    if (!view->session || fuse_session_mount(view->session, view->setup.mount_point) != 0)
        return false;
    view->mount =
        (BnOwnMount){view->setup.mount_point, bn_host_device(view->setup.mount_point), -1};
    return true;
}

const BnViewSetup *bn_view_setup(const BnView *view)
{
    return &view->setup;
}

bool bn_view_is_attached(const BnView *view)
{
    return view->mount.device != 0 && bn_host_device(view->setup.mount_point) == view->mount.device;
}

static void dispose_node(void *data, BnNode *node)
{
    BnView *view = data;

    bn_files_drop(view->files, node);
    if (S_ISDIR(node->type))
        bn_watches_remove(view->watches, node);
}

/* A thread of its own, since the wall passes to the threads that it starts and to no others. */
static void *start_behind_wall(void *data)
{
    BnView *view = data;
    BnService *service = view->service;
    g_autoptr(GPtrArray) gates = g_ptr_array_new();

    for (guint i = 0; i < view->places->len; i++) {
        const BnFixed *place = view->places->pdata[i];
        if (place->gate)
            g_ptr_array_add(gates, place->gate);
    }
    int result = bn_wall_raise(gates, view->setup.audit);
    if (result == 0) {
        result = -pthread_create(&service->watcher, NULL, bn_watcher_run, view->watcher);
        service->has_watcher = result == 0;
    }
    if (result == 0) {
        result = -pthread_create(&service->teller, NULL, bn_teller_run, view->teller);
        service->has_teller = result == 0;
    }
    if (result == 0 && view->locks) {
        result = -pthread_create(&service->retrier, NULL, bn_locks_run, view->locks);
        service->has_retrier = result == 0;
    }
    service->result = result < 0 ? result : bn_loop_start(service->loop);
    return NULL;
}

int bn_view_start(BnView *view)
{
    BnService *service = view->service;
    pthread_t starter;
    BnStat stat;
    int result = bn_libfuse_prepare(view->session);

    if (result < 0)
        return result;
    view->nodes = bn_nodes_new(view->places, dispose_node, view);
    view->files = bn_files_new(view->nodes);
    view->listings = bn_listings_new();
    view->watches = bn_watches_new();
    view->inspector = bn_inspector_new(view->setup.mount_point, view->mount.device);
    view->events = bn_events_new(view->watches);
    view->teller = bn_teller_new(view->session, view->nodes);
    bn_aside_close_on_crash(fuse_session_fd(view->session));
    /*
     * Left to the end of the process, as the last close of a mount is slow. Where the mount stays
     * at its point, a descriptor would keep it from being unmounted.
     */
    if (view->setup.sandboxed)
        view->mount.root = MAX(bn_host_open(view->mount.point, O_PATH, 0), -1);
    if (view->inspector)
        view->replay = bn_replay_new(&(BnReplaySetup){view->teller, view->workspace_gate,
                                                      view->setup.view_at, &view->mount});
    if (view->replay)
        view->ahead =
            bn_ahead_new(&view->mount, view->nodes, view->workspace_gate, view->setup.view_at);
    if (view->ahead)
        view->watcher =
            bn_watcher_new((BnCaches){view->session, &view->names, view->nodes, view->files,
                                      view->watches, view->events, view->teller, view->replay});
    if (view->watcher)
        service->loop = bn_loop_new(view->session, view->setup.settings->poll_microseconds);
    if (!service->loop)
        return bn_errno();

    /* A graft is never looked up, and yet may be watched. */
    BnNode *root = bn_nodes_get(view->nodes, place_at(view->places, view->setup.view_at)->number);
    bn_watches_add(view->watches, root, "");
    if (bn_gate_stat(root->gate, "", &stat) == 0)
        bn_ahead_meet(view->ahead, root, &stat.st);
    bn_nodes_release(view->nodes, root);
    result = -pthread_create(&starter, NULL, start_behind_wall, view);
    if (result < 0)
        return result;
    pthread_join(starter, NULL);
    return service->result;
}

bool bn_view_attend(BnView *view, GPollFD *sources, size_t count, int timeout)
{
    g_autofree GPollFD *all = g_new(GPollFD, count + 2);
    GPollFD *questions = all + count;
    GPollFD *end = questions + 1;
    gint64 until = g_get_monotonic_time() / 1000 + timeout;

    memcpy(all, sources, count * sizeof *all);
    *questions = (GPollFD){bn_inspector_fd(view->inspector), G_IO_IN, 0};
    *end = (GPollFD){bn_loop_end_fd(view->service->loop), G_IO_IN, 0};
    for (;;) {
        int left = timeout < 0 ? -1 : (int)MAX(until - g_get_monotonic_time() / 1000, 0);
        int ready = g_poll(all, (guint)count + 2, left);
        if (ready > 0 && questions->revents)
            bn_inspector_answer(view->inspector);
        if (ready == 0 || ready > (questions->revents != 0)) {
            memcpy(sources, all, count * sizeof *all);
            return !end->revents;
        }
    }
}

void bn_view_leave(BnView *view)
{
    if (view->inspector)
        bn_inspector_close(view->inspector);
    if (view->replay)
        bn_replay_stop(view->replay);
    if (view->ahead)
        bn_ahead_stop(view->ahead);
}

void bn_view_write_stats(BnView *view)
{
    bn_stats_write(view->service->loop, bn_nodes_count(view->nodes));
}

void bn_view_stop(BnView *view)
{
    BnService *service = view->service;

    /* These may be waiting for a request to be served, so the workers outlast them. */
    if (service->has_watcher) {
        bn_watcher_stop(view->watcher);
        pthread_join(service->watcher, NULL);
    }
    if (service->has_teller) {
        bn_teller_stop(view->teller);
        pthread_join(service->teller, NULL);
    }
    if (service->has_retrier) {
        bn_locks_stop(view->locks);
        pthread_join(service->retrier, NULL);
    }
    if (service->loop) {
        bn_loop_stop(service->loop);
        bn_view_write_stats(view);
    }
    bn_loop_free(service->loop);
    g_clear_pointer(&view->files, bn_files_free);
    g_clear_pointer(&view->watcher, bn_watcher_free);
    g_clear_pointer(&view->ahead, bn_ahead_free);
    g_clear_pointer(&view->replay, bn_replay_free);
    g_clear_pointer(&view->teller, bn_teller_free);
    g_clear_pointer(&view->events, bn_events_free);
    g_clear_pointer(&view->watches, bn_watches_free);
    g_clear_pointer(&view->nodes, bn_nodes_free);
    g_clear_pointer(&view->listings, bn_listings_free);
    g_clear_pointer(&view->inspector, bn_inspector_free);
}

void bn_view_free(BnView *view)
{
    if (!view)
        return;
    g_clear_pointer(&view->session, bn_libfuse_abandon);
    bn_locks_free(view->locks);
    pthread_rwlock_destroy(&view->names.lock);
    g_free(view->service);
    g_free(view);
}

/* Making the FUSE session, and mounting it. */
#include <fcntl.h>
#include <stdlib.h>

#include "fs/base/error.h"
#include "fs/host/host.h"
#include "fs/mounts/mounts.h"
#include "fs/view/handlers.h"
#include "fs/view/locks.h"
#include "fs/view/terms.h"

static struct fuse_session *session_new(BnView *view)
{
    const BnViewSetup *setup = &view->setup;
    struct fuse_lowlevel_ops ops = {.init = bn_terms_propose};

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
    fuse_opt_add_opt(&options, "max_read=" G_STRINGIFY(BN_LONGEST_READ));
    fuse_opt_add_opt_escaped(&options, source);
    /* A sandbox's home is part of its mount, and stays writable. */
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

static BnGate *gate_at(const GPtrArray *places, const char *path)
{
    for (guint i = 0; i < places->len; i++) {
        const BnFixed *place = places->pdata[i];
        if (g_str_equal(place->path, path))
            return place->gate;
    }
    g_return_val_if_reached(NULL);
}

BnView *bn_view_mount(const BnViewSetup *setup, GError **error)
{
    const GPtrArray *places = bn_tree_seal(setup->tree, error);
    if (!places)
        return NULL;

    g_autoptr(BnView) view = g_new0(BnView, 1);
    view->setup = *setup;
    view->places = places;
    view->workspace_gate = gate_at(places, setup->view_at);
    BnStore *store = bn_gate_store(view->workspace_gate);
    BnStat root;
    view->workspace_device = store->ops->stat(store, "", &root) == 0 ? root.id.dev : 0;
    view->gives_away = geteuid() == 0;
    view->gid = getegid();
    pthread_rwlock_init(&view->names, NULL);
    /* The host has no part in a draft, so there the kernel can keep the locks itself. */
    if (setup->settings->opens == BN_OPENS_CHECKED && !bn_store_is_draft(store))
        view->locks = bn_locks_new();

    view->session = session_new(view);
    if (view->session && fuse_session_mount(view->session, setup->mount_point) == 0) {
        view->device = bn_host_device(setup->mount_point);
        return g_steal_pointer(&view);
    }
    if (!bn_mounts_possible(error))
        return NULL;
    if (setup->settings->allow_other && geteuid() != 0)
        bn_fail(error,
                "cannot mount at %s. --allow-other needs the line user_allow_other in "
                "/etc/fuse.conf, or root.",
                setup->mount_point);
    else
        bn_fail(error,
                "cannot mount at %s. You must be able to write that directory; "
                "`beneath doctor` tries the rest.",
                setup->mount_point);
    return NULL;
}

/*
 * libfuse lets go of a mount point only by unmounting whatever stands there, unless its descriptor
 * shows that the connection has ended. A pipe with no reader shows the same.
 */
static void disconnect(struct fuse_session *session)
{
    int ends[2];

    if (fuse_session_fd(session) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return;
    close(ends[0]);
    if (dup3(ends[1], fuse_session_fd(session), O_CLOEXEC) >= 0)
        fuse_session_unmount(session);
    close(ends[1]);
}

void bn_view_free(BnView *view)
{
    if (!view)
        return;
    if (view->session) {
        disconnect(view->session);
        fuse_session_destroy(view->session);
    }
    bn_locks_free(view->locks);
    pthread_rwlock_destroy(&view->names);
    g_free(view);
}

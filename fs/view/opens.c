/*
 * Opening and closing. A handle is only a number: what is open belongs to the node. With cached
 * opens the kernel stops asking after one ENOSYS, and the gate first meets a file at READ or WRITE.
 */
#include <fcntl.h>

#include "fs/view/cache/watcher.h"
#include "fs/view/entry.h"
#include "fs/view/handlers.h"
#include "fs/view/locks.h"

static bool sees_opens(const BnView *view)
{
    return view->setup.settings->opens == BN_OPENS_CHECKED;
}

static void hand_out(BnView *view, BnNode *node, struct fuse_file_info *fi)
{
    BnNode *dir = bn_nodes_parent(view->nodes, node, NULL);

    fi->keep_cache = !sees_opens(view) || (dir && bn_node_is_watched(dir));
    bn_nodes_release(view->nodes, dir);

    /*
     * FLUSH is how a close drops a process's locks, and costs a request at every close. Readers
     * and those who fill a new file seldom lock; what they do lock is dropped at RELEASE.
     */
    int access = fi->flags & O_ACCMODE;
    bool may_lock = access == O_RDWR || (access == O_WRONLY && !(fi->flags & O_EXCL));
    fi->noflush = !view->locks || !(may_lock || bn_locks_any(view->locks, node->number));
    fi->direct_io = bn_writes_direct(view, fi->flags);
    fi->fh = ++view->last_handle;
    if (sees_opens(view))
        bn_files_count_open(view->files, node);
}

static void take_back(BnView *view, fuse_ino_t ino)
{
    BnNode *node = sees_opens(view) ? bn_nodes_get(view->nodes, ino) : NULL;

    if (node)
        bn_files_count_close(view->files, node);
    bn_nodes_release(view->nodes, node);
}

/* Opening by a name checks that name, so the first reader needs no other look at it. */
static int open_first_reader(BnRequest *request, BnNode *node, struct fuse_file_info *fi)
{
    BnFiles *files = request->view->files;
    g_auto(GStrv) paths = bn_nodes_paths(request->view->nodes, node);
    int result = paths[0] && !paths[1] ? bn_files_keep(files, node, paths[0]) : -ESTALE;
    g_autoptr(BnFile) file = NULL;

    if (result == 0)
        result = bn_request_read(request, node->number, BN_ACCESS_INSPECT, &file);
    if (result == 0)
        hand_out(request->view, node, fi);
    return result;
}

static int open_node(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    g_auto(BnRequest) request = bn_request_begin(req, "open");
    g_auto(BnTarget) target = {0};
    g_autoptr(BnFile) file = NULL;
    bool writes = (fi->flags & O_ACCMODE) != O_RDONLY;

    if (!writes && bn_view_made_up(request.view, ino))
        return 0;
    BnNode *node = bn_request_hold(&request, bn_nodes_get(request.view->nodes, ino));
    g_autoptr(BnFile) kept = node ? bn_files_peek(request.view->files, node) : NULL;
    int result = node && !kept && !writes ? open_first_reader(&request, node, fi) : -ESTALE;
    if (result != -ESTALE)
        return result;

    result = writes ? bn_request_change(&request, ino, NULL, &target)
                    : bn_request_target(&request, ino, &target);
    if (result == 0 && target.misnamed)
        result = -ESTALE;
    if (result == 0 && (fi->flags & O_ACCMODE) != O_WRONLY)
        result = bn_gate_read(target.node->gate, &request.ask, &target.subject);
    if (result < 0)
        return result;

    /* Held from now on, so that the host may replace it. A draft copies at the first write. */
    if (writes && !bn_store_is_draft(target.store))
        result = bn_target_open(&request, &target, BN_ACCESS_WRITE, &file);
    else if (target.paths[0])
        result = bn_files_keep(request.view->files, target.node, target.paths[0]);
    if (result == 0)
        hand_out(request.view, target.node, fi);
    return result;
}

static void on_open(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    BnView *view = fuse_req_userdata(req);
    int result = sees_opens(view) ? open_node(req, ino, fi) : -ENOSYS;

    if (result < 0)
        fuse_reply_err(req, -result);
    else if (fuse_reply_open(req, fi) != 0)
        take_back(view, ino);
}

static int create(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode,
                  struct fuse_file_info *fi, struct fuse_entry_param *entry)
{
    g_auto(BnRequest) request = bn_request_begin(req, "create");
    BnMake what = {.mode = S_IFREG | (mode & ALLPERMS)};
    BnNode *node = NULL;
    int result = bn_names_make(&request, dir, name, what, entry, &node);

    if (result == 0)
        hand_out(request.view, node, fi);
    /* The host got there first. The kernel looks again, and opens what it finds as it should. */
    return result == -EEXIST && !(fi->flags & O_EXCL) ? -ESTALE : result;
}

static void on_create(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode,
                      struct fuse_file_info *fi)
{
    BnView *view = fuse_req_userdata(req);
    struct fuse_entry_param entry = {0};
    int result = BN_WITH_ROOM(req, create(req, dir, name, mode, fi, &entry));

    if (result < 0) {
        fuse_reply_err(req, -result);
    } else if (fuse_reply_create(req, &entry, fi) != 0) {
        take_back(view, entry.ino);
        bn_nodes_forget(view->nodes, entry.ino, 1);
    }
}

static void on_flush(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    BnView *view = fuse_req_userdata(req);

    if (view->locks)
        bn_locks_drop_owner(view->locks, ino, fi->lock_owner);
    fuse_reply_err(req, view->locks ? 0 : ENOSYS);
}

static void on_release(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    BnView *view = fuse_req_userdata(req);

    if (view->locks)
        bn_locks_drop_handle(view->locks, ino, fi->fh);
    take_back(view, ino);
    fuse_reply_err(req, 0);
}

static void on_opendir(fuse_req_t req, fuse_ino_t ino G_GNUC_UNUSED,
                       struct fuse_file_info *fi G_GNUC_UNUSED)
{
    fuse_reply_err(req, ENOSYS);
}

void bn_serve_opens(struct fuse_lowlevel_ops *ops)
{
    ops->open = on_open;
    ops->create = on_create;
    ops->flush = on_flush;
    ops->release = on_release;
    ops->opendir = on_opendir;
}

/*
 * Opening and closing. A handle is only a number: what is open belongs to the node. With cached
 * opens the kernel stops asking after one ENOSYS, and the gate first meets a file at READ or WRITE.
 */
#include <fcntl.h>

#include "fs/view/entry.h"
#include "fs/view/handlers.h"
#include "fs/view/locks.h"
#include "fs/view/turns.h"

static bool sees_opens(const BnView *view)
{
    return view->setup.settings->opens == BN_OPENS_CHECKED;
}

/*
 * Not even a write-only open gets direct_io, though that would spare a GETXATTR: a reader that has
 * the file's last page would see zeros where such a write has just extended it.
 */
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
    fi->noflush =
        !view->locks || (sees_opens(view) && !may_lock && !bn_locks_any(view->locks, node->number));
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

static int open_node(BnRequest *request, fuse_ino_t ino, struct fuse_file_info *fi)
{
    g_auto(BnOperand) file = {0};
    BnOp op = {BN_OP_OPEN, .flags = (unsigned)fi->flags};
    bool writes = (fi->flags & O_ACCMODE) != O_RDONLY;

    if (request->replays)
        fi->keep_cache = fi->noflush = true;
    if (request->replays || (!writes && bn_view_made_up(request->view, ino)))
        return 0;
    bool last_try = bn_turn_is_last_try(request, ino);
    int result = writes ? bn_request_to_change(request, ino, NULL, &file)
                        : bn_request_to_read(request, ino, &file);
    /* Opening by a name checks that name, so the first reader needs no other look at it. */
    if (result == 0 && !writes && !last_try &&
        (file.target.file || g_strv_length(file.target.paths) != 1))
        result = bn_operand_find(&file, false);
    if (result == 0)
        result = file.misnamed ? -ESTALE : bn_operand_do(request, &file, &op);
    if (result == 0)
        hand_out(request->view, file.node, fi);
    if (result == -ESTALE)
        bn_turn_start_over(request);
    return result;
}

static void on_open(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    BnView *view = fuse_req_userdata(req);
    BnRequest request = bn_request(req, "open");
    int result = sees_opens(view) ? BN_SERVE(&request, open_node(&request, ino, fi)) : -ENOSYS;

    if (result < 0)
        fuse_reply_err(req, -result);
    else if (fuse_reply_open(req, fi) != 0 && fi->fh != 0)
        take_back(view, ino);
}

static int create(BnRequest *request, fuse_ino_t dir, const char *name, mode_t mode,
                  struct fuse_file_info *fi, struct fuse_entry_param *entry)
{
    BnMake what = {.mode = S_IFREG | (mode & ALLPERMS),
                   .nameless = (fi->flags & O_TMPFILE) == O_TMPFILE};
    BnNode *node = NULL;
    int result = bn_names_make(request, dir, name, what, entry, &node);

    if (result == 0)
        hand_out(request->view, node, fi);
    /* The host got there first. The kernel looks again, and opens what it finds as it should. */
    return result == -EEXIST && !(fi->flags & O_EXCL) ? -ESTALE : result;
}

static void on_create(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode,
                      struct fuse_file_info *fi)
{
    BnView *view = fuse_req_userdata(req);
    struct fuse_entry_param entry = {0};
    BnRequest request = bn_request(req, "create");
    char stand_in[sizeof ".nameless-ffffffff"];

    /* The rules judge a nameless file as they would any new name in its directory. */
    if ((fi->flags & O_TMPFILE) == O_TMPFILE) {
        g_snprintf(stand_in, sizeof stand_in, ".nameless-%08x", g_random_int());
        name = stand_in;
    }
    int result = BN_SERVE(&request, create(&request, dir, name, mode, fi, &entry));

    if (result == -ESTALE)
        bn_turn_start_over(&request);
    if (result == 0)
        bn_turn_by_name(req, dir, name);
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

    /* With cached opens it would be the one request of every close. */
    bool wanted = view->locks && sees_opens(view);

    if (wanted)
        bn_locks_drop_owner(view->locks, ino, fi->lock_owner);
    fuse_reply_err(req, wanted ? 0 : ENOSYS);
}

static void on_release(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    BnView *view = fuse_req_userdata(req);

    if (view->locks && fi->fh != 0)
        bn_locks_drop_handle(view->locks, ino, fi->fh);
    if (fi->fh != 0)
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

/* The requests that add, move and remove names. */
#include <stdio.h>

#include "fs/view/entry.h"
#include "fs/view/handlers.h"
#include "fs/view/turns.h"

static void announce(BnEvents *events, const BnDentry *from, const BnDentry *to, const BnOp *op,
                     bool failed)
{
    void (*note)(BnEvents *, const BnNode *, const char *, uint32_t) =
        failed ? bn_events_retract : bn_events_expect;

    if (from)
        note(events, from->dir, from->name, to ? IN_MOVED_FROM : IN_DELETE);
    if (to && !op->make.nameless)
        note(events, to->dir, to->name, from ? IN_MOVED_TO : IN_CREATE);
    if (from && to && op->flags & RENAME_EXCHANGE) {
        note(events, to->dir, to->name, IN_MOVED_FROM);
        note(events, from->dir, from->name, IN_MOVED_TO);
    }
}

/* Does an operation that takes the name `from`, makes the name `to`, or both. */
static int change_names(BnRequest *request, const BnDentry *from, const BnDentry *to, BnOp *op)
{
    announce(request->view->events, from, to, op, false);
    int result = bn_gate_do((to ? to : from)->gate, &request->ask, op);
    if (result < 0)
        announce(request->view->events, from, to, op, true);
    return bn_path_error(result);
}

/* Does an operation that adds the dentry's name, and enters that. The request holds *node. */
static int add_name(BnRequest *request, const BnDentry *dentry, BnOp *op,
                    struct fuse_entry_param *entry, BnNode **node)
{
    dentry->dir->making = bn_name_digest(dentry->name);
    int result = change_names(request, NULL, dentry, op);
    if (result == 0) {
        *node = bn_tell_found(request->view, dentry, dentry->name, dentry->path, &op->stat, entry);
        result = bn_request_hold(request, *node) ? 0 : -ELOOP;
    }
    if (result == 0) {
        (*node)->settled = true;
        bn_ahead_forgo(*node);
        bn_events_alter(request->view->events, *node, true);
    }
    dentry->dir->making = 0;
    return result;
}

int bn_names_make(BnRequest *request, fuse_ino_t dir, const char *name, BnMake what,
                  struct fuse_entry_param *entry, BnNode **node)
{
    g_auto(BnDentry) dentry = {0};
    int result = bn_request_dentry_to_change(request, dir, name, &dentry);
    BnOp op = {BN_OP_MAKE, dentry.path, .make = what};

    if (result == 0 && what.nameless && !bn_files_can_keep_removed(request->view->files))
        result = -EMFILE;
    if (result == 0)
        result = add_name(request, &dentry, &op, entry, node);
    if (result == 0 && what.nameless) {
        (*node)->unlinked = true;
        bn_nodes_unbind(request->view->nodes, dentry.dir, name, NULL);
    }
    if (result == 0 && op.made) {
        bn_files_offer(request->view->files, *node, NULL, dentry.path, op.made, true, true);
        bn_watcher_want_sweep(request->view->watcher);
    }
    if (result == 0 && what.nameless)
        bn_files_note_removed(request->view->files, *node);
    bn_held_unref(op.made);
    return result;
}

static void reply_made(fuse_req_t req, fuse_ino_t dir, const char *name, int result,
                       const struct fuse_entry_param *entry)
{
    if (result == 0)
        bn_turn_by_name(req, dir, name);
    bn_tell_reply(req, result, entry);
}

static void serve_make(fuse_req_t req, const char *operation, fuse_ino_t dir, const char *name,
                       BnMake what)
{
    BnRequest request = bn_request(req, operation);
    struct fuse_entry_param entry = {0};
    BnNode *node;

    if (request.replays)
        bn_tell_reply(req, bn_replay_answer(request.view->replay, &entry), &entry);
    else
        reply_made(req, dir, name,
                   BN_SERVE(&request, bn_names_make(&request, dir, name, what, &entry, &node)),
                   &entry);
}

static void on_mknod(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode, dev_t device)
{
    serve_make(req, "mknod", dir, name, (BnMake){.mode = mode, .device = device});
}

static void on_mkdir(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode)
{
    serve_make(req, "mkdir", dir, name, (BnMake){.mode = S_IFDIR | (mode & ALLPERMS)});
}

static void on_symlink(fuse_req_t req, const char *target, fuse_ino_t dir, const char *name)
{
    serve_make(req, "symlink", dir, name,
               (BnMake){.mode = S_IFLNK | ACCESSPERMS, .target = target});
}

/* A draft copies up what it links or renames, and the original is then no longer the file. */
static void drop_original(BnView *view, const BnDentry *dentry)
{
    BnNode *node = bn_nodes_child(view->nodes, dentry->dir, dentry->name);
    g_autoptr(BnHeld) file = node ? bn_files_get(view->files, node, false, NULL) : NULL;

    if (file && bn_held_is_original(file))
        bn_files_drop(view->files, node);
    bn_nodes_release(view->nodes, node);
}

static int link_name(BnRequest *request, fuse_ino_t ino, fuse_ino_t dir, const char *name,
                     struct fuse_entry_param *entry)
{
    g_auto(BnDentry) dentry = {0};
    g_auto(BnOperand) old = {0};
    BnNode *node;
    int result = bn_request_dentry_to_change(request, dir, name, &dentry);

    if (result == 0)
        result = bn_view_made_up(request->view, ino) ? -EXDEV : bn_request_find(request, ino, &old);
    if (result == 0 && old.node->gate != dentry.gate)
        return -EXDEV;
    if (result == 0)
        result =
            add_name(request, &dentry,
                     &(BnOp){BN_OP_LINK, .target = &old.target, .to = dentry.path}, entry, &node);
    if (result == 0)
        drop_original(request->view, &dentry);
    return result;
}

static void on_link(fuse_req_t req, fuse_ino_t ino, fuse_ino_t dir, const char *name)
{
    BnRequest request = bn_request(req, "link");
    struct fuse_entry_param entry = {0};

    request.ask.alone = true;
    reply_made(req, dir, name, BN_SERVE(&request, link_name(&request, ino, dir, name, &entry)),
               &entry);
}

/*
 * Does an operation that takes a name from its file: `to`, if a rename replaces that. Someone may
 * still use that file, and only FORGET will tell. With no descriptor to spare the name stays, or
 * that user's data would be gone.
 */
static int take_name(BnRequest *request, const BnDentry *from, const BnDentry *to, BnOp *op)
{
    const BnDentry *dentry = to ? to : from;
    BnView *view = request->view;
    BnNode *node = bn_request_hold(request, bn_nodes_child(view->nodes, dentry->dir, dentry->name));
    g_auto(BnOperand) file = {0};

    if (!node || op->flags & RENAME_EXCHANGE)
        return change_names(request, from, to, op);
    int result = bn_request_operand(request, node->number, true, &file);
    if (result == 0 && !bn_files_can_keep_removed(view->files))
        result = -EMFILE;
    if (result == 0)
        result = bn_operand_do(request, &file, &(BnOp){.kind = BN_OP_HOLD});
    if (result == BN_AGAIN || result == -EMFILE || result == -ENFILE || result == -ENOMEM)
        return result;

    bool was_unlinked = atomic_exchange(&node->unlinked, true);
    result = change_names(request, from, to, op);
    if (result == 0)
        bn_files_note_removed(view->files, node);
    else
        node->unlinked = was_unlinked;
    return result;
}

static int remove_name(BnRequest *request, fuse_ino_t dir, const char *name, mode_t type)
{
    if (request->replays)
        return bn_replay_answer(request->view->replay, NULL);

    g_auto(BnDentry) dentry = {0};
    int result = bn_request_dentry_to_change(request, dir, name, &dentry);

    if (result == 0)
        result = take_name(request, &dentry, NULL,
                           &(BnOp){BN_OP_REMOVE, dentry.path, .make.mode = type});
    if (result < 0)
        return result;
    bn_nodes_unbind(request->view->nodes, dentry.dir, name, NULL);
    return 0;
}

static void on_unlink(fuse_req_t req, fuse_ino_t dir, const char *name)
{
    BnRequest request = bn_request(req, "unlink");

    fuse_reply_err(req, -BN_SERVE(&request, remove_name(&request, dir, name, S_IFREG)));
}

static void on_rmdir(fuse_req_t req, fuse_ino_t dir, const char *name)
{
    BnRequest request = bn_request(req, "rmdir");

    fuse_reply_err(req, -BN_SERVE(&request, remove_name(&request, dir, name, S_IFDIR)));
}

static int rename_name(BnRequest *request, fuse_ino_t from_dir, const char *from_name,
                       fuse_ino_t to_dir, const char *to_name, unsigned flags)
{
    g_auto(BnDentry) from = {0};
    g_auto(BnDentry) to = {0};
    int result = bn_request_dentry_to_change(request, from_dir, from_name, &from);

    if (result == 0)
        result = bn_request_dentry_to_change(request, to_dir, to_name, &to);
    if (result == 0 && from.gate != to.gate)
        return -EXDEV;
    if (result == 0)
        result = take_name(request, &from, &to,
                           &(BnOp){BN_OP_RENAME, from.path, .to = to.path, .flags = flags});
    if (result < 0)
        return result;

    bn_nodes_rename(request->view->nodes, from.dir, from_name, to.dir, to_name,
                    flags & RENAME_EXCHANGE);
    drop_original(request->view, &to);
    drop_original(request->view, &from);
    return 0;
}

static void on_rename(fuse_req_t req, fuse_ino_t from_dir, const char *from, fuse_ino_t to_dir,
                      const char *to, unsigned flags)
{
    BnRequest request = bn_request(req, "rename");

    request.ask.alone = true;
    int result = BN_SERVE(&request, rename_name(&request, from_dir, from, to_dir, to, flags));
    if (result == 0)
        bn_turn_by_name(req, to_dir, to);
    fuse_reply_err(req, -result);
}

void bn_serve_names(struct fuse_lowlevel_ops *ops)
{
    ops->mknod = on_mknod;
    ops->mkdir = on_mkdir;
    ops->symlink = on_symlink;
    ops->link = on_link;
    ops->unlink = on_unlink;
    ops->rmdir = on_rmdir;
    ops->rename = on_rename;
}

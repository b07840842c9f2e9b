/* The requests that add, move and remove names. */
#include <stdio.h>

#include "fs/view/cache/watcher.h"
#include "fs/view/entry.h"
#include "fs/view/handlers.h"

enum {
    QUICKLY_COPIED = 1 << 20,
};

/* The kernel has dropped its listing for this change, so the watcher need not for its echo. */
static void expect_echo(const BnDentry *dentry, bool made)
{
    if (!bn_store_is_draft(dentry->store))
        dentry->dir->last_own = bn_event_digest(dentry->name, made);
}

static int enter(BnRequest *request, const BnDentry *dentry, const BnStat *stat,
                 struct fuse_entry_param *entry, BnNode **node)
{
    expect_echo(dentry, true);
    *node = bn_tell_found(request->view, dentry, dentry->name, dentry->path, stat, entry);
    return bn_request_hold(request, *node) ? 0 : -ELOOP;
}

int bn_names_make(BnRequest *request, fuse_ino_t dir, const char *name, BnMake what,
                  struct fuse_entry_param *entry, BnNode **node)
{
    BnView *view = request->view;
    g_auto(BnDentry) dentry = {0};
    g_autoptr(BnFile) file = NULL;
    BnStat stat;

    what.uid = request->caller->uid;
    what.gid = request->caller->gid;
    what.give_away = view->gives_away && (what.uid != 0 || what.gid != view->gid);
    int result = bn_request_dentry_to_change(request, dir, name, &dentry);
    if (result == 0)
        result = bn_gate_make(dentry.gate, &request->ask, dentry.path, &what);
    if (result < 0)
        return result;

    dentry.dir->making = bn_name_digest(name);
    result = bn_path_error(dentry.store->ops->make(dentry.store, dentry.path, &what, &stat, &file));
    if (result == 0)
        result = enter(request, &dentry, &stat, entry, node);
    dentry.dir->making = 0;
    if (result == 0 && file) {
        bn_files_adopt(view->files, *node, dentry.path, file);
        bn_watcher_want_sweep(view->watcher);
    }
    return result;
}

static int make(fuse_req_t req, const char *operation, fuse_ino_t dir, const char *name,
                BnMake what, struct fuse_entry_param *entry)
{
    g_auto(BnRequest) request = bn_request_begin(req, operation);
    BnNode *node;

    return bn_names_make(&request, dir, name, what, entry, &node);
}

static void serve_make(fuse_req_t req, const char *operation, fuse_ino_t dir, const char *name,
                       BnMake what)
{
    struct fuse_entry_param entry = {0};

    bn_tell_reply(req, BN_WITH_ROOM(req, make(req, operation, dir, name, what, &entry)), &entry);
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
static void drop_original(BnView *view, BnStore *store, BnNode *node)
{
    g_autoptr(BnFile) file = bn_files_peek(view->files, node);

    if (file && bn_store_is_draft(store) && !(file->access & BN_ACCESS_ALTER))
        bn_files_drop(view->files, node);
}

static bool has_room(BnStore *store, off_t size)
{
    struct statvfs room;

    return store->ops->statfs(store, &room) < 0 ||
           (uint64_t)room.f_bavail * room.f_frsize > (uint64_t)size;
}

/*
 * Copies a large file up ahead of a rename or a link, which would hold all else up meanwhile.
 * Fails with -ENOSPC for a file of any size, as a rename that finds no room does without its copy.
 */
static int copy_up_ahead(BnRequest *request, const BnNode *node)
{
    g_auto(BnVerdict) verdict = {0};
    g_auto(BnTarget) target = {0};
    g_autoptr(BnFile) file = NULL;

    if (!node || !S_ISREG(node->type) || !bn_store_is_draft(bn_gate_store(node->gate)))
        return 0;
    request->ask.verdict = &verdict;
    int result = bn_request_change(request, node->number, NULL, &target);
    if (result == 0 && target.stat.st.st_size > QUICKLY_COPIED)
        result = bn_target_open(request, &target, BN_ACCESS_ALTER, &file);
    else if (result == 0 && !has_room(target.store, target.stat.st.st_size))
        result = -ENOSPC;
    request->ask.verdict = NULL;
    return result;
}

static void prepare_link(fuse_req_t req, fuse_ino_t ino)
{
    g_auto(BnRequest) request = bn_request_begin(req, "link");

    copy_up_ahead(&request, bn_request_hold(&request, bn_nodes_get(request.view->nodes, ino)));
}

static int prepare_rename(fuse_req_t req, fuse_ino_t dir, const char *name)
{
    g_auto(BnRequest) request = bn_request_begin(req, "rename");
    BnNodes *nodes = request.view->nodes;
    BnNode *parent = bn_request_hold(&request, bn_nodes_get(nodes, dir));
    BnNode *node = parent ? bn_nodes_child(nodes, parent, name) : NULL;

    return copy_up_ahead(&request, bn_request_hold(&request, node));
}

static int link_name(fuse_req_t req, fuse_ino_t ino, fuse_ino_t dir, const char *name,
                     struct fuse_entry_param *entry)
{
    g_auto(BnRequest) request = bn_request_begin_alone(req, "link");
    g_auto(BnDentry) dentry = {0};
    g_auto(BnTarget) old = {0};
    BnNode *node;
    BnStat stat;

    int result = bn_request_dentry_to_change(&request, dir, name, &dentry);
    if (result == 0)
        result =
            bn_view_made_up(request.view, ino) ? -EXDEV : bn_request_target(&request, ino, &old);
    if (result < 0)
        return result;
    if (old.node->gate != dentry.gate)
        return -EXDEV;
    if (!old.paths[0])
        return -ENOENT;
    result = bn_gate_link(dentry.gate, &request.ask, &old.subject, dentry.path);
    if (result < 0)
        return result;

    dentry.dir->making = bn_name_digest(name);
    result = bn_path_error(dentry.store->ops->link(dentry.store, old.paths[0], dentry.path));
    if (result == 0)
        result = dentry.store->ops->stat(dentry.store, dentry.path, &stat);
    if (result == 0)
        result = enter(&request, &dentry, &stat, entry, &node);
    dentry.dir->making = 0;
    if (result == 0)
        drop_original(request.view, dentry.store, node);
    return result;
}

static void on_link(fuse_req_t req, fuse_ino_t ino, fuse_ino_t dir, const char *name)
{
    struct fuse_entry_param entry = {0};

    prepare_link(req, ino);
    bn_tell_reply(req, BN_WITH_ROOM(req, link_name(req, ino, dir, name, &entry)), &entry);
}

/*
 * Someone may still use the file that is about to lose its name, and only FORGET will tell. With
 * no descriptor to spare the name stays, or that user's data would be gone.
 */
static int keep_alive(BnRequest *request, const BnDentry *dentry)
{
    BnView *view = request->view;
    BnNode *node = bn_request_hold(request, bn_nodes_child(view->nodes, dentry->dir, dentry->name));

    if (!node)
        return 0;
    int result = bn_files_keep_removed(view->files, node, dentry->path);
    return result == -EMFILE || result == -ENFILE || result == -ENOMEM ? result : 0;
}

static int remove_name(fuse_req_t req, fuse_ino_t dir, const char *name, bool is_dir)
{
    g_auto(BnRequest) request = bn_request_begin(req, is_dir ? "rmdir" : "unlink");
    g_auto(BnDentry) dentry = {0};
    int result = bn_request_dentry_to_change(&request, dir, name, &dentry);

    if (result == 0)
        result = bn_gate_remove(dentry.gate, &request.ask, dentry.path, is_dir);
    if (result == 0)
        result = keep_alive(&request, &dentry);
    if (result == 0)
        result = bn_path_error(dentry.store->ops->remove(dentry.store, dentry.path, is_dir));
    if (result < 0)
        return result;
    expect_echo(&dentry, false);
    bn_nodes_unbind(request.view->nodes, dentry.dir, name, NULL);
    return 0;
}

static void on_unlink(fuse_req_t req, fuse_ino_t dir, const char *name)
{
    fuse_reply_err(req, -remove_name(req, dir, name, false));
}

static void on_rmdir(fuse_req_t req, fuse_ino_t dir, const char *name)
{
    fuse_reply_err(req, -remove_name(req, dir, name, true));
}

static void drop_original_at(BnView *view, const BnDentry *dentry)
{
    BnNode *node = bn_nodes_child(view->nodes, dentry->dir, dentry->name);

    if (node)
        drop_original(view, dentry->store, node);
    bn_nodes_release(view->nodes, node);
}

static int rename_name(fuse_req_t req, fuse_ino_t from_dir, const char *from_name,
                       fuse_ino_t to_dir, const char *to_name, unsigned flags)
{
    g_auto(BnRequest) request = bn_request_begin_alone(req, "rename");
    g_auto(BnDentry) from = {0};
    g_auto(BnDentry) to = {0};
    bool exchange = flags & RENAME_EXCHANGE;

    int result = bn_request_dentry_to_change(&request, from_dir, from_name, &from);
    if (result == 0)
        result = bn_request_dentry_to_change(&request, to_dir, to_name, &to);
    if (result == 0)
        result = from.gate == to.gate ? 0 : -EXDEV;
    if (result == 0)
        result = bn_gate_rename(from.gate, &request.ask, from.path, to.path, flags);
    if (result == 0 && !exchange)
        result = keep_alive(&request, &to);
    if (result == 0)
        result = bn_path_error(from.store->ops->rename(from.store, from.path, to.path, flags));
    if (result < 0)
        return result;

    bn_nodes_rename(request.view->nodes, from.dir, from_name, to.dir, to_name, exchange);
    drop_original_at(request.view, &to);
    drop_original_at(request.view, &from);
    return 0;
}

static void on_rename(fuse_req_t req, fuse_ino_t from_dir, const char *from, fuse_ino_t to_dir,
                      const char *to, unsigned flags)
{
    (void)BN_WITH_ROOM(req, prepare_rename(req, from_dir, from));
    if (flags & RENAME_EXCHANGE)
        (void)BN_WITH_ROOM(req, prepare_rename(req, to_dir, to));
    fuse_reply_err(req, -BN_WITH_ROOM(req, rename_name(req, from_dir, from, to_dir, to, flags)));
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

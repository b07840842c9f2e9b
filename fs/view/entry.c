#include "fs/view/entry.h"

#include "fs/base/times.h"
#include "fs/view/cache/pages.h"

/* Where nothing reports the host's changes. */
#define UNWATCHED_SECONDS 0.9

static double name_timeout(const BnDentry *dentry)
{
    /* The watcher may have passed this name over while we read it, as one the kernel lacks. */
    if (dentry->dir->epoch != dentry->epoch)
        return 0;
    return bn_node_is_watched(dentry->dir) ? BN_FOREVER : UNWATCHED_SECONDS;
}

/* Changes with the ctime, and once more when no further edit can hide behind that. Never 0. */
static unsigned stamp_of(struct timespec ctime)
{
    int64_t age = g_get_real_time() * 1000 - (int64_t)bn_time_to_ns(ctime);
    unsigned digest = (unsigned)(ctime.tv_sec * 1000003 + ctime.tv_nsec);

    return digest << 2 | (ABS(age) < bn_time_tick(ctime) ? 1 : 2);
}

/* `dir` is the directory whose watch reports changes to the node. */
static double attr_timeout(BnView *view, BnNode *node, const BnNode *dir, const struct stat *st)
{
    if (dir == node ? bn_teller_bars(view->teller, node->number) : bn_pages_may_lack_a_write(node))
        return 0;
    if (dir && bn_node_is_watched(dir))
        return view->setup.settings->cache_seconds;
    if (dir && dir->watch == BN_WATCH_UNTRIED)
        return 0;

    /* The kernel drops its pages for a new mtime or size, but an edit can keep both. */
    unsigned stamp = stamp_of(st->st_ctim);
    unsigned last = atomic_exchange(&node->stamp, stamp);
    if (last != 0 && last != stamp)
        bn_watcher_refresh(view->watcher, node->number);
    return UNWATCHED_SECONDS;
}

double bn_tell_attr_timeout(BnView *view, BnNode *node, const struct stat *st)
{
    if (S_ISDIR(node->type))
        return attr_timeout(view, node, node, st);

    BnNode *dir = bn_nodes_parent(view->nodes, node, NULL);
    double timeout = attr_timeout(view, node, dir, st);
    bn_nodes_release(view->nodes, dir);
    return timeout;
}

ino_t bn_tell_inode(const BnView *view, const BnNode *node, ino_t ino)
{
    /*
     * The view is one device. The root of a mount or subvolume in the workspace may have the number
     * of a directory above it, and find and du would then take it for a loop.
     */
    bool foreign = S_ISDIR(node->type) && node->gate == view->workspace_gate && node->id.dev != 0 &&
                   node->id.dev != view->workspace_device;

    return foreign ? ino ^ (node->id.dev % 0x7fff + 1) << 48 : ino;
}

/* What was read of a directory before its watch was set cannot be cached, so read it again. */
static bool watch_found(BnView *view, BnNode *node, const char *path, struct stat *st)
{
    BnStat again;

    bn_watches_add(view->watches, node, path);
    if (node->watch <= BN_WATCH_NEEDLESS)
        return true;
    if (bn_gate_stat(node->gate, path, &again) < 0 || !bn_id_equal(&again.id, &node->id)) {
        bn_watches_remove(view->watches, node);
        return false;
    }
    *st = again.st;
    return true;
}

BnNode *bn_tell_found(BnView *view, const BnDentry *dentry, const char *name, const char *path,
                      const BnStat *stat, struct fuse_entry_param *out)
{
    BnNode *node = bn_nodes_bind(view->nodes, dentry->dir, name, stat);
    if (!node)
        return NULL;

    *out = (struct fuse_entry_param){.ino = node->number, .attr = stat->st};
    bool is_dir = S_ISDIR(node->type);
    bool current = !is_dir || bn_node_is_watched(node) || watch_found(view, node, path, &out->attr);
    out->attr.st_ino = bn_tell_inode(view, node, out->attr.st_ino);
    if (is_dir)
        bn_ahead_meet(view->ahead, node, &stat->st);
    if (!current)
        return node;
    out->entry_timeout = name_timeout(dentry);
    if (out->entry_timeout > 0)
        out->attr_timeout = attr_timeout(view, node, is_dir ? node : dentry->dir, &out->attr);
    return node;
}

void bn_tell_missing(BnView *view, const BnDentry *dentry, struct fuse_entry_param *out)
{
    bn_nodes_unbind(view->nodes, dentry->dir, dentry->name, NULL);
    *out = (struct fuse_entry_param){.entry_timeout = name_timeout(dentry)};
}

int bn_tell_fixed(BnView *view, const BnFixed *place, struct fuse_entry_param *out)
{
    *out = (struct fuse_entry_param){.ino = place->number, .entry_timeout = BN_FOREVER};
    if (place->kind != BN_FIXED_GRAFT) {
        bn_fixed_stat(view->setup.tree, place, &out->attr);
        out->attr_timeout = BN_FOREVER;
        return 0;
    }

    BnStat stat;
    int result = bn_gate_stat(place->gate, "", &stat);
    if (result == 0)
        out->attr = stat.st;
    return result;
}

void bn_tell_reply(fuse_req_t req, int result, const struct fuse_entry_param *entry)
{
    BnView *view = fuse_req_userdata(req);

    if (result < 0)
        fuse_reply_err(req, -result);
    else if (fuse_reply_entry(req, entry) != 0 && entry->ino != 0)
        bn_nodes_forget(view->nodes, entry->ino, 1);
}

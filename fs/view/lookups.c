/* The requests of a path walk: LOOKUP and READLINK, and FORGET, which undoes the first. */
#include "fs/base/path.h"
#include "fs/view/entry.h"
#include "fs/view/handlers.h"
#include "fs/view/turns.h"

enum {
    MOST_LOOKUPS = 3,
    /* As in ~/.config/tool/file. What lies deeper in a private home is its tools' own doing. */
    DEEPEST_MISS = 3,
};

/*
 * An open that we do not see may follow, and the host may replace the file before it is read, as
 * git does with its index. So where the host is at work, the file is held from the lookup on, as it
 * is for a call that has started over.
 */
static int hold_for_opens(BnRequest *request, const BnNode *dir, BnNode *node)
{
    g_auto(BnOperand) file = {0};
    bool checked = request->view->setup.settings->opens == BN_OPENS_CHECKED;

    if (!S_ISREG(node->type) ||
        !(checked ? bn_turn_retries_with(request, node->number) : dir->shared))
        return 0;
    node->awaited = true;
    if (bn_request_operand(request, node->number, false, &file) < 0 ||
        bn_operand_do(request, &file, &(BnOp){.kind = BN_OP_HOLD}) != -ESTALE ||
        request->attempts >= MOST_LOOKUPS)
        return 0;
    bn_nodes_forget(request->view->nodes, node->number, 1);
    return BN_AGAIN;
}

/* Where in the mount a private home lacks the name, if the host's may have it; else NULL. */
static char *miss_in_home(const BnView *view, const BnDentry *dentry)
{
    const GPtrArray *parts = bn_nodes_fixed(view->nodes, FUSE_ROOT_ID)->children;
    unsigned depth = 1;

    for (const char *slash = dentry->path; (slash = strchr(slash, '/')); slash++)
        depth++;
    for (guint i = 0; depth <= DEEPEST_MISS && i < parts->len; i++) {
        const BnFixed *part = parts->pdata[i];

        if (part->gate == dentry->gate)
            return bn_path_join(part->path, dentry->path);
    }
    return NULL;
}

static int look_in_store(BnRequest *request, fuse_ino_t parent, const char *name,
                         struct fuse_entry_param *entry, char **missed)
{
    g_auto(BnDentry) dentry = {0};
    int result = bn_request_dentry(request, parent, name, &dentry);
    if (result < 0)
        return result;

    /* Asked apart from its directory, so that a directory that has gone is no missing name. */
    g_autofree char *dir = bn_path_parent(dentry.path);
    BnChild child = {.name = name};
    result = bn_gate_stat_children(dentry.gate, dir, &child, 1);
    if (result < 0)
        return result == -ENOENT ? -ESTALE : bn_path_error(result);

    result = child.error;
    if (result == -ENOENT) {
        bn_tell_missing(request->view, &dentry, entry);
        /* Each sandbox's miss is to be heard. */
        if (request->view->setup.private && (*missed = miss_in_home(request->view, &dentry)))
            entry->entry_timeout = 0;
        return 0;
    }
    if (result < 0)
        return result;
    BnNode *node = bn_tell_found(request->view, &dentry, name, dentry.path, &child.stat, entry);
    if (!bn_request_hold(request, node))
        return -ELOOP;
    return hold_for_opens(request, dentry.dir, node);
}

/* *missed is set for a missing name that lies outside a sandbox's workspace. */
static int look_up(BnRequest *request, fuse_ino_t parent, const char *name,
                   struct fuse_entry_param *entry, char **missed)
{
    const BnFixed *place = bn_nodes_fixed(request->view->nodes, parent);

    if (request->replays &&
        bn_replay_look_up(request->view->replay, request->view->nodes, parent, name, entry))
        return 0;
    if (!place || bn_fixed_passes(place, name))
        return look_in_store(request, parent, name, entry, missed);

    const BnFixed *child = bn_fixed_child(place, name);
    if (child)
        return bn_tell_fixed(request->view, child, entry);
    int result = bn_request_refuse(request, place, name, false);
    if (result == -ENOENT && request->view->setup.sandboxed)
        *missed = bn_path_join(place->path, name);
    return result;
}

static void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    BnRequest request = bn_request(req, "lookup");
    struct fuse_entry_param entry = {0};
    g_autofree char *missed = NULL;
    int result = BN_SERVE(&request, look_up(&request, parent, name, &entry, &missed));

    if (result == 0 && entry.ino != 0 && !request.replays)
        bn_ahead_count(request.view->ahead, parent);
    if (missed)
        bn_audit_tell(request.ask.audit,
                      &(BnAuditRecord){.operation = "lookup",
                                       .path = missed,
                                       .reason = bn_reason_word(BN_REASON_NOT_SHOWN),
                                       .pid = request.ask.pid});
    bn_tell_reply(req, result, &entry);
}

static void on_forget_multi(fuse_req_t req, size_t count, struct fuse_forget_data *forgets)
{
    BnView *view = fuse_req_userdata(req);

    for (size_t i = 0; i < count; i++)
        bn_nodes_forget(view->nodes, forgets[i].ino, forgets[i].nlookup);
    bn_watcher_want_sweep(view->watcher);
    fuse_reply_none(req);
}

static void on_forget(fuse_req_t req, fuse_ino_t ino, uint64_t lookups)
{
    on_forget_multi(req, 1, &(struct fuse_forget_data){ino, lookups});
}

static int read_link(BnRequest *request, fuse_ino_t ino, char **answer)
{
    const BnFixed *place = bn_nodes_fixed(request->view->nodes, ino);
    g_auto(BnOperand) link = {0};
    BnOp op = {.kind = BN_OP_READLINK};

    if (place) {
        *answer = g_strdup(place->target);
        return *answer ? 0 : -EINVAL;
    }
    int result = bn_request_operand(request, ino, false, &link);
    /* With one name, whatever link stands there now is the one that is read and judged. */
    if (result == 0 && (link.target.file || g_strv_length(link.target.paths) != 1))
        result = bn_operand_find(&link, false);
    if (result == 0)
        result = bn_operand_do(request, &link, &op);
    *answer = op.answer;
    return result;
}

static void on_readlink(fuse_req_t req, fuse_ino_t ino)
{
    BnRequest request = bn_request(req, "follow");
    g_autofree char *answer = NULL;
    int result = BN_SERVE(&request, read_link(&request, ino, &answer));

    if (result < 0)
        fuse_reply_err(req, -result);
    else
        fuse_reply_readlink(req, answer);
}

void bn_serve_lookups(struct fuse_lowlevel_ops *ops)
{
    ops->lookup = on_lookup;
    ops->forget = on_forget;
    ops->forget_multi = on_forget_multi;
    ops->readlink = on_readlink;
}

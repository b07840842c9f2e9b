/* The requests of a path walk: LOOKUP and READLINK, and FORGET, which undoes the first. */
#include "fs/base/path.h"
#include "fs/gate/inspector.h"
#include "fs/view/cache/watcher.h"
#include "fs/view/entry.h"
#include "fs/view/handlers.h"

static int look_in_store(BnRequest *request, fuse_ino_t parent, const char *name,
                         struct fuse_entry_param *entry)
{
    g_auto(BnDentry) dentry = {0};
    int result = bn_request_dentry(request, parent, name, &dentry);
    if (result < 0)
        return result;

    /* Asked apart from its directory, so that a directory that has gone is no missing name. */
    g_autofree char *dir = bn_path_parent(dentry.path);
    BnChild child = {.name = name};
    result = dentry.store->ops->stat_children(dentry.store, dir, &child, 1);
    if (result < 0)
        return result == -ENOENT ? -ESTALE : bn_path_error(result);

    result = child.error;
    if (result == 0)
        result =
            bn_gate_see(dentry.gate, &request->ask, dentry.path, S_ISDIR(child.stat.st.st_mode));
    if (result == -ENOENT) {
        bn_tell_missing(request->view, &dentry, entry);
        return 0;
    }
    if (result < 0)
        return result;
    BnNode *node = bn_tell_found(request->view, &dentry, name, dentry.path, &child.stat, entry);
    if (!bn_request_hold(request, node))
        return -ELOOP;
    node->fresh = entry->entry_timeout == BN_FOREVER && !S_ISDIR(node->type);
    return 0;
}

static int look_up(fuse_req_t req, fuse_ino_t parent, const char *name,
                   struct fuse_entry_param *entry)
{
    g_auto(BnRequest) request = bn_request_begin(req, "lookup");
    const BnFixed *place = bn_nodes_fixed(request.view->nodes, parent);

    if (!place || bn_fixed_passes(place, name))
        return look_in_store(&request, parent, name, entry);

    const BnFixed *child = bn_fixed_child(place, name);
    if (child)
        return bn_tell_fixed(request.view, child, entry);
    request.ask.inspect = bn_inspector_ask;
    return bn_request_refuse(&request, place, name, false);
}

static void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct fuse_entry_param entry = {0};

    bn_tell_reply(req, look_up(req, parent, name, &entry), &entry);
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

typedef struct {
    BnInspector *inspector;
    const char *const *paths;
} LinkQuestion;

/* readlink("link/x") follows the link as stat does. Only a call that names the link reads it. */
static void inspect_for_link(void *data, pid_t pid, BnCaller *out)
{
    const LinkQuestion *question = data;

    bn_inspector_ask(question->inspector, pid, out);
    if (out->intent != BN_INTENT_READLINK || !*out->link_name)
        return;
    for (const char *const *path = question->paths; *path; path++) {
        if (g_str_equal(bn_path_name(*path), out->link_name))
            return;
    }
    out->intent = BN_INTENT_INSPECT;
}

static int read_link(fuse_req_t req, fuse_ino_t ino, char **answer)
{
    g_auto(BnRequest) request = bn_request_begin(req, "follow");
    const BnFixed *place = bn_nodes_fixed(request.view->nodes, ino);

    if (place) {
        *answer = g_strdup(place->target);
        return *answer ? 0 : -EINVAL;
    }

    g_auto(BnTarget) link = {0};
    g_autofree char *text = NULL;
    int result = bn_request_target(&request, ino, &link);
    if (result < 0)
        return result;
    if (!link.paths[0])
        return -ENOENT;
    result = link.store->ops->readlink(link.store, link.paths[0], &text);
    if (result < 0)
        return result == -EINVAL || result == -ENOENT ? -ESTALE : bn_path_error(result);

    LinkQuestion question = {request.view->inspector, link.subject.paths};
    request.ask.inspect = inspect_for_link;
    request.ask.data = &question;
    /*
     * A link with several hard links is met under any of its names, and we are not told which. One
     * answer can serve only if it is right for all.
     */
    for (GStrv path = link.paths; *path; path++) {
        g_autofree char *next = NULL;
        result = bn_gate_readlink(link.node->gate, &request.ask, *path, text, &next);
        if (result < 0)
            return result;
        if (!*answer || !g_str_equal(*answer, next)) {
            char *agreed = *answer ? g_strdup(text) : g_steal_pointer(&next);
            g_free(*answer);
            *answer = agreed;
        }
    }
    return 0;
}

static void on_readlink(fuse_req_t req, fuse_ino_t ino)
{
    g_autofree char *answer = NULL;
    int result = read_link(req, ino, &answer);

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

#include "fs/view/request.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/gate/inspector.h"
#include "fs/view/cache/watcher.h"

enum {
    /* Every operation walks its whole path, so there has to be an end. */
    LONGEST_PATH = 65535,
    PATIENCE_NS = BN_NS_PER_SECOND / 4,
};

static BnRequest request_of(fuse_req_t req, const char *operation)
{
    BnView *view = fuse_req_userdata(req);
    const struct fuse_ctx *caller = fuse_req_ctx(req);

    return (BnRequest){
        .view = view,
        .caller = caller,
        .ask = {operation, caller->pid, bn_inspector_ask_name, view->inspector, NULL},
    };
}

BnRequest bn_request_begin(fuse_req_t req, const char *operation)
{
    BnRequest request = request_of(req, operation);

    pthread_rwlock_rdlock(&request.view->names);
    return request;
}

BnRequest bn_request_begin_alone(fuse_req_t req, const char *operation)
{
    BnRequest request = request_of(req, operation);

    pthread_rwlock_wrlock(&request.view->names);
    return request;
}

void bn_request_end(BnRequest *request)
{
    pthread_rwlock_unlock(&request->view->names);
    while (request->held_count > 0)
        bn_nodes_release(request->view->nodes, request->held[--request->held_count]);
}

bool bn_request_awaited_room(fuse_req_t req, ssize_t result)
{
    BnView *view = fuse_req_userdata(req);

    if (result != -ENOSPC && result != -EDQUOT)
        return false;
    bn_files_await_room(view->files);
    /* Whoever is using a path just now may have such a file open too. */
    struct timespec until = bn_time_from_ns((uint64_t)g_get_real_time() * 1000 + PATIENCE_NS);
    if (pthread_rwlock_timedwrlock(&view->names, &until) == 0)
        pthread_rwlock_unlock(&view->names);
    return true;
}

BnNode *bn_request_hold(BnRequest *request, BnNode *node)
{
    if (node) {
        g_assert(request->held_count < G_N_ELEMENTS(request->held));
        request->held[request->held_count++] = node;
    }
    return node;
}

static BnNode *node_of(BnRequest *request, fuse_ino_t number)
{
    return bn_request_hold(request, bn_nodes_get(request->view->nodes, number));
}

const BnFixed *bn_view_made_up(const BnView *view, fuse_ino_t number)
{
    const BnFixed *place = bn_nodes_fixed(view->nodes, number);

    return place && place->kind != BN_FIXED_GRAFT ? place : NULL;
}

int bn_request_refuse(BnRequest *request, const BnFixed *place, const char *name, bool writes)
{
    const BnViewSetup *setup = &request->view->setup;
    g_autofree char *dir =
        bn_path_join(setup->sandboxed ? "/" : setup->mount_point, place->path + 1);
    g_autofree char *path = bn_path_join(dir, name);

    return bn_gate_guard(setup->audit, &request->ask, path, writes);
}

void bn_dentry_clear(BnDentry *dentry)
{
    g_clear_pointer(&dentry->path, g_free);
}

/* Whether the directory's path still leads to it, and not to one that the host put in its place. */
static int check_directory(BnRequest *request, BnDentry *dentry)
{
    g_autofree char *path = bn_nodes_path(request->view->nodes, dentry->dir, "");
    BnStat stat;

    if (!path)
        return -ESTALE;
    if (dentry->dir->watch == BN_WATCH_UNTRIED)
        bn_watcher_add(request->view->watcher, dentry->dir, path);
    if (bn_nodes_fixed(request->view->nodes, dentry->dir->number))
        return 0;

    int result = dentry->store->ops->stat(dentry->store, path, &stat);
    if (result == -ENOENT || (result == 0 && !bn_id_equal(&stat.id, &dentry->dir->id)))
        return -ESTALE;
    return bn_path_error(result);
}

static int find_dentry(BnRequest *request, fuse_ino_t dir, const char *name, bool changes,
                       BnDentry *out)
{
    const BnFixed *place = bn_nodes_fixed(request->view->nodes, dir);
    int result = *name ? bn_name_check(name) : 0;

    if (result < 0)
        return result;
    if (place && (*name ? !bn_fixed_passes(place, name) : !place->gate))
        return bn_request_refuse(request, place, name, true);

    out->dir = node_of(request, dir);
    out->path = out->dir ? bn_nodes_path(request->view->nodes, out->dir, name) : NULL;
    if (!out->path)
        return -ESTALE;
    if (strlen(out->path) > LONGEST_PATH)
        return -ENAMETOOLONG;
    out->gate = out->dir->gate;
    out->store = bn_gate_store(out->gate);
    out->name = name;
    if (changes || !bn_node_is_watched(out->dir))
        result = check_directory(request, out);
    out->epoch = out->dir->epoch;
    return result;
}

int bn_request_dentry(BnRequest *request, fuse_ino_t dir, const char *name, BnDentry *out)
{
    return find_dentry(request, dir, name, false, out);
}

int bn_request_dentry_to_change(BnRequest *request, fuse_ino_t dir, const char *name, BnDentry *out)
{
    return find_dentry(request, dir, name, true, out);
}

void bn_target_clear(BnTarget *target)
{
    g_clear_pointer(&target->paths, g_strfreev);
}

static int target_begin(BnRequest *request, fuse_ino_t number, BnTarget *out)
{
    out->node = node_of(request, number);
    if (!out->node || !out->node->gate)
        return -ESTALE;
    out->node->fresh = false;
    out->store = bn_gate_store(out->node->gate);
    out->paths = bn_nodes_paths(request->view->nodes, out->node);
    out->subject = (BnSubject){&out->stat, (const char *const *)out->paths};
    return 0;
}

/* Keeps the paths that lead to the node. Returns why the last of the others did not. */
static int verify_paths(BnTarget *target, bool is_root)
{
    GStrv kept = target->paths;
    int failure = -ESTALE;

    for (GStrv next = target->paths; *next; next++) {
        g_autofree char *path = g_steal_pointer(next);
        BnStat stat;
        int result = target->store->ops->stat(target->store, path, &stat);
        if (result == 0 && (is_root || bn_id_equal(&stat.id, &target->node->id))) {
            target->stat = stat;
            *kept++ = g_steal_pointer(&path);
        } else if (result < 0 && result != -ENOENT) {
            failure = bn_path_error(result);
        }
    }
    return failure;
}

/* Whatever its names show afterwards, the file had at most this many links when we began. */
static nlink_t links_at_first(BnRequest *request, const BnTarget *target)
{
    g_autoptr(BnFile) file = bn_files_peek(request->view->files, target->node);
    const BnStoreOps *ops = target->store->ops;
    BnStat stat;

    if (file && ops->stat_file(file, &stat) == 0)
        return stat.st.st_nlink;
    for (GStrv path = target->paths; *path; path++) {
        if (ops->stat(target->store, *path, &stat) == 0 && bn_id_equal(&stat.id, &target->node->id))
            return stat.st.st_nlink;
    }
    return 0;
}

static int find_target(BnRequest *request, fuse_ino_t number, BnTarget *out)
{
    bool named = out->paths[0] != NULL;
    int failure = verify_paths(out, bn_nodes_fixed(request->view->nodes, number) != NULL);
    if (out->paths[0])
        return 0;

    g_autoptr(BnFile) file = bn_files_peek(request->view->files, out->node);
    if (!file)
        return failure;
    int result = out->store->ops->stat_file(file, &out->stat);
    if (result == 0 && out->stat.st.st_nlink > 0 && out->store->ops->locate)
        out->store->ops->locate(file, &out->paths[0]);
    out->orphaned = !out->paths[0] && (named || !out->node->unlinked);
    out->misnamed = (named && failure != -EACCES) || out->orphaned;
    return result;
}

int bn_request_target(BnRequest *request, fuse_ino_t number, BnTarget *out)
{
    int result = target_begin(request, number, out);

    return result < 0 ? result : find_target(request, number, out);
}

int bn_request_target_to_change(BnRequest *request, fuse_ino_t number, BnTarget *out)
{
    int result = target_begin(request, number, out);
    if (result < 0)
        return result;

    /*
     * The gate compares the count of links with the names inside. Counted after a name was seen, it
     * could already lack that name, and the link outside would pass for it.
     */
    bool counted = !S_ISDIR(out->node->type) && !bn_store_is_draft(out->store);
    nlink_t links = counted ? links_at_first(request, out) : 0;
    result = find_target(request, number, out);
    out->stat.st.st_nlink = MAX(out->stat.st.st_nlink, links);
    return result;
}

int bn_request_change(BnRequest *request, fuse_ino_t number, const struct fuse_file_info *fi,
                      BnTarget *out)
{
    const BnFixed *place = bn_view_made_up(request->view, number);

    if (place)
        return bn_request_refuse(request, place, "", true);
    int result = bn_request_target_to_change(request, number, out);
    if (result < 0)
        return result;

    /*
     * An open that we never saw may be younger than the host's change, and then meant the file that
     * has the name now. Writing to this one would be acknowledged, and lost.
     */
    if (fi ? fi->fh == 0 && out->orphaned : out->misnamed)
        return -ESTALE;
    return bn_gate_change(out->node->gate, &request->ask, &out->subject);
}

int bn_target_open(BnRequest *request, BnTarget *target, BnAccess access, BnFile **out)
{
    BnView *view = request->view;

    /* A place in the tree is whatever stands at its path, and has no identity to check. */
    if (bn_nodes_fixed(view->nodes, target->node->number))
        return target->store->ops->open(target->store, target->paths[0], access, NULL, out);

    int result = bn_files_get(view->files, target->node, target->subject.paths, access, out);
    if (result == 0 && (access & BN_ACCESS_WRITE))
        bn_watcher_want_sweep(view->watcher);
    return result;
}

static int judge_read(BnRequest *request, BnTarget *target, BnFile *file)
{
    int result = target->store->ops->stat_file(file, &target->stat);
    if (result < 0)
        return result;

    /* A denied file does not become readable by losing its name. */
    if (!target->paths[0])
        target->paths[0] = bn_files_last_path(request->view->files, target->node);
    return bn_gate_read(target->node->gate, &request->ask, &target->subject);
}

int bn_request_read(BnRequest *request, fuse_ino_t number, BnAccess access, BnFile **out)
{
    g_auto(BnTarget) target = {0};
    g_autoptr(BnFile) file = NULL;
    int result = target_begin(request, number, &target);

    /* Opening checks the file's identity, and a name that has gone stale only adds its rules. */
    if (result == 0)
        result = bn_target_open(request, &target, access, &file);
    if (result == 0 && bn_gate_conceals(target.node->gate))
        result = judge_read(request, &target, file);
    if (result == 0)
        *out = g_steal_pointer(&file);
    return result;
}

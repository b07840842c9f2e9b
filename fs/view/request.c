#include "fs/view/request.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/base/times.h"

enum {
    /* Every operation walks its whole path, so there has to be an end. */
    LONGEST_PATH = 65535,
    /* How many names of a file are tried first, where any one of them will do. */
    FEW_NAMES = 4,
    PATIENCE_NS = BN_NS_PER_SECOND / 4,
};

BnRequest bn_request(fuse_req_t req, const char *operation)
{
    BnView *view = fuse_req_userdata(req);
    const struct fuse_ctx *caller = fuse_req_ctx(req);

    return (BnRequest){
        .view = view,
        .replays = bn_replay_made(view->replay, caller->pid),
        .ask = {operation, caller->pid, caller->uid, caller->gid, view->inspector,
                view->setup.audit, &view->names},
    };
}

static void await_room(BnView *view)
{
    bn_files_await_room(view->files);
    /* Whoever is using a path just now may have such a file open too. */
    struct timespec until = bn_time_from_ns((uint64_t)g_get_real_time() * 1000 + PATIENCE_NS);
    if (pthread_rwlock_timedwrlock(&view->names.lock, &until) == 0)
        pthread_rwlock_unlock(&view->names.lock);
}

/* Before the reply, after which the caller may be gone. */
static void name_caller(const BnRequest *request)
{
    const BnWitness *witness = &request->view->setup.witness;
    pid_t pid = request->ask.pid;

    if (!witness->recorder || !pid || request->replays || !witness->meets(witness->recorder, pid))
        return;
    BnCaller caller = bn_inspector_ask(request->view->inspector, pid, false);
    if (*caller.command)
        witness->add_command(witness->recorder, caller.command);
}

bool bn_request_retries(BnRequest *request, int result)
{
    bn_ask_unlock(&request->ask);
    request->attempts++;
    while (request->held_count > 0)
        bn_nodes_release(request->view->nodes, request->held[--request->held_count]);
    if ((result == -ENOSPC || result == -EDQUOT) && !request->ask.waited_for_room) {
        await_room(request->view);
        request->ask.waited_for_room = true;
        return true;
    }
    if (result >= 0 && request->changes)
        name_caller(request);
    if (result != BN_AGAIN)
        bn_ask_finish(&request->ask);
    return result == BN_AGAIN;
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

    return bn_gate_guard(&request->ask, path, writes);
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
        bn_watches_add(request->view->watches, dentry->dir, path);
    if (bn_nodes_fixed(request->view->nodes, dentry->dir->number))
        return 0;

    int result = bn_gate_stat(dentry->gate, path, &stat);
    if (result == -ENOENT || (result == 0 && !bn_id_equal(&stat.id, &dentry->dir->id)))
        return -ESTALE;
    return bn_path_error(result);
}

static int find_dentry(BnRequest *request, fuse_ino_t dir, const char *name, bool changes,
                       BnDentry *out)
{
    const BnFixed *place = bn_nodes_fixed(request->view->nodes, dir);
    int result = strlen(name) > NAME_MAX ? -ENAMETOOLONG : 0;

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
    out->name = name;
    request->changes |= changes && out->gate == request->view->workspace_gate;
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

void bn_operand_clear(BnOperand *operand)
{
    g_clear_pointer(&operand->target.paths, g_strfreev);
    g_clear_pointer(&operand->target.file, bn_held_unref);
}

static bool keep(BnTarget *target, const char *path, BnHeld *file, bool changes, bool wanted)
{
    BnOperand *operand = (BnOperand *)target;

    return bn_files_offer(operand->files, operand->node, &operand->upgrades, path, file, changes,
                          wanted);
}

int bn_request_operand(BnRequest *request, fuse_ino_t number, bool uses, BnOperand *out)
{
    BnView *view = request->view;
    BnNode *node = node_of(request, number);

    if (!node || !node->gate)
        return -ESTALE;
    bool few = !bn_gate_needs_all_names(node->gate, node->type);
    *out = (BnOperand){{.paths = bn_nodes_paths(view->nodes, node, few ? FEW_NAMES : SIZE_MAX)},
                       view->files,
                       .node = node};
    if (few && g_strv_length(out->target.paths) == FEW_NAMES)
        out->more_names = view->nodes;
    /* A place in the tree is whatever stands at its path, and has no identity to check. */
    if (!bn_nodes_fixed(view->nodes, number)) {
        out->target.id = &node->id;
        out->target.file = bn_files_get(view->files, node, uses, &out->upgrades);
        out->target.keep = keep;
    }
    return 0;
}

int bn_operand_find(BnOperand *operand, bool to_change)
{
    BnTarget *target = &operand->target;
    bool named = target->paths[0] != NULL;
    int result = bn_gate_find(operand->node->gate, target, to_change);

    if (target->unreached && operand->more_names) {
        g_strfreev(target->paths);
        target->paths =
            bn_nodes_paths(g_steal_pointer(&operand->more_names), operand->node, SIZE_MAX);
        result = bn_gate_find(operand->node->gate, target, to_change);
    }
    operand->orphaned = !target->paths[0] && (named || !operand->node->unlinked);
    operand->misnamed =
        operand->orphaned || (named && target->unreached && target->unreached != -EACCES);
    return result;
}

int bn_operand_do(BnRequest *request, BnOperand *operand, BnOp *op)
{
    BnWatcher *watcher = request->view->watcher;

    op->target = &operand->target;
    request->changes |=
        op->kind == BN_OP_ALTER && operand->node->gate == request->view->workspace_gate;
    if (op->kind == BN_OP_ALTER)
        bn_events_alter(request->view->events, operand->node, false);
    int result = bn_gate_do(operand->node->gate, &request->ask, op);
    if (op->kind == BN_OP_ALTER)
        bn_events_alter(request->view->events, operand->node, true);
    if (op->dropped_bits)
        bn_watcher_refresh(watcher, operand->node->number);
    if (op->target->file && bn_held_writes(op->target->file))
        bn_watcher_want_sweep(watcher);
    return result;
}

int bn_request_find(BnRequest *request, fuse_ino_t number, BnOperand *out)
{
    int result = bn_request_operand(request, number, false, out);

    return result < 0 ? result : bn_operand_find(out, false);
}

int bn_request_to_change(BnRequest *request, fuse_ino_t number, const struct fuse_file_info *fi,
                         BnOperand *out)
{
    const BnFixed *place = bn_view_made_up(request->view, number);
    int result = place ? bn_request_refuse(request, place, "", true)
                       : bn_request_operand(request, number, true, out);

    if (result == 0)
        result = bn_operand_find(out, true);
    /*
     * An open that we never saw may be younger than the host's change, and then meant the file that
     * has the name now. Writing to this one would be acknowledged, and lost.
     */
    return result == 0 && (fi ? fi->fh == 0 && out->orphaned : out->misnamed) ? -ESTALE : result;
}

int bn_request_alter(BnRequest *request, fuse_ino_t number, const struct fuse_file_info *fi,
                     const BnAlter *alter)
{
    g_auto(BnOperand) operand = {0};
    int result = bn_request_to_change(request, number, fi, &operand);

    return result < 0 ? result
                      : bn_operand_do(request, &operand, &(BnOp){BN_OP_ALTER, .alter = *alter});
}

int bn_request_to_read(BnRequest *request, fuse_ino_t number, BnOperand *out)
{
    int result = bn_request_operand(request, number, true, out);

    /* A denied file does not become readable by losing its name. */
    if (result == 0 && !out->target.paths[0])
        out->target.paths[0] = bn_files_last_path(out->files, out->node);
    return result;
}

int bn_request_read(BnRequest *request, fuse_ino_t number, BnOp *op)
{
    g_auto(BnOperand) operand = {0};
    int result = bn_request_to_read(request, number, &operand);

    if (result == 0)
        result = bn_operand_do(request, &operand, op);
    op->target = NULL;
    return result;
}

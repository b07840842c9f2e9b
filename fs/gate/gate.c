/* Performing what has been judged. No other file of a view's changes a store. */
#include "fs/gate/gate.h"

#include <stdio.h>

#include "fs/gate/judge.h"
#include "fs/gate/rename.h"
#include "fs/gate/rules.h"

enum {
    QUICKLY_COPIED = 1 << 20,
    /* Renames wait for a copy, so a long one is cut short and the caller asks for the rest. */
    LONGEST_COPY = 16 << 20,
};

#define CHANGING (BN_ACCESS_ALTER | BN_ACCESS_WRITE)

int bn_gate_judge(BnGate *gate, BnOp *op, BnVerdict *why)
{
    g_auto(BnVerdict) unwanted = {0};

    return bn_judge(gate, &(BnAsk){.verdict = why ? why : &unwanted, .caller.intent = op->intent},
                    op);
}

void bn_gate_report_lost(BnGate *gate, BnAsk *ask, const char *path, int error)
{
    bn_refuse(gate, ask,
              (BnVerdict){BN_REASON_LOST_WRITE, path ? path : "(a file with no name)",
                          .detail = g_strerror(-error)});
}

bool bn_gate_needs_all_names(const BnGate *gate, mode_t type)
{
    return !gate->copies || bn_conceals_any(gate) || S_ISLNK(type);
}

int bn_gate_guard(BnAsk *ask, const char *path, bool writes)
{
    /* A guard's paths never change, so it does not matter what happens meanwhile. */
    if (!writes)
        bn_ask_inspect(ask, true);
    if (!writes && ask->caller.intent != BN_INTENT_WRITE && ask->caller.intent != BN_INTENT_UNKNOWN)
        return -ENOENT;
    bn_ask_report(ask, &(BnVerdict){BN_REASON_GUARD, .path = path}, false, "");
    return -EACCES;
}

/* Has a store that copies do that ahead of a change, and for a large file without the lock. */
static int prepare(BnGate *gate, BnAsk *ask, unsigned which, const char *path, const BnStat *stat,
                   bool keeps)
{
    bool large = stat->st.st_size > QUICKLY_COPIED;

    if (S_ISDIR(stat->st.st_mode) || ask->prepared & which || !(large || keeps))
        return 0;
    if (large)
        bn_ask_pause(ask);
    int result = gate->store->ops->prepare(gate->store, path, &stat->id, keeps);
    int resumed = bn_ask_resume(ask);
    if ((result == -ENOSPC || result == -EDQUOT) && !ask->waited_for_room)
        return result;
    /* Any other failure is the change's own to meet. A rename does without its copy. */
    if (large && result != -ESTALE && !bn_is_missing(result))
        ask->prepared |= which;
    return resumed;
}

static int prepare_path(BnGate *gate, BnAsk *ask, unsigned which, const char *path, bool keeps)
{
    BnStat stat;

    return gate->copies && bn_gate_stat(gate, path, &stat) == 0
               ? prepare(gate, ask, which, path, &stat, keeps)
               : 0;
}

static bool has_access(const BnTarget *target, BnAccess access)
{
    return target->file && !(access & (BN_ACCESS_READ | CHANGING) & ~target->file->access);
}

/* Gives the target a file with `access`: by one of its paths, or else by way of the one it has. */
static int open_target(BnGate *gate, BnTarget *target, BnAccess access, bool wanted)
{
    g_autoptr(BnFile) file = NULL;
    char **path = target->paths;
    int result = -ESTALE;

    if (has_access(target, access))
        return 0;
    /* The kernel judged the mode when the caller opened the file. */
    access |= BN_ACCESS_AS_OWNER;
    for (; *path; path++) {
        result = gate->store->ops->open(gate->store, *path, access, target->id, &file);
        if (result != -ESTALE && !bn_is_missing(result))
            break;
    }
    if (!*path)
        result = target->file ? gate->store->ops->reopen(target->file, access, &file) : -ESTALE;
    if (result < 0)
        return result;
    if (target->keep && !target->keep(target, *path, file, access & CHANGING, wanted))
        return BN_AGAIN;
    bn_file_unref(target->file);
    target->file = g_steal_pointer(&file);
    return 0;
}

/* Opening checks the file's identity, and a name that has gone stale only adds its rules. */
static int open_and_judge(BnGate *gate, BnAsk *ask, BnOp *op, BnAccess access)
{
    BnTarget *target = op->target;
    bool in_passing =
        op->kind == BN_OP_SYNC || op->kind == BN_OP_GET_XATTR || op->kind == BN_OP_LIST_XATTRS;
    int result = open_target(gate, target, access, !in_passing);

    if (result == 0 && bn_conceals_any(gate))
        result = gate->store->ops->stat_file(target->file, &target->stat);
    return result < 0 ? result : bn_judge(gate, ask, op);
}

/* To the kernel a short count means the end of the file, so it must not stand for an error. */
static int read_content(const BnOp *op, BnHandle handle)
{
    size_t done = 0;
    int got = 1;

    if (op->send)
        op->send(op->buffer, handle.fd, op->size, op->offset);
    for (; !op->send && done < op->size && got > 0; done += (size_t)MAX(got, 0))
        got = bn_check(
            pread(handle.fd, (char *)op->buffer + done, op->size - done, op->offset + (off_t)done));
    return got < 0 ? got : (int)done;
}

static int list_xattrs(const BnOp *op, BnHandle handle)
{
    int size = (int)bn_handle_list_xattrs(handle, op->buffer, op->size);
    char *names = op->buffer;
    char *kept = names;

    for (const char *name = names; name < names + size;) {
        size_t length = strlen(name) + 1;
        if (bn_xattr_is_shown(name))
            kept = (char *)memmove(kept, name, length) + length;
        name += length;
    }
    return size < 0 ? size : (int)(kept - names);
}

static int do_read(BnGate *gate, BnAsk *ask, BnOp *op, BnAccess access)
{
    if (op->kind == BN_OP_GET_XATTR && !bn_xattr_is_shown(op->name))
        return -ENODATA;
    int result = open_and_judge(gate, ask, op, access);
    if (result < 0 || op->kind == BN_OP_OPEN || op->kind == BN_OP_HOLD)
        return result;

    BnFile *file = op->target->file;
    bn_ask_unlock(ask);
    switch (op->kind) {
    case BN_OP_READ:
        return read_content(op, file->handle);
    case BN_OP_SEEK:
        /* The descriptor is shared, but nothing else uses its position. */
        op->offset = lseek(file->handle.fd, op->offset, (int)op->flags);
        return op->offset < 0 ? bn_errno() : 0;
    case BN_OP_SYNC:
        return gate->store->can & BN_STORE_CHANGES ? gate->store->ops->sync(file, op->flags) : 0;
    case BN_OP_GET_XATTR:
        return (int)bn_handle_get_xattr(file->handle, op->name, op->buffer, op->size);
    default:
        return list_xattrs(op, file->handle);
    }
}

/* The daemon may be root, whose writes would leave a program setuid on the host. */
static int drop_privileges(BnGate *gate, const BnAsk *ask, BnOp *op)
{
    mode_t mode = op->target->stat.st.st_mode & ALLPERMS;
    const BnAlter plain = {BN_ALTER_MODE, .mode = bn_unprivileged_mode(mode),
                           .path = op->alter.path};

    if (plain.mode == mode || (gate->settings->allow_special && ask->uid == 0))
        return 0;
    op->dropped_bits = true;
    int result = gate->store->ops->alter(op->target->file, &plain, NULL);
    /* In another user's file, the write itself clears them. */
    return result == -EPERM && !gate->is_root ? 0 : result;
}

/* Callers ask for far more than there is, and a quota must not be charged for that. */
static int open_source(BnAsk *ask, BnOp *op)
{
    int result = open_and_judge(op->source_gate, ask, &(BnOp){BN_OP_READ, .target = op->source},
                                BN_ACCESS_READ);
    BnStat stat;

    if (result == 0 && (result = bn_handle_stat(op->source->file->handle, &stat)) == 0)
        op->alter.length =
            MIN(MIN(op->alter.length, LONGEST_COPY), MAX(stat.st.st_size - op->alter.from, 0));
    return result;
}

static int do_alter(BnGate *gate, BnAsk *ask, BnOp *op)
{
    BnTarget *target = op->target;
    BnAlterKind kinds = op->alter.kinds;
    bool empties = kinds & BN_ALTER_SIZE && op->alter.offset == 0;
    BnAccess access = kinds & BN_ALTER_CONTENT ? BN_ACCESS_WRITE : BN_ACCESS_ALTER;
    int result = kinds == BN_ALTER_COPY ? open_source(ask, op) : 0;

    op->alter.path = target->paths[0];
    if (result == 0 && gate->copies && target->paths[0] && !has_access(target, access) &&
        target->stat.st.st_size > QUICKLY_COPIED)
        result = prepare(gate, ask, 1, target->paths[0], &target->stat, !empties);
    if (result == 0)
        result = open_target(gate, target, access | (empties ? BN_ACCESS_EMPTY : 0),
                             access == BN_ACCESS_WRITE);
    if (result == 0 && kinds & BN_ALTER_CONTENT)
        result = drop_privileges(gate, ask, op);
    if (result == 0)
        result =
            gate->store->ops->alter(target->file, &op->alter, op->source ? op->source->file : NULL);
    return result == 0 && kinds >= BN_ALTER_SIZE
               ? gate->store->ops->stat_file(target->file, &target->stat)
               : result;
}

static void announce(BnGate *gate, const char *path)
{
    bn_rename_disturb(gate, path);
    bn_known_repos_making(gate->repos, path);
}

static int do_make(BnGate *gate, const BnAsk *ask, BnOp *op)
{
    op->make.uid = ask->uid;
    op->make.gid = ask->gid;
    op->make.give_away = gate->is_root && (ask->uid != 0 || ask->gid != gate->gid);
    announce(gate, op->path);
    return gate->store->ops->make(gate->store, op->path, &op->make, &op->stat, &op->made);
}

static int do_link(BnGate *gate, BnAsk *ask, BnOp *op)
{
    const char *from = op->target->paths[0];
    int result = from ? prepare_path(gate, ask, 1, from, true) : 0;

    if (result < 0)
        return result;
    announce(gate, op->to);
    result = from ? -ENOENT : gate->store->ops->name(op->target->file, op->to);
    /* The host may just have removed one of its names, which need not be the caller's. */
    for (char **path = op->target->paths; *path && result == -ENOENT; path++)
        result = gate->store->ops->link(gate->store, *path, op->to);
    return result < 0 ? result : bn_gate_stat(gate, op->to, &op->stat);
}

static int do_rename(BnGate *gate, BnAsk *ask, const BnOp *op)
{
    bool exchange = op->flags & RENAME_EXCHANGE;
    /* A renamed file is copied, so that it outlives whatever the host does to the old name. */
    int result = prepare_path(gate, ask, 1, op->path, true);

    if (result == 0 && !(op->flags & RENAME_NOREPLACE))
        result = prepare_path(gate, ask, 2, op->to, exchange);
    if (result < 0)
        return result;
    bn_rename_disturb(gate, op->path);
    bn_rename_disturb(gate, op->to);
    bn_hard_links_disturb(gate->hard_links, op->path, op->to);
    bn_known_repos_renaming(gate->repos, op->path, op->to, exchange);
    return gate->store->ops->rename(gate->store, op->path, op->to, op->flags);
}

static int do_change(BnGate *gate, BnAsk *ask, BnOp *op)
{
    bool unfound = op->target &&
                   (op->kind == BN_OP_LINK ? !op->target->stat.st.st_mode : !op->target->counted);
    int result = unfound ? bn_gate_find(gate, op->target, op->kind != BN_OP_LINK) : 0;

    if (result < 0 || (result = bn_judge(gate, ask, op)) < 0)
        return result;
    switch (op->kind) {
    case BN_OP_MAKE:
        return do_make(gate, ask, op);
    case BN_OP_REMOVE:
        result = prepare_path(gate, ask, 1, op->path, false);
        return result < 0 ? result
                          : gate->store->ops->remove(gate->store, op->path, S_ISDIR(op->make.mode));
    case BN_OP_RENAME:
        return do_rename(gate, ask, op);
    case BN_OP_LINK:
        return do_link(gate, ask, op);
    case BN_OP_ALTER:
        return do_alter(gate, ask, op);
    case BN_OP_OPEN:
        /* Held from now on, so that the host may replace it. A copy waits for the first write. */
        return open_target(gate, op->target, gate->copies ? BN_ACCESS_INSPECT : BN_ACCESS_WRITE,
                           true);
    default:
        return -EINVAL;
    }
}

int bn_gate_do(BnGate *gate, BnAsk *ask, BnOp *op)
{
    bool moves = op->kind == BN_OP_RENAME || op->kind == BN_OP_LINK;

    g_assert(!ask->names || (ask->locked && (ask->alone || !moves)));
    switch (op->kind) {
    case BN_OP_READ:
    case BN_OP_SEEK:
    case BN_OP_SYNC:
        return do_read(gate, ask, op, BN_ACCESS_READ);
    case BN_OP_HOLD:
    case BN_OP_GET_XATTR:
    case BN_OP_LIST_XATTRS:
        return do_read(gate, ask, op, BN_ACCESS_INSPECT);
    case BN_OP_OPEN:
        return (op->flags & O_ACCMODE) == O_RDONLY ? do_read(gate, ask, op, BN_ACCESS_INSPECT)
                                                   : do_change(gate, ask, op);
    case BN_OP_READLINK:
        return bn_judge(gate, ask, op);
    default:
        return do_change(gate, ask, op);
    }
}

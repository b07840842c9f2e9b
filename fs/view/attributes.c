/* GETATTR, SETATTR and STATFS. */
#include <string.h>

#include "fs/base/times.h"
#include "fs/view/cache/pages.h"
#include "fs/view/entry.h"
#include "fs/view/handlers.h"
#include "fs/view/turns.h"

#define SET_OWNER (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID)
#define SET_ATIME (FUSE_SET_ATTR_ATIME | FUSE_SET_ATTR_ATIME_NOW)
#define SET_MTIME (FUSE_SET_ATTR_MTIME | FUSE_SET_ATTR_MTIME_NOW)
#define SET_ANY (FUSE_SET_ATTR_MODE | SET_OWNER | FUSE_SET_ATTR_SIZE | SET_ATIME | SET_MTIME)

typedef struct {
    struct stat st;
    double timeout;
} Attributes;

static void describe(BnRequest *request, const BnOperand *file, Attributes *out)
{
    out->st = file->target.stat.st;
    out->st.st_ino = bn_tell_inode(request->view, file->node, out->st.st_ino);
    out->timeout = bn_notify_reaches(file->node->number)
                       ? bn_tell_attr_timeout(request->view, file->node, &out->st)
                       : 0;
}

static void reply_attributes(fuse_req_t req, int result, const Attributes *attributes)
{
    if (result < 0)
        fuse_reply_err(req, -result);
    else
        fuse_reply_attr(req, &attributes->st, attributes->timeout);
}

static int get_attributes(BnRequest *request, fuse_ino_t ino, Attributes *out)
{
    g_auto(BnOperand) file = {0};
    const BnFixed *place = bn_view_made_up(request->view, ino);

    if (place) {
        bn_fixed_stat(request->view->setup.tree, place, &out->st);
        out->timeout = BN_FOREVER;
        return 0;
    }
    int result = bn_request_find(request, ino, &file);
    /* A replay can do without the new size: the host's append will bring another. */
    if (result == 0 && request->replays &&
        bn_pages_end_elsewhere(file.node, file.target.stat.st.st_size))
        return -EBUSY;
    if (result == 0)
        describe(request, &file, out);
    return result;
}

static void on_getattr(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi G_GNUC_UNUSED)
{
    BnRequest request = bn_request(req, "stat");
    Attributes attributes = {0};
    int result = bn_turn_await(&request, ino);
    BnNode *node = request.replays ? NULL : bn_nodes_get(request.view->nodes, ino);

    if (bn_pages_may_lack_a_write(node))
        bn_pages_drop(request.view->session, node);
    bn_nodes_release(request.view->nodes, node);
    if (result == 0)
        result = BN_SERVE(&request, get_attributes(&request, ino, &attributes));
    if (result == -ESTALE)
        bn_turn_start_over(&request);
    reply_attributes(req, result, &attributes);
}

/* What of `asked` would change anything. pnpm sets 0755 on files that it may not change. */
static int real_changes(const struct stat *now, const struct stat *want, int asked)
{
    int changes = asked & SET_ANY;

    if (((now->st_mode ^ want->st_mode) & ALLPERMS) == 0)
        changes &= ~FUSE_SET_ATTR_MODE;
    /* Any chown clears these bits, even one to the same owner. */
    bool privileged = !S_ISDIR(now->st_mode) && bn_unprivileged_mode(now->st_mode) != now->st_mode;
    if (now->st_uid == want->st_uid && !privileged)
        changes &= ~FUSE_SET_ATTR_UID;
    if (now->st_gid == want->st_gid && !privileged)
        changes &= ~FUSE_SET_ATTR_GID;
    /* Truncating sets the time itself, and may be done by those who may not set it. */
    if (changes & FUSE_SET_ATTR_SIZE)
        return changes & FUSE_SET_ATTR_MTIME_NOW ? changes & ~SET_MTIME : changes;
    if (!(changes & FUSE_SET_ATTR_ATIME_NOW) && bn_time_equal(now->st_atim, want->st_atim))
        changes &= ~SET_ATIME;
    if (!(changes & FUSE_SET_ATTR_MTIME_NOW) && bn_time_equal(now->st_mtim, want->st_mtim))
        changes &= ~SET_MTIME;
    return changes;
}

static struct timespec time_to_set(struct timespec time, bool set, bool now)
{
    if (now)
        return (struct timespec){.tv_nsec = UTIME_NOW};
    return set ? time : (struct timespec){.tv_nsec = UTIME_OMIT};
}

static BnAlter alter_of(const struct stat *want, int changes)
{
    return (BnAlter){
        .kinds = (changes & FUSE_SET_ATTR_SIZE ? BN_ALTER_SIZE : 0) |
                 (changes & SET_OWNER ? BN_ALTER_OWNER : 0) |
                 (changes & FUSE_SET_ATTR_MODE ? BN_ALTER_MODE : 0) |
                 (changes & (SET_ATIME | SET_MTIME) ? BN_ALTER_TIMES : 0),
        .offset = want->st_size,
        .uid = changes & FUSE_SET_ATTR_UID ? want->st_uid : (uid_t)-1,
        .gid = changes & FUSE_SET_ATTR_GID ? want->st_gid : (gid_t)-1,
        .mode = want->st_mode & ALLPERMS,
        .times[0] =
            time_to_set(want->st_atim, changes & SET_ATIME, changes & FUSE_SET_ATTR_ATIME_NOW),
        .times[1] =
            time_to_set(want->st_mtim, changes & SET_MTIME, changes & FUSE_SET_ATTR_MTIME_NOW),
    };
}

static const char *operation_of(int asked)
{
    if (asked & FUSE_SET_ATTR_SIZE)
        return "truncate";
    if (asked & SET_OWNER)
        return "chown";
    return asked & FUSE_SET_ATTR_MODE || !(asked & (SET_ATIME | SET_MTIME)) ? "chmod" : "utimes";
}

/* A SETATTR of nothing is the kernel's call to clear the setuid bits, as for chown(-1, -1). */
static bool asks_to_drop_privileges(const BnRequest *request, const struct stat *now, int asked)
{
    uid_t uid = request->ask.uid;

    return !(asked & SET_ANY) && !S_ISDIR(now->st_mode) && (uid == 0 || uid == now->st_uid);
}

static int set_attributes(BnRequest *request, fuse_ino_t ino, const struct stat *want, int asked,
                          const struct fuse_file_info *fi, Attributes *out)
{
    if (request->replays)
        return get_attributes(request, ino, out);

    g_auto(BnOperand) file = {0};
    int result = bn_request_to_change(request, ino, fi && fi->fh != 0 ? fi : NULL, &file);
    if (result < 0)
        return result;

    const struct stat *now = &file.target.stat.st;
    const struct stat plain = {.st_mode = bn_unprivileged_mode(now->st_mode)};
    if (asks_to_drop_privileges(request, now, asked)) {
        want = &plain;
        asked = FUSE_SET_ATTR_MODE;
    }
    BnOp op = {BN_OP_ALTER, .alter = alter_of(want, real_changes(now, want, asked))};
    if (op.alter.kinds)
        result = bn_operand_do(request, &file, &op);
    if (result == 0)
        describe(request, &file, out);
    return result;
}

static void on_setattr(fuse_req_t req, fuse_ino_t ino, struct stat *want, int asked,
                       struct fuse_file_info *fi)
{
    BnRequest request = bn_request(req, operation_of(asked));
    Attributes attributes = {0};
    int result = BN_SERVE(&request, set_attributes(&request, ino, want, asked, fi, &attributes));

    reply_attributes(req, result, &attributes);
}

static void on_statfs(fuse_req_t req, fuse_ino_t ino)
{
    BnView *view = bn_request(req, "statfs").view;
    BnNode *node = bn_nodes_get(view->nodes, ino);
    BnGate *gate = node && node->gate ? node->gate : view->workspace_gate;
    struct statvfs room;

    bn_nodes_release(view->nodes, node);
    int result = bn_gate_statfs(gate, &room);
    if (result < 0)
        fuse_reply_err(req, -result);
    else
        fuse_reply_statfs(req, &room);
}

void bn_serve_attributes(struct fuse_lowlevel_ops *ops)
{
    ops->getattr = on_getattr;
    ops->setattr = on_setattr;
    ops->statfs = on_statfs;
}

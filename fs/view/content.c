/* Reading, writing and syncing what files hold. Nothing is buffered: a reply means it is done. */
#include <fcntl.h>
#include <sys/uio.h>

#include "fs/base/times.h"
#include "fs/view/cache/pages.h"
#include "fs/view/handlers.h"

enum {
    WORTH_SPLICING = 64 << 10,
};

typedef struct {
    fuse_req_t req;
    BnNode *node;
} Reading;

static void reply_spliced(void *data, int fd, size_t size, off_t offset)
{
    const Reading *reading = data;
    struct fuse_bufvec source = FUSE_BUFVEC_INIT(size);
    struct stat st;

    if (fstat(fd, &st) == 0 && st.st_size < offset + (off_t)size) {
        source.buf[0].size = (size_t)MAX(st.st_size - offset, 0);
        bn_pages_note_end(reading->node, st.st_size);
    }
    source.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK | FUSE_BUF_FD_RETRY;
    source.buf[0].fd = fd;
    source.buf[0].pos = offset;
    fuse_reply_data(reading->req, &source, 0);
}

static void on_read(fuse_req_t req, fuse_ino_t ino, size_t size, off_t offset,
                    struct fuse_file_info *fi G_GNUC_UNUSED)
{
    BnRequest request = bn_request(req, "read");
    char buffer[WORTH_SPLICING];
    BnOp op = {BN_OP_READ, .buffer = buffer, .size = size, .offset = offset};

    if (bn_view_made_up(request.view, ino)) {
        fuse_reply_buf(req, NULL, 0);
        return;
    }
    Reading reading = {req, bn_nodes_get(request.view->nodes, ino)};
    bn_pages_note_read(reading.node, request.ask.pid);
    if (size >= sizeof buffer) {
        op.send = reply_spliced;
        op.buffer = &reading;
    }
    int result = BN_SERVE(&request, bn_request_read(&request, ino, &op));
    if (!op.send && result > 0 && (size_t)result < size)
        bn_pages_note_end(reading.node, offset + result);
    bn_nodes_release(request.view->nodes, reading.node);
    if (result < 0)
        fuse_reply_err(req, -result);
    else if (!op.send)
        fuse_reply_buf(req, buffer, (size_t)result);
}

static void on_fsync(fuse_req_t req, fuse_ino_t ino, int data_only,
                     struct fuse_file_info *fi G_GNUC_UNUSED)
{
    BnRequest request = bn_request(req, "fsync");
    const BnFixed *place = bn_nodes_fixed(request.view->nodes, ino);
    BnOp op = {BN_OP_SYNC, .flags = data_only != 0};
    bool is_guard = place && !place->gate;

    fuse_reply_err(req, is_guard ? 0 : -BN_SERVE(&request, bn_request_read(&request, ino, &op)));
}

static void reply_written(fuse_req_t req, int result)
{
    if (result < 0)
        fuse_reply_err(req, -result);
    else
        fuse_reply_write(req, (size_t)result);
}

static int report_lost(BnRequest *request, fuse_ino_t ino, int error)
{
    g_auto(BnOperand) operand = {0};

    if (bn_request_to_read(request, ino, &operand) == 0)
        bn_gate_report_lost(operand.node->gate, &request->ask, operand.target.paths[0], error);
    return 0;
}

static int write_whole(fuse_req_t req, fuse_ino_t ino, const char *data, int size, off_t offset,
                       const struct fuse_file_info *fi)
{
    /* The kernel's idea of the end may be older than the host's last append. */
    int flags = (fi->flags & O_APPEND) && !fi->writepage ? RWF_APPEND : 0;
    int done = 0;

    /* A write that is cut short has met an error, which the next one tells. */
    while (done < size) {
        BnRequest request = bn_request(req, "write");
        BnAlter rest = {BN_ALTER_WRITE, data + done, offset + done, size - done, .flags = flags};
        int written = BN_SERVE(&request, bn_request_alter(&request, ino, fi, &rest));
        /* The kernel takes a short write of a mapped page for a whole one. */
        if (written <= 0)
            return done == 0 || fi->writepage ? written : done;
        done += written;
    }
    return done;
}

static int read_status(BnRequest *request, fuse_ino_t ino, struct stat *st)
{
    g_auto(BnOperand) file = {0};
    int result = bn_request_find(request, ino, &file);

    *st = file.target.stat.st;
    return result;
}

static bool find_status(fuse_req_t req, fuse_ino_t ino, struct stat *st)
{
    BnRequest request = bn_request(req, "write");

    return BN_SERVE(&request, read_status(&request, ino, st)) == 0;
}

static void on_write(fuse_req_t req, fuse_ino_t ino, const char *data, size_t size, off_t offset,
                     struct fuse_file_info *fi)
{
    BnView *view = fuse_req_userdata(req);
    BnNode *node = fi->writepage ? NULL : bn_nodes_get(view->nodes, ino);
    pid_t thread = fuse_req_ctx(req)->pid;
    struct stat before;
    struct stat after;
    bool appends = bn_pages_read_by_another(node, thread) && find_status(req, ino, &before) &&
                   offset >= before.st_size;
    int result = write_whole(req, ino, data, (int)size, offset, fi);

    bn_pages_note_write(node, thread,
                        appends && find_status(req, ino, &after) &&
                            !bn_time_equal(before.st_mtim, after.st_mtim));
    bn_nodes_release(view->nodes, node);
    /* Whoever stored to a mapped page has gone on, and hears of this only by msync. */
    if (result < 0 && fi->writepage) {
        BnRequest request = bn_request(req, "write");
        (void)BN_SERVE(&request, report_lost(&request, ino, result));
    }
    /* The kernel has put the bytes in its cache already. */
    if (result != (int)size)
        bn_watcher_refresh(view->watcher, ino);
    reply_written(req, result);
}

static void on_fallocate(fuse_req_t req, fuse_ino_t ino, int mode, off_t offset, off_t length,
                         struct fuse_file_info *fi)
{
    BnRequest request = bn_request(req, "fallocate");
    BnAlter alter = {BN_ALTER_ALLOCATE, .offset = offset, .length = length, .flags = mode};

    if (request.replays)
        fuse_reply_err(req, 0);
    else
        fuse_reply_err(req, -BN_SERVE(&request, bn_request_alter(&request, ino, fi, &alter)));
}

static int copy_range(BnRequest *request, fuse_ino_t from, fuse_ino_t to,
                      const struct fuse_file_info *to_fi, const BnAlter *alter)
{
    g_auto(BnOperand) source = {0};
    g_auto(BnOperand) file = {0};

    if (bn_view_made_up(request->view, from))
        return 0;
    int result = bn_request_to_read(request, from, &source);
    if (result == 0)
        result = bn_request_to_change(request, to, to_fi, &file);
    if (result < 0)
        return result;
    BnOp op = {BN_OP_ALTER, .alter = *alter, .source_gate = source.node->gate,
               .source = &source.target};
    return bn_operand_do(request, &file, &op);
}

static void on_copy_file_range(fuse_req_t req, fuse_ino_t from, off_t from_offset,
                               struct fuse_file_info *from_fi G_GNUC_UNUSED, fuse_ino_t to,
                               off_t to_offset, struct fuse_file_info *to_fi, size_t size,
                               int flags)
{
    BnRequest request = bn_request(req, "copy");
    BnAlter alter = {BN_ALTER_COPY, .offset = to_offset, .length = (off_t)MIN(size, G_MAXINT),
                     .from = from_offset};

    reply_written(req, flags ? -EINVAL
                             : BN_SERVE(&request, copy_range(&request, from, to, to_fi, &alter)));
}

static void on_lseek(fuse_req_t req, fuse_ino_t ino, off_t offset, int whence,
                     struct fuse_file_info *fi G_GNUC_UNUSED)
{
    BnRequest request = bn_request(req, "read");
    BnOp op = {BN_OP_SEEK, .flags = (unsigned)whence, .offset = offset};
    int result = BN_SERVE(&request, bn_request_read(&request, ino, &op));

    if (result < 0)
        fuse_reply_err(req, -result);
    else
        fuse_reply_lseek(req, op.offset);
}

void bn_serve_content(struct fuse_lowlevel_ops *ops)
{
    ops->read = on_read;
    ops->write = on_write;
    ops->fallocate = on_fallocate;
    ops->copy_file_range = on_copy_file_range;
    ops->lseek = on_lseek;
    ops->fsync = on_fsync;
    ops->fsyncdir = on_fsync;
}

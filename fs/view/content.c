/* Reading, writing and syncing what files hold. Nothing is buffered: a reply means it is done. */
#include <fcntl.h>
#include <sys/uio.h>

#include "fs/view/cache/watcher.h"
#include "fs/view/handlers.h"

enum {
    /* Renames wait for a copy, so a long one is cut short and the caller asks for the rest. */
    LONGEST_COPY = 16 << 20,
    WORTH_SPLICING = 64 << 10,
};

/* The daemon may be root, whose writes would leave a program setuid on the host. */
static int drop_privileges(BnRequest *request, const BnTarget *target, BnHandle handle)
{
    BnView *view = request->view;
    mode_t mode = target->stat.st.st_mode & ALLPERMS;
    mode_t plain = bn_unprivileged_mode(mode);

    if (plain == mode || (view->setup.settings->allow_special && request->caller->uid == 0))
        return 0;
    int result = bn_handle_chmod(handle, plain);
    bn_watcher_refresh(view->watcher, target->node->number);
    /* In another user's file, the write itself clears them. */
    return result == -EPERM && !view->gives_away ? 0 : result;
}

int bn_writing_begin(BnRequest *request, BnTarget *target, BnAccess access, off_t offset,
                     off_t length, BnWriting *out)
{
    const BnStoreOps *ops = target->store->ops;
    g_autoptr(BnFile) file = NULL;
    int result = bn_target_open(request, target, access, &file);

    if (result == 0)
        result = drop_privileges(request, target, file->handle);
    if (result == 0 && ops->reserve)
        result = ops->reserve(file, offset, length, &out->ticket);
    if (result == 0)
        out->file = g_steal_pointer(&file);
    return result;
}

void bn_writing_end(BnWriting *writing)
{
    g_autoptr(BnFile) file = g_steal_pointer(&writing->file);

    if (file && file->store->ops->settle)
        file->store->ops->settle(file, writing->ticket);
}

static int open_to_read(fuse_req_t req, fuse_ino_t ino, BnFile **file)
{
    g_auto(BnRequest) request = bn_request_begin(req, "read");

    return bn_request_read(&request, ino, BN_ACCESS_READ, file);
}

/* To the kernel a short reply means the end of the file, so it must not stand for an error. */
static void reply_copied(fuse_req_t req, const BnFile *file, size_t size, off_t offset)
{
    char buffer[WORTH_SPLICING];
    size_t done = 0;
    ssize_t got = 1;

    while (done < size && got > 0) {
        got = bn_check(pread(file->handle.fd, buffer + done, size - done, offset + (off_t)done));
        done += (size_t)MAX(got, 0);
    }
    if (got < 0)
        fuse_reply_err(req, (int)-got);
    else
        fuse_reply_buf(req, buffer, done);
}

static void reply_spliced(fuse_req_t req, const BnFile *file, size_t size, off_t offset)
{
    struct fuse_bufvec source = FUSE_BUFVEC_INIT(size);

    source.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK | FUSE_BUF_FD_RETRY;
    source.buf[0].fd = file->handle.fd;
    source.buf[0].pos = offset;
    fuse_reply_data(req, &source, 0);
}

static void on_read(fuse_req_t req, fuse_ino_t ino, size_t size, off_t offset,
                    struct fuse_file_info *fi G_GNUC_UNUSED)
{
    g_autoptr(BnFile) file = NULL;

    if (bn_view_made_up(fuse_req_userdata(req), ino)) {
        fuse_reply_buf(req, NULL, 0);
        return;
    }
    int result = open_to_read(req, ino, &file);
    if (result < 0)
        fuse_reply_err(req, -result);
    else if (size < WORTH_SPLICING)
        reply_copied(req, file, size, offset);
    else
        reply_spliced(req, file, size, offset);
}

static void reply_written(fuse_req_t req, ssize_t result)
{
    if (result < 0)
        fuse_reply_err(req, (int)-result);
    else
        fuse_reply_write(req, (size_t)result);
}

static ssize_t write_data(fuse_req_t req, fuse_ino_t ino, struct iovec data, off_t offset,
                          const struct fuse_file_info *fi, BnFile **file)
{
    g_auto(BnRequest) request = bn_request_begin(req, "write");
    g_auto(BnTarget) target = {0};
    g_auto(BnWriting) writing = {0};
    int result = bn_request_change(&request, ino, fi, &target);
    if (result < 0)
        return result;

    /* The kernel's idea of the end may be older than the host's last append. */
    bool appends = (fi->flags & O_APPEND) && !fi->writepage;
    result =
        bn_writing_begin(&request, &target, BN_ACCESS_WRITE,
                         appends ? target.stat.st.st_size : offset, (off_t)data.iov_len, &writing);
    if (result < 0)
        return result;

    if (!*file)
        *file = bn_file_ref(writing.file);
    return bn_check(pwritev2(writing.file->handle.fd, &data, 1, offset, appends ? RWF_APPEND : 0));
}

static ssize_t write_whole(fuse_req_t req, fuse_ino_t ino, const char *data, size_t size,
                           off_t offset, const struct fuse_file_info *fi, BnFile **file)
{
    size_t done = 0;

    /* A write that is cut short has met an error, which the next one tells. */
    while (done < size) {
        struct iovec rest = {(char *)data + done, size - done};
        off_t at = offset + (off_t)done;
        ssize_t written = BN_WITH_ROOM(req, write_data(req, ino, rest, at, fi, file));
        /* The kernel takes a short write of a mapped page for a whole one. */
        if (written <= 0)
            return done == 0 || fi->writepage ? written : (ssize_t)done;
        done += (size_t)written;
    }
    return (ssize_t)done;
}

static void on_write(fuse_req_t req, fuse_ino_t ino, const char *data, size_t size, off_t offset,
                     struct fuse_file_info *fi)
{
    BnView *view = fuse_req_userdata(req);
    g_autoptr(BnFile) file = NULL;
    ssize_t result = write_whole(req, ino, data, size, offset, fi, &file);

    /* The kernel follows a synchronous write with FSYNC only where it went through the cache. */
    if (result > 0 && (fi->flags & O_DSYNC) && bn_writes_direct(view, fi->flags)) {
        int synced = file->store->ops->sync(file, (fi->flags & O_SYNC) != O_SYNC);
        result = synced < 0 ? synced : result;
    }
    /* The kernel has put the bytes in its cache already. */
    if (result != (ssize_t)size)
        bn_watcher_refresh(view->watcher, ino);
    reply_written(req, result);
}

static int allocate(fuse_req_t req, fuse_ino_t ino, int mode, off_t offset, off_t length,
                    const struct fuse_file_info *fi)
{
    g_auto(BnRequest) request = bn_request_begin(req, "fallocate");
    g_auto(BnTarget) target = {0};
    g_auto(BnWriting) writing = {0};
    int result = bn_request_change(&request, ino, fi, &target);

    if (result == 0)
        result = bn_writing_begin(&request, &target, BN_ACCESS_WRITE, offset,
                                  mode & FALLOC_FL_PUNCH_HOLE ? 0 : length, &writing);
    return result < 0 ? result : bn_check(fallocate(writing.file->handle.fd, mode, offset, length));
}

static void on_fallocate(fuse_req_t req, fuse_ino_t ino, int mode, off_t offset, off_t length,
                         struct fuse_file_info *fi)
{
    fuse_reply_err(req, -BN_WITH_ROOM(req, allocate(req, ino, mode, offset, length, fi)));
}

static ssize_t copy_range(fuse_req_t req, fuse_ino_t from, off_t from_offset, fuse_ino_t to,
                          off_t to_offset, const struct fuse_file_info *to_fi, size_t size)
{
    g_auto(BnRequest) request = bn_request_begin(req, "copy");
    g_auto(BnTarget) target = {0};
    g_auto(BnWriting) writing = {0};
    g_autoptr(BnFile) source = NULL;
    BnStat stat;

    if (bn_view_made_up(request.view, from))
        return 0;
    int result = bn_request_read(&request, from, BN_ACCESS_READ, &source);
    if (result == 0)
        result = bn_handle_stat(source->handle, &stat);
    if (result == 0)
        result = bn_request_change(&request, to, to_fi, &target);
    if (result < 0)
        return result;

    /* Callers ask for far more than there is, and a quota must not be charged for that. */
    off_t length = MIN((off_t)MIN(size, LONGEST_COPY), MAX(stat.st.st_size - from_offset, 0));
    result = bn_writing_begin(&request, &target, BN_ACCESS_WRITE, to_offset, length, &writing);
    if (result < 0)
        return result;
    return bn_check(copy_file_range(source->handle.fd, &from_offset, writing.file->handle.fd,
                                    &to_offset, (size_t)length, 0));
}

static void on_copy_file_range(fuse_req_t req, fuse_ino_t from, off_t from_offset,
                               struct fuse_file_info *from_fi G_GNUC_UNUSED, fuse_ino_t to,
                               off_t to_offset, struct fuse_file_info *to_fi, size_t size,
                               int flags)
{
    ssize_t result = -EINVAL;

    if (!flags)
        result = BN_WITH_ROOM(req, copy_range(req, from, from_offset, to, to_offset, to_fi, size));
    reply_written(req, result);
}

static void on_lseek(fuse_req_t req, fuse_ino_t ino, off_t offset, int whence,
                     struct fuse_file_info *fi G_GNUC_UNUSED)
{
    g_autoptr(BnFile) file = NULL;
    int result = open_to_read(req, ino, &file);

    /* The descriptor is shared, but nothing else uses its position. */
    if (result == 0 && (offset = lseek(file->handle.fd, offset, whence)) < 0)
        result = bn_errno();
    if (result < 0)
        fuse_reply_err(req, -result);
    else
        fuse_reply_lseek(req, offset);
}

static int open_to_sync(fuse_req_t req, fuse_ino_t ino, BnFile **file)
{
    g_auto(BnRequest) request = bn_request_begin(req, "fsync");
    g_auto(BnTarget) target = {0};
    const BnFixed *place = bn_nodes_fixed(request.view->nodes, ino);

    if (place && !place->gate)
        return 0;
    int result = bn_request_target(&request, ino, &target);
    return result < 0 ? result : bn_target_open(&request, &target, BN_ACCESS_READ, file);
}

static void on_fsync(fuse_req_t req, fuse_ino_t ino, int data_only,
                     struct fuse_file_info *fi G_GNUC_UNUSED)
{
    g_autoptr(BnFile) file = NULL;
    int result = open_to_sync(req, ino, &file);

    if (file)
        result = file->store->ops->sync(file, data_only);
    fuse_reply_err(req, -result);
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

#include "tools/benchmark/floor/handlers.h"

#include <errno.h>
#include <string.h>

#include "fs/view/kernel/libfuse.h"

#define FOREVER 86400.0

#define READING(req)                                                                               \
    G_GNUC_UNUSED g_autoptr(GRWLockReaderLocker) locker =                                          \
        g_rw_lock_reader_locker_new(&floor_of(req)->lock)
#define WRITING(req)                                                                               \
    G_GNUC_UNUSED g_autoptr(GRWLockWriterLocker) locker =                                          \
        g_rw_lock_writer_locker_new(&floor_of(req)->lock)

enum {
    DOTS = 2,
};

static Floor *floor_of(fuse_req_t req)
{
    return fuse_req_userdata(req);
}

static Node *node_of(fuse_req_t req, fuse_ino_t ino)
{
    return ino == FUSE_ROOT_ID ? floor_of(req)->root : (Node *)(uintptr_t)ino;
}

/* Without a node, it says that the name is missing. */
static struct fuse_entry_param entry_of(const Node *node)
{
    return (struct fuse_entry_param){.ino = (uintptr_t)node,
                                     .attr = node ? node->st : (struct stat){0},
                                     .attr_timeout = FOREVER,
                                     .entry_timeout = FOREVER};
}

static void touch(Node *node)
{
    clock_gettime(CLOCK_REALTIME_COARSE, &node->st.st_mtim);
    node->st.st_ctim = node->st.st_mtim;
}

/* Keep this like its namesake in fs/view/session/session.c. */
static void on_init(void *data G_GNUC_UNUSED, struct fuse_conn_info *connection)
{
    connection->want =
        connection->capable & (FUSE_CAP_ASYNC_READ | FUSE_CAP_ASYNC_DIO | FUSE_CAP_AUTO_INVAL_DATA |
                               FUSE_CAP_READDIRPLUS | FUSE_CAP_POSIX_ACL | FUSE_CAP_SPLICE_WRITE);
    connection->max_read = LONGEST_READ;
    bn_libfuse_ask_more(connection, true);
}

static void on_lookup(fuse_req_t req, fuse_ino_t dir, const char *name)
{
    READING(req);
    Node *node = g_hash_table_lookup(node_of(req, dir)->by_name, name);
    struct fuse_entry_param entry = entry_of(node);

    if (node)
        node->fresh = true;
    fuse_reply_entry(req, &entry);
}

static void on_getattr(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi G_GNUC_UNUSED)
{
    READING(req);
    fuse_reply_attr(req, &node_of(req, ino)->st, FOREVER);
}

static void on_setattr(fuse_req_t req, fuse_ino_t ino, struct stat *st, int which,
                       struct fuse_file_info *fi G_GNUC_UNUSED)
{
    WRITING(req);
    Node *node = node_of(req, ino);

    if (which & FUSE_SET_ATTR_MODE)
        node->st.st_mode = st->st_mode;
    if (which & FUSE_SET_ATTR_SIZE)
        tree_resize(node, st->st_size);
    if (which & FUSE_SET_ATTR_MTIME)
        node->st.st_mtim = st->st_mtim;
    fuse_reply_attr(req, &node->st, FOREVER);
}

static void on_getxattr(fuse_req_t req, fuse_ino_t ino G_GNUC_UNUSED,
                        const char *name G_GNUC_UNUSED, size_t room G_GNUC_UNUSED)
{
    fuse_reply_err(req, ENODATA);
}

static void on_readlink(fuse_req_t req, fuse_ino_t ino)
{
    READING(req);
    fuse_reply_readlink(req, node_of(req, ino)->content);
}

static struct fuse_entry_param make(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode)
{
    WRITING(req);
    Node *parent = node_of(req, dir);
    const struct stat st = {.st_ino = (ino_t)G_MAXUINT32 + ++floor_of(req)->made,
                            .st_mode = mode,
                            .st_nlink = 1,
                            .st_uid = fuse_req_ctx(req)->uid,
                            .st_gid = fuse_req_ctx(req)->gid,
                            .st_blksize = parent->st.st_blksize};
    Node *node = tree_add(parent, name, &st);

    parent->st.st_nlink += S_ISDIR(mode);
    node->st.st_nlink += S_ISDIR(mode);
    touch(parent);
    touch(node);
    return entry_of(node);
}

static void on_mkdir(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode)
{
    struct fuse_entry_param entry = make(req, dir, name, S_IFDIR | mode);

    fuse_reply_entry(req, &entry);
}

/* The kernel has looked the name up, and nobody else changes the tree. */
static void on_unlink(fuse_req_t req, fuse_ino_t dir, const char *name)
{
    WRITING(req);
    Node *parent = node_of(req, dir);
    Node *node = g_hash_table_lookup(parent->by_name, name);

    node->st.st_nlink = 0;
    g_hash_table_remove(parent->by_name, name);
    touch(parent);
    fuse_reply_err(req, 0);
}

static struct fuse_file_info *hand_out(struct fuse_file_info *fi)
{
    fi->keep_cache = fi->noflush = true;
    return fi;
}

static void on_create(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode,
                      struct fuse_file_info *fi)
{
    struct fuse_entry_param entry = make(req, dir, name, mode);

    fuse_reply_create(req, &entry, hand_out(fi));
}

static void decline(fuse_req_t req, fuse_ino_t ino G_GNUC_UNUSED,
                    struct fuse_file_info *fi G_GNUC_UNUSED)
{
    fuse_reply_err(req, ENOSYS);
}

static void on_open(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *fi)
{
    if (floor_of(req)->sees_opens)
        fuse_reply_open(req, hand_out(fi));
    else
        decline(req, ino, fi);
}

static void on_read(fuse_req_t req, fuse_ino_t ino, size_t size, off_t offset,
                    struct fuse_file_info *fi G_GNUC_UNUSED)
{
    READING(req);
    const Node *file = node_of(req, ino);
    size_t left = MAX(file->st.st_size - offset, 0);
    struct fuse_bufvec source = FUSE_BUFVEC_INIT(MIN(size, left));

    if (file->fd >= 0) {
        source.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK | FUSE_BUF_FD_RETRY;
        source.buf[0].fd = file->fd;
        source.buf[0].pos = offset;
        fuse_reply_data(req, &source, 0);
    } else {
        fuse_reply_buf(req, left ? file->content + offset : NULL, MIN(size, left));
    }
}

static void on_write(fuse_req_t req, fuse_ino_t ino, const char *data, size_t size, off_t offset,
                     struct fuse_file_info *fi G_GNUC_UNUSED)
{
    WRITING(req);
    Node *file = node_of(req, ino);

    tree_resize(file, MAX(file->st.st_size, offset + (off_t)size));
    memcpy(file->content + offset, data, size);
    touch(file);
    fuse_reply_write(req, size);
}

static void on_readdirplus(fuse_req_t req, fuse_ino_t ino, size_t room, off_t offset,
                           struct fuse_file_info *fi G_GNUC_UNUSED)
{
    READING(req);
    Node *dir = node_of(req, ino);
    g_autofree char *buffer = g_malloc(room);
    size_t used = 0;

    for (off_t i = offset; i < DOTS + dir->in_order->len; i++) {
        Node *node = i < DOTS ? dir : dir->in_order->pdata[i - DOTS];
        const char *name = i >= DOTS ? node->name : i == 0 ? "." : "..";
        struct fuse_entry_param entry = entry_of(node);
        if (node->st.st_nlink == 0)
            continue;
        /* The name alone spares the kernel a second look at what it has just been told. */
        if (i < DOTS || atomic_exchange(&node->fresh, false))
            entry.ino = 0;
        size_t size = fuse_add_direntry_plus(req, buffer + used, room - used, name, &entry, i + 1);
        if (size > room - used)
            break;
        used += size;
    }
    fuse_reply_buf(req, buffer, used);
}

const struct fuse_lowlevel_ops floor_handlers = {
    .init = on_init,
    .lookup = on_lookup,
    .getattr = on_getattr,
    .setattr = on_setattr,
    .getxattr = on_getxattr,
    .readlink = on_readlink,
    .mkdir = on_mkdir,
    .unlink = on_unlink,
    .create = on_create,
    .open = on_open,
    .opendir = decline,
    .read = on_read,
    .write = on_write,
    .readdirplus = on_readdirplus,
};

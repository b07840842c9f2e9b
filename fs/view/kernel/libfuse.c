#include "fs/view/kernel/libfuse.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "fs/base/fd.h"

enum {
    /* Newer than the oldest headers that we build with. */
    OPCODE_TMPFILE = 51,
    OPCODE_STATX = 52,
};

/*
 * A notification fails whenever the mount is just going away, and libfuse then calls perror(), past
 * its own log function. So stderr is deaf to a thread that notifies.
 */
static _Thread_local bool notifying;

static ssize_t write_unless_notifying(void *cookie G_GNUC_UNUSED, const char *text, size_t size)
{
    return notifying || bn_write_all(STDERR_FILENO, text, size) == 0 ? (ssize_t)size : 0;
}

static int filter_stderr(void)
{
    FILE *filter = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_unless_notifying});

    if (!filter || setvbuf(filter, NULL, _IONBF, 0) != 0)
        return -ENOMEM;
    stderr = filter;
    return 0;
}

/* A process serves one mount. */
static atomic_bool root_is_entered;

bool bn_notify_reaches(uint64_t node)
{
    return node != FUSE_ROOT_ID || root_is_entered;
}

bool bn_notify_node(struct fuse_session *session, uint64_t node, bool content)
{
    if (!bn_notify_reaches(node))
        return true;
    notifying = true;
    int result = fuse_lowlevel_notify_inval_inode(session, node, content ? 0 : -1, 0);
    notifying = false;
    return result == 0;
}

void bn_notify_drop_name(struct fuse_session *session, uint64_t dir, const char *name,
                         uint64_t deleted)
{
    notifying = true;
    if (!deleted || fuse_lowlevel_notify_delete(session, dir, deleted, name, strlen(name)) < 0)
        fuse_lowlevel_notify_inval_entry(session, dir, name, strlen(name));
    notifying = false;
}

void bn_notify_expire_name(struct fuse_session *session, uint64_t dir, const char *name)
{
    notifying = true;
#if FUSE_MINOR_VERSION < 15
    int result =
        fuse_lowlevel_notify_expire_entry(session, dir, name, strlen(name), FUSE_LL_EXPIRE_ONLY);
#else
    int result = fuse_lowlevel_notify_expire_entry(session, dir, name, strlen(name));
#endif
    notifying = false;
    if (result == -ENOSYS)
        bn_notify_drop_name(session, dir, name, 0);
}

#ifdef FUSE_CAP_HANDLE_KILLPRIV_V2

int bn_libfuse_prepare(struct fuse_session *session G_GNUC_UNUSED)
{
    return filter_stderr();
}

void bn_libfuse_ask_more(struct fuse_conn_info *connection, bool clears_bits)
{
    connection->want |= connection->capable & (FUSE_CAP_PARALLEL_DIROPS |
                                               (clears_bits ? FUSE_CAP_HANDLE_KILLPRIV_V2 : 0));
}

#else

/*
 * Before 3.17 libfuse passes neither flag on, so they are added to its reply to INIT, which is the
 * next that this thread sends. A kernel ignores what it does not know.
 */
static _Thread_local uint32_t init_flags;

void bn_libfuse_ask_more(struct fuse_conn_info *connection G_GNUC_UNUSED, bool clears_bits)
{
    init_flags = FUSE_PARALLEL_DIROPS | (clears_bits ? FUSE_HANDLE_KILLPRIV_V2 : 0);
}

static ssize_t send_reply(int fd, struct iovec *parts, int count, void *data G_GNUC_UNUSED)
{
    if (init_flags && count == 2 && parts[1].iov_len >= FUSE_COMPAT_22_INIT_OUT_SIZE)
        ((struct fuse_init_out *)parts[1].iov_base)->flags |= init_flags;
    init_flags = 0;
    return writev(fd, parts, count);
}

static ssize_t receive(int fd, void *buffer, size_t size, void *data G_GNUC_UNUSED)
{
    return read(fd, buffer, size);
}

static ssize_t splice_reply(int from, off_t *from_offset, int to, off_t *to_offset, size_t size,
                            unsigned flags, void *data G_GNUC_UNUSED)
{
    return splice(from, from_offset, to, to_offset, size, flags);
}

int bn_libfuse_prepare(struct fuse_session *session)
{
    const struct fuse_custom_io io = {
        .writev = send_reply, .read = receive, .splice_send = splice_reply};
    int result = fuse_session_custom_io(session, &io, fuse_session_fd(session));

    return result < 0 ? result : filter_stderr();
}

#endif

/* libfuse does not tell which request it is handling. */
unsigned bn_libfuse_opcode(const struct fuse_buf *request)
{
    return ((const struct fuse_in_header *)request->mem)->opcode;
}

/* Some builds of 3.18 never answer a STATX. After ENOSYS the kernel sends GETATTR. */
void bn_libfuse_process(struct fuse_session *session, const struct fuse_buf *request)
{
    struct fuse_in_header *header = request->mem;
    const struct fuse_out_header declined = {sizeof declined, -ENOSYS, header->unique};

    if (!root_is_entered && (header->opcode == FUSE_LOOKUP || header->opcode == FUSE_READDIRPLUS))
        root_is_entered = true;
    /* libfuse has no handler for this before 3.17. It is a CREATE with O_TMPFILE among its flags.
     */
    if (header->opcode == OPCODE_TMPFILE)
        header->opcode = FUSE_CREATE;
    if (header->opcode == OPCODE_STATX && fuse_version() >= FUSE_MAKE_VERSION(3, 18))
        bn_write_all(fuse_session_fd(session), &declined, sizeof declined);
    else
        fuse_session_process_buf(session, request);
}

/*
 * libfuse lets go of a mount point only by unmounting whatever stands there, unless its descriptor
 * shows that the connection has ended. A pipe with no reader shows the same.
 */
void bn_libfuse_abandon(struct fuse_session *session)
{
    int ends[2];

    if (fuse_session_fd(session) >= 0 && pipe2(ends, O_CLOEXEC) == 0) {
        close(ends[0]);
        if (dup3(ends[1], fuse_session_fd(session), O_CLOEXEC) >= 0)
            fuse_session_unmount(session);
        close(ends[1]);
    }
    fuse_session_destroy(session);
}

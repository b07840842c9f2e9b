#include "fs/view/kernel/libfuse.h"

#include <linux/fuse.h>
#include <string.h>
#include <sys/uio.h>

static bool notify(struct fuse_session *session, int code, struct iovec body, const char *name)
{
    struct fuse_out_header header = {.error = code};
    const struct iovec parts[] = {
        {&header, sizeof header}, body, {(char *)name, name ? strlen(name) + 1 : 0}};

    header.len = (uint32_t)(parts[0].iov_len + parts[1].iov_len + parts[2].iov_len);
    return writev(fuse_session_fd(session), parts, 3) > 0;
}

bool bn_notify_node(struct fuse_session *session, uint64_t node, bool content)
{
    struct fuse_notify_inval_inode_out body = {.ino = node, .off = content ? 0 : -1};

    return notify(session, FUSE_NOTIFY_INVAL_INODE, (struct iovec){&body, sizeof body}, NULL);
}

static void notify_name(struct fuse_session *session, uint64_t dir, const char *name,
                        bool expire_only)
{
    /* By position: older headers call the last field padding. */
    struct fuse_notify_inval_entry_out body = {dir, (uint32_t)strlen(name), expire_only};

    notify(session, FUSE_NOTIFY_INVAL_ENTRY, (struct iovec){&body, sizeof body}, name);
}

void bn_notify_drop_name(struct fuse_session *session, uint64_t dir, const char *name)
{
    notify_name(session, dir, name, false);
}

void bn_notify_expire_name(struct fuse_session *session, uint64_t dir, const char *name)
{
    notify_name(session, dir, name, true);
}

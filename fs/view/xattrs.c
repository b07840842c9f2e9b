/* Extended attributes. */
#include "fs/view/handlers.h"

enum {
    LONGEST_LIST = 65536, /* the kernel's limit */
};

static int read_xattrs(fuse_req_t req, fuse_ino_t ino, BnOp *op)
{
    BnRequest request = bn_request(req, "getxattr");

    return bn_view_made_up(request.view, ino)
               ? -ENODATA
               : BN_SERVE(&request, bn_request_read(&request, ino, op));
}

static void reply_sized(fuse_req_t req, ssize_t result, const char *data, size_t room)
{
    if (result < 0)
        fuse_reply_err(req, (int)-result);
    else if (room == 0)
        fuse_reply_xattr(req, (size_t)result);
    else if ((size_t)result > room)
        fuse_reply_err(req, ERANGE);
    else
        fuse_reply_buf(req, data, (size_t)result);
}

static void on_getxattr(fuse_req_t req, fuse_ino_t ino, const char *name, size_t room)
{
    g_autofree char *value = g_malloc(room);
    int result = read_xattrs(req, ino,
                             &(BnOp){BN_OP_GET_XATTR, .name = name, .buffer = value, .size = room});

    /* The kernel asks for the ACL to judge access, and would refuse that on any other error. */
    reply_sized(req, result == -EOPNOTSUPP && g_str_has_prefix(name, "system.") ? -ENODATA : result,
                value, room);
}

static void on_listxattr(fuse_req_t req, fuse_ino_t ino, size_t room)
{
    g_autofree char *names = g_malloc(LONGEST_LIST);
    int result =
        read_xattrs(req, ino, &(BnOp){BN_OP_LIST_XATTRS, .buffer = names, .size = LONGEST_LIST});

    reply_sized(req, result == -ENODATA ? 0 : result, names, room);
}

static void on_setxattr(fuse_req_t req, fuse_ino_t ino, const char *name, const char *value,
                        size_t size, int flags)
{
    BnRequest request = bn_request(req, "setxattr");
    BnAlter alter = {BN_ALTER_XATTR, value ? value : "", .length = (off_t)size, .flags = flags,
                     .name = name};

    fuse_reply_err(req, -BN_SERVE(&request, bn_request_alter(&request, ino, NULL, &alter)));
}

static void on_removexattr(fuse_req_t req, fuse_ino_t ino, const char *name)
{
    BnRequest request = bn_request(req, "removexattr");
    BnAlter alter = {BN_ALTER_XATTR, .name = name};

    fuse_reply_err(req, -BN_SERVE(&request, bn_request_alter(&request, ino, NULL, &alter)));
}

void bn_serve_xattrs(struct fuse_lowlevel_ops *ops)
{
    ops->getxattr = on_getxattr;
    ops->listxattr = on_listxattr;
    ops->setxattr = on_setxattr;
    ops->removexattr = on_removexattr;
}

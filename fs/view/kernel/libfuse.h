/* All that depends on the version of libfuse, or has to go round it. Each has its reason beside it.
 */
#pragma once

#include <fuse_lowlevel.h>
#include <stdbool.h>

/* Call on a mounted session, before its first request. */
int bn_libfuse_prepare(struct fuse_session *session);
/*
 * Call from the handler of INIT, last. Asks for several lookups at a time in one directory. With
 * `clears_bits` the setuid bits are left for us to clear, which spares a GETXATTR before each
 * write.
 */
void bn_libfuse_ask_more(struct fuse_conn_info *connection, bool clears_bits);
unsigned bn_libfuse_opcode(const struct fuse_buf *request);
void bn_libfuse_process(struct fuse_session *session, const struct fuse_buf *request);
/* Frees the session, and never unmounts. */
void bn_libfuse_abandon(struct fuse_session *session);

/*
 * These have the kernel drop what it caches. Call them with no lock held: it first waits for the
 * requests that use it.
 */

/* Attributes, and with `content` pages or a listing too. False if the kernel has no such node. */
bool bn_notify_node(struct fuse_session *session, uint64_t node, bool content);

/*
 * The kernel discards attributes that a notification has overtaken, and until it has the root's it
 * takes that to have mode 0. So the root is not notified before a path has led through it, and its
 * attributes must not be cached until then.
 */
bool bn_notify_reaches(uint64_t node);

/* Drops a name, which also cuts off working directories and mounts beneath it. Unless
 * `deleted` is 0, those who watch that node hear that it is gone. */
void bn_notify_drop_name(struct fuse_session *session, uint64_t dir, const char *name,
                         uint64_t deleted);
/* Only has it looked up again. Kernels before 6.2 drop it instead. */
void bn_notify_expire_name(struct fuse_session *session, uint64_t dir, const char *name);

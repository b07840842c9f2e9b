/*
 * Telling the kernel to drop what it caches. Only the watcher may, with no lock held: the kernel
 * first waits for the requests that use it.
 *
 * libfuse has calls for these, but they complain on stderr while a mount is going away, and the one
 * that expires takes other arguments from version to version.
 */
#pragma once

#include <fuse_lowlevel.h>
#include <stdbool.h>

/* Attributes, and with `content` pages or a listing too. False if the kernel has no such node. */
bool bn_notify_node(struct fuse_session *session, uint64_t node, bool content);

/* Drops a name, which also cuts off working directories and mounts beneath it. */
void bn_notify_drop_name(struct fuse_session *session, uint64_t dir, const char *name);
/* Only has it looked up again. Kernels before 6.2 drop it instead. */
void bn_notify_expire_name(struct fuse_session *session, uint64_t dir, const char *name);

/* What is agreed with the kernel when a mount begins. */
#pragma once

#include "fs/view/view.h"

/* libfuse splices a reply only if it fits a pipe, header and all, and a user's pipe holds 1 MiB. */
#define BN_LONGEST_READ 524288

/* The handler of INIT. The session must be made with BN_LONGEST_READ as its max_read. */
void bn_terms_propose(void *data, struct fuse_conn_info *connection);

/* Call on a mounted session, before its first request. */
int bn_terms_prepare(struct fuse_session *session);

/*
 * Two ways in which the kernel's pages of a file go wrong, and what we note to make that rare.
 *
 * It takes a new size before it drops the old pages. Whoever is reading the last of those then
 * finds zeros up to the new end.
 *
 * A writer unlocks its page before it sends the WRITE. If that page is dropped and read anew in
 * between, the new one lacks the write. The kernel drops it once it sees the mtime move, which
 * with coarse timestamps it may never do, and even then a second reader can be quicker.
 *
 * Each function takes any node, or NULL, and notes nothing but of regular files.
 */
#pragma once

#include "fs/view/cache/nodes.h"
#include "fs/view/kernel/libfuse.h"

/* Before a READ is served, and before its reply if it found the file's end. */
void bn_pages_note_read(BnNode *node, pid_t thread);
void bn_pages_note_end(BnNode *node, off_t end);
/*
 * After a WRITE is done, and before its reply. An append that moved the mtime is `left_to_kernel`:
 * dropping pages under those who follow a file makes the first race more likely.
 */
void bn_pages_note_write(BnNode *node, pid_t thread, bool left_to_kernel);

/* Since the last WRITE. Otherwise nothing need be known of the next. */
bool bn_pages_read_by_another(const BnNode *node, pid_t thread);
bool bn_pages_end_elsewhere(const BnNode *node, off_t size);
/* A read asks for attributes after any write, so dropping the pages then is in time. */
bool bn_pages_may_lack_a_write(const BnNode *node);

/* As bn_notify_node() with content. */
bool bn_pages_drop(struct fuse_session *session, BnNode *node);

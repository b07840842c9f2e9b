/*
 * The copies of files that a workspace's snapshots share. Each is named by the inode and the
 * version that it is a copy of, so a file that has not changed is neither read nor stored again.
 */
#pragma once

#include "fs/store/snapshot/manifest.h"

/* The directory, opened for a change. One process at a time has it so. */
typedef struct BnContent BnContent;

/* Without `wait`, -EWOULDBLOCK if another has it. Clears what a crash has left half written. */
int bn_content_lock(BnRoot *dir, bool wait, BnContent **out);
void bn_content_unlock(BnContent *content);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnContent, bn_content_unlock)

bool bn_content_has(const BnContent *content, const BnPinned *pinned);

/*
 * Copies `path`, which is no directory, and describes it in *pinned. The copy is of one moment:
 * -EAGAIN if the file changed while it was read.
 */
int bn_content_add(BnContent *content, BnRoot *root, const char *path, uint64_t root_device,
                   BnPinned *pinned);

/* Before a manifest names them: waits until all that was added is there. */
int bn_content_flush(BnContent *content);

/* `sweep` removes every copy that no manifest given to `keep` has. */
void bn_content_keep(BnContent *content, const BnManifest *manifest);
void bn_content_sweep(BnContent *content);

/* Gives the directory `to` the same copies, by hard links. */
int bn_content_share(const BnContent *content, BnRoot *to);

/* Needs no lock. -EIO if the copy is lost. */
int bn_content_open(BnRoot *dir, const BnPinned *pinned, BnOpenFlags flags, BnHandle *out);

/* What a snapshot leaves to the host: the files that git ignores, and neither git nor jj tracks. */
#pragma once

#include "fs/store/snapshot/snapshot.h"

/* For one walk of the host. */
typedef struct BnUnpinned BnUnpinned;

/* `host` is borrowed. */
BnUnpinned *bn_unpinned_new(BnStore *host);
void bn_unpinned_free(BnUnpinned *unpinned);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnUnpinned, bn_unpinned_free)

/* Before any path beneath `top` is asked about. */
void bn_unpinned_add_work_tree(BnUnpinned *unpinned, const char *top);
bool bn_unpinned_has(BnUnpinned *unpinned, const char *path, bool is_dir);

/*
 * The store of the snapshot in `dir`, with errors as of bn_manifest_read(). Over a workspace, it
 * also shows what the host has made since and the snapshot's own ignore files name.
 */
int bn_snapshot_open(BnRoot *dir, BnRoot *host, BnRoot *content, bool is_workspace, BnStore **out);

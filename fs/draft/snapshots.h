/* The snapshots of all the drafts of a workspace, and the content that they share. */
#pragma once

#include "fs/root/root.h"

/* The directory of that content, which lies beside `drafts`. It is made if it is missing. */
int bn_snapshots_content(BnRoot *drafts, BnRoot **out);

/* Removes the content that no snapshot has, unless one is being taken. `drafts` is not locked. */
void bn_snapshots_sweep(BnRoot *drafts);

/* The bytes on disk of what the draft in `dir` has pinned, shared or not. */
uint64_t bn_snapshots_size(BnRoot *dir);

/* For a draft that is about to move from one workspace's `drafts` to another's. */
int bn_snapshots_share(BnRoot *from, BnRoot *to);

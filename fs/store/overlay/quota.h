/*
 * Counts the disk space of an overlay's stored files against a limit. A file counts for as long as
 * anything holds it, be that a name or an open descriptor. Safe from any thread.
 *
 * With no limit there is no BnQuota: every call takes NULL, and then allows all.
 */
#pragma once

#include "fs/root/root.h"

typedef struct BnQuota BnQuota;

BnQuota *bn_quota_new(uint64_t limit);
void bn_quota_free(BnQuota *quota);

/* What a file counts for. Even an empty one takes some room. */
uint64_t bn_quota_size(const struct stat *st);

/* Counts `bytes` for a new file, with one hold; -ENOSPC if they do not fit, unless `exists`. */
int bn_quota_add(BnQuota *quota, uint64_t number, uint64_t bytes, bool exists);
void bn_quota_hold(BnQuota *quota, uint64_t number);
void bn_quota_drop(BnQuota *quota, uint64_t number);

/*
 * A change to the content of the stored file `number` stands between these two. `reserve` names the
 * range that may be allocated, and may refuse with -ENOSPC.
 */
int bn_quota_reserve(BnQuota *quota, BnHandle file, off_t offset, off_t length, int64_t *ticket);
void bn_quota_settle(BnQuota *quota, uint64_t number, BnHandle file, int64_t ticket);

/* Shows the limit as the size of the filesystem. */
void bn_quota_limit_statfs(BnQuota *quota, struct statvfs *fs);

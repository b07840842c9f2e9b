/* A snapshot's names and attributes, as beneath-draft(5) has them. */
#pragma once

#include "fs/root/root.h"

/* Its name in the directory of the overlay that stands on it. */
#define BN_MANIFEST "snapshot"

/* One name, as it is stored. The children of a directory lie together, sorted by strcmp(). */
typedef struct {
    uint64_t dev; /* xor the root's, as devices may be numbered anew at a boot */
    uint64_t ino;
    uint64_t birth;
    uint64_t size;
    uint64_t blocks;
    uint64_t changed; /* the ctime, in nanoseconds */
    uint64_t version; /* tells this content of the inode from any other */
    int64_t modified; /* the mtime, in seconds */
    uint32_t modified_ns;
    uint32_t mode; /* 0 for a name that is left to the host */
    uint32_t uid;
    uint32_t gid;
    uint32_t links;
    uint32_t name;  /* where it starts among the names */
    uint32_t first; /* of its children */
    uint32_t count;
} BnPinned;

BnPinned bn_pinned_from(const BnStat *stat, uint64_t root_device);
BnStat bn_pinned_stat(const BnPinned *pinned, uint64_t root_device);

static inline bool bn_pinned_has_content(const BnPinned *pinned)
{
    return pinned->mode && !S_ISDIR(pinned->mode);
}

/* A snapshot that is being taken. */
typedef struct {
    BnPinned pinned;
    GPtrArray *children; /* BnPinnedTree, sorted; NULL for all but a directory */
    char name[];
} BnPinnedTree;

BnPinnedTree *bn_pinned_tree_new(const char *name, BnPinned pinned);
/* Leaves it with an empty array of children. */
void bn_pinned_tree_empty(BnPinnedTree *tree);
void bn_pinned_tree_free(BnPinnedTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnPinnedTree, bn_pinned_tree_free)

/* Writes it into `dir`, at one stroke. */
int bn_manifest_write(BnRoot *dir, const BnPinnedTree *root, bool durable);

typedef struct {
    const BnPinned *entries; /* the root first */
    size_t count;
    const char *names;
    GBytes *bytes;
} BnManifest;

/* -ENOENT if `dir` has none, -EPROTONOSUPPORT for a later version, -EBADMSG for damage. */
int bn_manifest_read(BnRoot *dir, BnManifest *out);
void bn_manifest_clear(BnManifest *manifest);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnManifest, bn_manifest_clear)

/* The child of `dir` whose name is the first `length` bytes of `name`, or NULL. */
const BnPinned *bn_manifest_child(const BnManifest *manifest, const BnPinned *dir, const char *name,
                                  size_t length);

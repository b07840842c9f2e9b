/*
 * A backing root, and the only way to open or change a path beneath one.
 *
 * A path is relative, as in fs/base/path.h, and may be longer than PATH_MAX. It is resolved from
 * the root at every call. ".", ".." and empty names get -EINVAL; a link on the way gets -ELOOP;
 * a link at the end is the thing acted on. Calls return 0 or a negative errno, and are safe from
 * any thread.
 */
#pragma once

#include <sys/statvfs.h>

#include "fs/root/handle.h"

/* Opens a directory that the user named. Links in `host_path` are followed, this once. */
int bn_root_new(const char *host_path, BnRoot **out);
/* Opens a directory beneath `root` as a root of its own. */
int bn_root_new_beneath(BnRoot *root, const char *path, BnRoot **out);
BnRoot *bn_root_ref(BnRoot *root);
void bn_root_unref(BnRoot *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnRoot, bn_root_unref)

/* The canonical path that the root had when it was opened. */
const char *bn_root_path(const BnRoot *root);
/* The root directory itself; borrowed. */
BnHandle bn_root_handle(const BnRoot *root);

/* Whether `name` is one name: not empty, ".", ".." or too long, and with no slash. */
int bn_name_check(const char *name);

/* Whether this kernel lets us use openat2. Without it paths are walked a name at a time. */
bool bn_root_has_openat2(void);

/* Never opens a FIFO or a device. `stat` may be NULL. */
int bn_root_open(BnRoot *root, const char *path, BnOpenFlags flags, BnHandle *out, BnStat *stat);
int bn_root_stat(BnRoot *root, const char *path, BnStat *out);
int bn_root_readlink(BnRoot *root, const char *path, char **target);
/* A regular file's content, as by bn_read_all(). */
int bn_root_read(BnRoot *root, const char *path, size_t limit, GBytes **out);
/* Where the inode behind `handle` stands now; -ENOENT if that is not beneath the root. */
int bn_root_locate(BnRoot *root, BnHandle handle, char **path);
int bn_root_statfs(BnRoot *root, struct statvfs *out);

/* A directory's entries, less "." and "..", in no order. The array owns them. */
int bn_root_list(BnRoot *root, const char *path, GPtrArray **entries);

/* Stats many names of one directory for the price of resolving it once. */
int bn_root_stat_children(BnRoot *root, const char *dir, BnChild *children, size_t count);

/*
 * Makes something new; -EEXIST if the name is taken. A regular file's handle is open for writing
 * whatever its mode, any other as BN_OPEN_PATH. `out` and `stat` may be NULL.
 */
int bn_root_make(BnRoot *root, const char *path, const BnMake *what, BnHandle *out, BnStat *stat);
/* Makes the directory `path` and those above it, where they are missing. */
int bn_root_make_dirs(BnRoot *root, const char *path, mode_t mode);
/* Gives a file that was made nameless its first name. */
int bn_root_name(BnRoot *root, BnHandle file, const char *path);
int bn_root_link(BnRoot *from_root, const char *from, BnRoot *to_root, const char *to);
/* `flags` are renameat2's. */
int bn_root_rename(BnRoot *from_root, const char *from, BnRoot *to_root, const char *to,
                   unsigned flags);
int bn_root_remove(BnRoot *root, const char *path, bool is_dir);
/* Removes `path` and all beneath it, unwritable directories too. A missing path is no failure. */
int bn_root_remove_tree(BnRoot *root, const char *path);
/* Replaces a file's content at one stroke, by way of a temporary name; with fsync if `durable`. */
int bn_root_replace(BnRoot *root, const char *path, const void *data, size_t size, mode_t mode,
                    bool durable);
/* fsync of a regular file or a directory. */
int bn_root_sync(BnRoot *root, const char *path);

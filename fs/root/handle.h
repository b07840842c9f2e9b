/*
 * A descriptor that was resolved beneath a root, and what can be done with one.
 *
 * Every call acts on the inode that the handle holds, whatever its access, and none follows a
 * link. Calls return 0 (or a size) or a negative errno.
 */
#pragma once

#include "fs/base/fd.h"
#include "fs/base/file.h"

typedef struct {
    int fd;
} BnHandle;

#define BN_NO_HANDLE ((BnHandle){.fd = -1})

static inline void bn_handle_close(BnHandle *handle)
{
    bn_close(&handle->fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnHandle, bn_handle_close)

static inline BnHandle bn_handle_steal(BnHandle *handle)
{
    return (BnHandle){.fd = g_steal_fd(&handle->fd)};
}

typedef enum {
    BN_OPEN_PATH = 0,       /* any type; no content */
    BN_OPEN_READ = 1 << 0,  /* a regular file or a directory; -ELOOP for a link, else -ENXIO */
    BN_OPEN_WRITE = 1 << 1, /* a regular file; readable too */
    /* If the mode alone refuses and we own the file, lift it for the moment of the open. */
    BN_OPEN_AS_OWNER = 1 << 2,
} BnOpenFlags;

int bn_handle_stat(BnHandle handle, BnStat *out);
/* Stats one name in `dir_fd`, or with "" the descriptor itself. */
int bn_stat_at(int dir_fd, const char *name, BnStat *out);
/* The path that the kernel shows for it. */
int bn_handle_host_path(BnHandle handle, char **path);

/* A new open file description of the same inode, even one with no name left. */
int bn_handle_reopen(BnHandle handle, BnOpenFlags flags, BnHandle *out);
/* The same, for a caller that has just taken the handle's status. */
int bn_handle_reopen_known(BnHandle handle, const struct stat *st, BnOpenFlags flags,
                           BnHandle *out);

/* `source` is what BN_ALTER_COPY reads. Returns the bytes written, or 0. */
int bn_handle_alter(BnHandle handle, const BnAlter *alter, BnHandle source);

int bn_handle_readlink(BnHandle handle, char **target);
int bn_handle_chmod(BnHandle handle, mode_t mode);
int bn_handle_chown(BnHandle handle, uid_t uid, gid_t gid);
int bn_handle_set_times(BnHandle handle, const struct timespec times[2]);

ssize_t bn_handle_get_xattr(BnHandle handle, const char *name, void *value, size_t size);
ssize_t bn_handle_list_xattrs(BnHandle handle, char *names, size_t size);
int bn_handle_set_xattr(BnHandle handle, const char *name, const void *value, size_t size,
                        int flags);
int bn_handle_remove_xattr(BnHandle handle, const char *name);

/* Adds an inotify watch on a directory, and returns its descriptor. */
int bn_handle_watch(BnHandle handle, int inotify_fd, uint32_t mask);
/* Whether the filesystem can be changed without this kernel's inotify hearing of it. */
bool bn_handle_is_remote(BnHandle handle);

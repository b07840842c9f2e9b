/*
 * Where a view's content lives. A store judges nothing, and makes every change itself; a view
 * reaches it only through the gate. One store can lie beneath another.
 *
 * Paths, flags and results are those of fs/root/root.h. Any call may come from any thread. The
 * gate never runs a rename beside another call that takes a path, but for `prepare`.
 */
#pragma once

#include <stdatomic.h>

#include "fs/root/root.h"

/* What a file is opened for. */
typedef enum {
    BN_ACCESS_INSPECT = 0,    /* any type: stat it, read its xattrs, keep it alive */
    BN_ACCESS_READ = 1 << 0,  /* read a regular file, or fsync it or a directory */
    BN_ACCESS_ALTER = 1 << 1, /* any type: change mode, owner, times or xattrs */
    BN_ACCESS_WRITE = 1 << 2, /* a regular file: all of the above, and change its content */
    BN_ACCESS_EMPTY = 1 << 3, /* with WRITE: a copy starts empty, as it is to be truncated */
    /* With READ or WRITE: the caller opened it while its mode allowed that. */
    BN_ACCESS_AS_OWNER = 1 << 4,
} BnAccess;

/*
 * An open file. Its user reads it through `handle`, and changes it by `alter`. Opening the same
 * file for more access may give another inode, after which the older BnFile shows old content.
 * A store may embed this in a struct of its own, allocated with g_atomic_rc_box_new0().
 */
typedef struct BnFile {
    BnStore *store;
    BnHandle handle;
    BnAccess access;    /* at least what was asked for; WRITE comes with READ and ALTER */
    atomic_uint *tally; /* its user's: counted down once the file is closed, unless NULL */
} BnFile;

typedef struct {
    /* A file keeps its BnStat.id for as long as it exists, through copy-up and rename. */
    int (*stat)(BnStore *store, const char *path, BnStat *out);
    int (*stat_children)(BnStore *store, const char *dir, BnChild *children, size_t count);
    int (*list)(BnStore *store, const char *dir, GPtrArray **entries);
    int (*readlink)(BnStore *store, const char *path, char **target);
    int (*statfs)(BnStore *store, struct statvfs *out);
    /*
     * Watches the host's directory whose entries show in `dir` under the same names. Returns the
     * watch descriptor or BN_WATCH_NEEDLESS; after an error the directory is cached only briefly.
     */
    int (*watch)(BnStore *store, const char *dir, int inotify_fd, uint32_t mask);

    /* -ESTALE, with nothing touched, if `expect` is given and another file stands at `path`. */
    int (*open)(BnStore *store, const char *path, BnAccess access, const BnId *expect,
                BnFile **out);
    /* Opens a file again that may have no name left. */
    int (*reopen)(BnFile *file, BnAccess access, BnFile **out);
    /* As `stat` would give it; st_nlink is 0 once the store has no name for it. */
    int (*stat_file)(BnFile *file, BnStat *out);
    /* Finds a file's new path after the host renamed it; or gives -ENOENT. */
    int (*locate)(BnFile *file, char **path);
    /* Called at the last unref, before the handle is closed. */
    void (*release)(BnFile *file);
    void (*free)(BnStore *store);

    /* With BN_STORE_CHANGES. */

    /* As bn_handle_alter(), on a file that is open for it. `source` is NULL but for a copy. */
    int (*alter)(BnFile *file, const BnAlter *alter, BnFile *source);
    /* Makes the file durable, with whatever the store needs to find it again. */
    int (*sync)(BnFile *file, bool data_only);
    /* `out` is set for a regular file only, with BN_ACCESS_WRITE. */
    int (*make)(BnStore *store, const char *path, const BnMake *what, BnStat *stat, BnFile **out);
    /* Gives a file that was made nameless its first name. */
    int (*name)(BnFile *file, const char *path);
    int (*link)(BnStore *store, const char *from, const char *to);
    int (*rename)(BnStore *store, const char *from, const char *to, unsigned flags);
    int (*remove)(BnStore *store, const char *path, bool is_dir);

    /*
     * With BN_STORE_COPIES. Does the part of a coming change to the file `id` that takes time by
     * its size. Without `keeps`, the change is one that leaves nothing of its content.
     */
    int (*prepare)(BnStore *store, const char *path, const BnId *id, bool keeps);
} BnStoreOps;

typedef enum {
    BN_STORE_CHANGES = 1 << 0, /* without this it can only be read */
    BN_STORE_COPIES = 1 << 1,  /* a change goes to a copy, and never reaches `shown` */
} BnStoreAbilities;

struct BnStore {
    const BnStoreOps *ops;
    BnStoreAbilities can;
    BnRoot *shown;   /* the host's directory whose paths it has */
    BnRoot *kept;    /* a further directory that it reads content from, or NULL */
    BnRoot *written; /* with BN_STORE_CHANGES: the one directory that it writes beneath */
    BnRoot *history; /* where it records its changes; or NULL */
};

/* The store that is the directory itself. Takes its own reference. */
BnStore *bn_direct_store_new(BnRoot *root);

void bn_store_free(BnStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnStore, bn_store_free)

BnFile *bn_file_ref(BnFile *file);
void bn_file_unref(BnFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnFile, bn_file_unref)

/* BnStoreOps.stat, but where nothing stands the result is 0 and so is the mode. */
int bn_store_probe(BnStore *store, const char *path, BnStat *out);
/* The S_IFMT bits of what stands at `path`; 0 for nothing, and for any failure. */
mode_t bn_type_at(BnStore *store, const char *path);
/* Whether the directory's mode keeps us from listing it, or from reaching what it holds. */
bool bn_store_is_closed(BnStore *store, const char *dir);

/*
 * Another inode number, for a file whose own would clash. It lies above any that a filesystem is
 * likely to use and below 2^53, which is as far as JavaScript counts.
 */
uint64_t bn_scramble_ino(const BnId *id);

/* How a store opens its backing file to give `access`. */
BnOpenFlags bn_access_open_flags(BnAccess access);

/* A regular file's content, as by bn_read_all(). */
int bn_store_read(BnStore *store, const char *path, size_t limit, GBytes **out);

/*
 * Visits all beneath `dir`, parents first, following no link. `visit` returns 0 to go on,
 * BN_WALK_SKIP to stay out of a directory, or a negative errno to end the walk with. A directory
 * that cannot be listed ends it too, unless it has just vanished.
 */
#define BN_WALK_SKIP 1
typedef int (*BnVisit)(const char *path, const BnEntry *entry, void *data);
int bn_store_walk(BnStore *store, const char *dir, BnVisit visit, void *data);

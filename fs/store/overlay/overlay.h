/*
 * The copy-on-write store: another store seen through the changes kept in a directory of the
 * overlay's own. beneath-draft(5) describes what is stored.
 *
 * A change that has returned survives the death of the process; BnStoreOps.sync makes it survive
 * the machine's. Every `store` below is one that bn_overlay_open() returned.
 */
#pragma once

#include "fs/store/store.h"

/*
 * Describes `path` of the baseline just before the overlay first changes it, so that a later
 * change by the host can be told. `stat` is NULL where a new name is made. Sets *note to a string,
 * or leaves it NULL if there is nothing to keep. Called from any thread; of the overlay it may use
 * bn_overlay_baseline() and bn_overlay_note().
 */
typedef int (*BnRemember)(BnStore *overlay, const char *path, const BnStat *stat, char **note);

typedef struct {
    BnRoot *dir;         /* the overlay's own; an empty directory becomes a new overlay */
    BnStore *lower;      /* taken over, and only read; NULL for nothing beneath */
    uint64_t quota;      /* bytes; 0 for none */
    BnRemember remember; /* NULL if the changes will never be applied */
    void *context;       /* for `remember` to ask bn_overlay_context() for */
    /*
     * Takes no lock and writes nothing, so another process may have the overlay open. Names are
     * those of the moment of opening, content is live, and a change gets -EROFS.
     */
    bool read_only;
} BnOverlaySetup;

/*
 * Takes its own references. Unless `read_only`, the overlay is locked until the store is freed in
 * every process that a fork gave it to; only one of those may use it, and freeing it writes
 * nothing. If another holds the lock, *busy (which may be NULL) is set beside the error.
 */
BnStore *bn_overlay_open(const BnOverlaySetup *setup, bool *busy, GError **error);

/* Takes the lock of the overlay in `dir` without opening it; -EWOULDBLOCK if another has it. */
int bn_overlay_lock(BnRoot *dir, BnHandle *lock);

bool bn_overlay_is_read_only(BnStore *store);
void *bn_overlay_context(BnStore *store);

/*
 * A renamed directory goes on showing the baseline's, and whatever is put there later. What one of
 * these BnRules covers at its old path, and would not at the new, stays behind. Takes over `lists`,
 * in place of any earlier ones. Call it before serving.
 */
void bn_overlay_mask(BnStore *store, GPtrArray *lists);

/*
 * Puts another store of the same directory beneath it, and gives back the one that was there. It
 * may not run beside another call.
 */
BnStore *bn_overlay_swap_lower(BnStore *store, BnStore *lower);

/* What the overlay would show had nothing been changed: the seeds over the host. Borrowed. */
BnStore *bn_overlay_baseline(BnStore *store);

/*
 * Seeding, before the store is served. `begin` gives an empty directory that stands for the view's
 * root. Fill it with directories and regular files; `commit` then adds them all to the baseline at
 * one stroke. They cover the host's and earlier seeds' files, merge with their directories, and lie
 * beneath the overlay's own changes. Past the quota `commit` gives -ENOSPC. After `abort`, a failed
 * `commit` or a crash, nothing of them is left. With `durable` they outlast a power cut.
 */
int bn_overlay_seed_begin(BnStore *store, BnRoot **staging);
int bn_overlay_seed_commit(BnStore *store, bool durable);
void bn_overlay_seed_abort(BnStore *store);

/* Whether the baseline's `path` is a seed, or lies in a directory that only a seed has. */
bool bn_overlay_is_seeded(BnStore *store, const char *path);

/* Makes all beneath `dir`, a directory of an overlay's own, durable. */
int bn_overlay_sync_tree(BnRoot *dir);

/* Copies the overlay, with its seeds, into the empty directory `to`. */
int bn_overlay_fork(BnStore *store, BnRoot *to);

/* Where what stands at a path comes from. */
typedef struct {
    bool own;         /* the overlay holds its content, or a directory's attributes */
    char *source;     /* the baseline's path that shows here, or NULL */
    char *original;   /* if `source` was copied through another hard link: its note then, or NULL */
    GPtrArray *names; /* of a directory: the names in it that the overlay decides */
} BnOrigin;

int bn_overlay_origin(BnStore *store, const char *path, BnOrigin *out);
void bn_origin_clear(BnOrigin *origin);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnOrigin, bn_origin_clear)

/* Whether what stands at `path` is the baseline's own `path`, neither copied nor renamed. */
bool bn_overlay_shows_baseline(BnStore *store, const char *path);

/*
 * Adds to `inodes`, a set that owns its uint64_t, each changed file that has hard links in the
 * baseline, at names that only a search can find.
 */
void bn_overlay_add_unseen_links(BnStore *store, GHashTable *inodes);

/* The baseline's `from` shows at `to`, and the overlay has no copy of it. */
typedef struct {
    char *from;
    char *to;
    mode_t mode;
} BnRename;

/* BnRename, by `to`. What a renamed directory holds is not listed. */
GPtrArray *bn_overlay_renames(BnStore *store);

/* When its names last changed, in nanoseconds since the epoch. */
uint64_t bn_overlay_last_change(BnStore *store);

/* What BnRemember said of the baseline's `path`, or NULL. */
char *bn_overlay_note(BnStore *store, const char *path);
/* The paths that have a note. The array owns them. */
GPtrArray *bn_overlay_noted(BnStore *store);

/* Whether the overlay has a say in what stands at `path`, or that nothing does. */
bool bn_overlay_decides(BnStore *store, const char *path);
/* Leaves `path`, which is no directory, to the baseline again, and drops its note. */
int bn_overlay_release_path(BnStore *store, const char *path);

/* Lets the baseline's directory `path` show through again, if it was removed or made anew. */
int bn_overlay_uncover_dir(BnStore *store, const char *path);

/* If `path` is a renamed directory, nothing of the baseline's shows in it any more. */
int bn_overlay_forget_source(BnStore *store, const char *path);

/* A file that has both the overlay's changes and the baseline's. Notes are as the baseline is now.
 */
typedef struct {
    char *path;
    char *note;
    GBytes *content;
    mode_t mode;
    char *ours;     /* the overlay's file, which has its other attributes */
    char *old_path; /* the name that either side has renamed it from, or NULL */
    char *old_note;
} BnMerged;

/* Stores it, and leaves nothing at `old_path`, at one stroke. */
int bn_overlay_put_merged(BnStore *store, const BnMerged *merged);

typedef enum {
    BN_NAME_WRITE,   /* it is about to be made, replaced, or first written to */
    BN_NAME_REMOVE,  /* it is about to be removed */
    BN_NAME_RENAMED, /* a rename has just replaced it; a failure is ignored */
} BnNameEvent;

/*
 * Has `listener` told of changes, from any thread and under none of the overlay's locks. It may
 * change the overlay itself, and may refuse with a negative errno. Call it before serving.
 */
typedef int (*BnListener)(void *data, const char *path, BnNameEvent event);
void bn_overlay_listen(BnStore *store, BnListener listener, void *data, GDestroyNotify free_data);

/*
 * For whoever is about to change the host. After `pin`, what stands at `path`, or that nothing
 * does, no longer depends on the baseline's `path` (unless it is unreadable), whose note becomes
 * `note` (NULL for none). `retain` forgets, at one stroke and durably, every change but the pinned
 * `paths`, given parents first. It may not run beside another call.
 */
int bn_overlay_pin(BnStore *store, const char *path, const char *note);
int bn_overlay_retain(BnStore *store, const GPtrArray *paths);

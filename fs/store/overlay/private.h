/*
 * Inside the overlay store.
 *
 * Names live in the journal alone, so each change of them is one appended line, and atomic. Content
 * lives in files that are named by number. A stored file is whole before the line that names it is
 * written, and is removed after the line that drops it; the next opening clears what a crash left.
 *
 * Locks, in this order:
 *   `changing` is held from the checks of a change to its commit. Its holder reads the layout
 *   freely. What takes time by a large file's size has been done by bn_overlay_prepare().
 *   `layout_lock` is read-locked by all other readers, and write-locked only to play a line.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "fs/store/overlay/layout.h"
#include "fs/store/overlay/overlay.h"
#include "fs/store/overlay/quota.h"

#define BN_OVERLAY_JOURNAL "journal"
#define BN_OVERLAY_FILES "files"
#define BN_OVERLAY_SEED "seed"

/* The number under which the seeds count against the quota. */
#define BN_SEED_CHARGE 0

typedef struct {
    BnHandle file;
    off_t end;
    off_t reserved; /* disk is allocated up to here */
    off_t compact_at;
    atomic_uint_fast64_t written; /* lines; `synced` of them are durable */
    atomic_uint_fast64_t synced;
} BnJournal;

typedef struct {
    BnStore store;
    BnStore *lower;
    BnStore *baseline; /* `lower`, with any seeds over it */
    BnRoot *files;
    BnRoot *seed; /* or NULL */
    BnRemember remember;
    void *context;
    GPtrArray *masks; /* BnRules */
    BnListener listener;
    void *listener_data;
    GDestroyNotify free_listener_data;
    BnQuota *quota;
    bool read_only;
    BnHandle lock;
    uint64_t salt;   /* keeps the inode numbers of two overlays apart */
    uint64_t device; /* the host directory's, which may be another after a reboot */
    atomic_uint_fast64_t next;

    GMutex changing;
    pthread_rwlock_t layout_lock;
    GMutex noting;           /* a leaf; guards the next */
    GHashTable *early_notes; /* of bn_overlay_prepare(), by what tells one state of a file */
    BnLayout *layout;
    BnJournal journal;
} BnOverlay;

static inline BnOverlay *bn_overlay_of(BnStore *store)
{
    return (BnOverlay *)store;
}

static inline int bn_overlay_announce(const BnOverlay *overlay, const char *path, BnNameEvent event)
{
    return overlay->listener ? overlay->listener(overlay->listener_data, path, event) : 0;
}

/* Holds `layout_lock` for reading until scope exit. */
typedef pthread_rwlock_t BnReading;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnReading, pthread_rwlock_unlock)

static inline BnReading *bn_overlay_read(BnOverlay *overlay)
{
    pthread_rwlock_rdlock(&overlay->layout_lock);
    return &overlay->layout_lock;
}

typedef struct {
    char text[sizeof "18446744073709551615"];
} BnStoredName;

static inline BnStoredName bn_stored_name(uint64_t number)
{
    BnStoredName name;

    g_snprintf(name.text, sizeof name.text, "%" G_GUINT64_FORMAT, number);
    return name;
}

static inline bool bn_slot_is_stored(const BnSlot *slot)
{
    return slot && (slot->flags & BN_NODE_STORED);
}

/* journal.c. All but the first two need `changing`. */

/* Sets `salt` and `layout`; makes the journal of a new overlay. */
bool bn_journal_open(BnOverlay *overlay, GError **error);
int bn_journal_sync(BnOverlay *overlay);
/* Writes a journal of `layout` into `dir`, at one stroke. */
int bn_journal_write(const BnOverlay *overlay, const BnLayout *layout, BnRoot *dir, bool durable);
/* Puts `layout`, which it takes over, in place of the overlay's. */
int bn_journal_replace(BnOverlay *overlay, BnLayout *layout);

/* The records of one change. */
typedef struct {
    BnOverlay *overlay;
    GString *line;
    bool frees; /* it may use the room that is kept for a full disk */
} BnEdit;

BnEdit bn_edit_begin(BnOverlay *overlay);
void bn_edit_clear(BnEdit *edit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnEdit, bn_edit_clear)
void bn_edit_add(BnEdit *edit, BnRecord record);
void bn_edit_name(BnEdit *edit, const BnSlot *dir, const char *name, uint64_t number, bool covers);
/* Makes them true, on disk and then in memory. Any BnSlotName, and any dropped BnSlot, is then
 * gone. */
int bn_edit_commit(BnEdit *edit);

/* stored.c: the files that hold content. */

/* A number for a new stored file, with `bytes` counted against the quota. */
int bn_stored_new(BnOverlay *overlay, uint64_t bytes, uint64_t *number);
void bn_stored_drop(BnOverlay *overlay, uint64_t number, bool is_dir);
/* Copies `from` to a new stored file, and describes it in *node. `made` may be NULL. */
int bn_stored_copy(BnOverlay *overlay, BnHandle from, const struct stat *st, bool content,
                   BnRecord *node, BnHandle *made);
/* Brings the stored files and the layout to agree, and counts what is not yet counted. */
int bn_stored_sweep(BnOverlay *overlay, bool count);

/* find.c and lookup.c. A BnLookup is good while its maker holds either lock. */

typedef struct {
    const char *path; /* that was walked; borrowed */
    BnSlot *parent;   /* NULL if the layout does not reach this far */
    BnSlotName *name; /* NULL if the overlay leaves this name to the baseline */
    BnSlot *slot;     /* what `name` leads to, or the root */
    char *source;     /* the baseline's path that may show here, or NULL */

    /* Set by bn_lookup_look(). */
    bool found;
    BnStat stat;
    bool backed;  /* something of the baseline's does show */
    BnSlot *file; /* the stored file or the tally that stands for it, or NULL */
} BnLookup;

void bn_lookup_clear(BnLookup *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnLookup, bn_lookup_clear)

/* Whether the baseline's `name` is kept from showing in the directory `dir`. */
bool bn_lookup_masks(const BnOverlay *overlay, const BnLookup *dir, const char *name);

/* Asks the layout alone. A whiteout is a place with neither `slot` nor `source`. */
int bn_lookup_walk(const BnOverlay *overlay, const char *path, BnLookup *out);
/* Sees what stands at a place. `lower` is the status of its `source`, if the caller has it. */
int bn_lookup_look(const BnOverlay *overlay, BnLookup *place, const BnStat *lower);
/* Both; *out is to be cleared even after a failure. */
int bn_lookup_find(const BnOverlay *overlay, const char *path, BnLookup *out);
int bn_lookup_list(const BnOverlay *overlay, const BnLookup *place, GPtrArray **entries);
/* A handle for the attributes or the content of what was found. */
int bn_lookup_open(const BnOverlay *overlay, const BnLookup *place, BnAccess access, BnHandle *out);

/* Gives the status of a stored file the identity and link count that the view knows. */
void bn_slot_present(const BnOverlay *overlay, const BnSlot *slot, BnStat *stat);
/* An id as BnSlot.origin has it, or back again. */
BnId bn_overlay_flip_id(const BnOverlay *overlay, BnId id);

int bn_overlay_stat(BnStore *store, const char *path, BnStat *out);
int bn_overlay_stat_children(BnStore *store, const char *dir, BnChild *children, size_t count);
int bn_overlay_list(BnStore *store, const char *dir, GPtrArray **entries);
int bn_overlay_readlink(BnStore *store, const char *path, char **target);
int bn_overlay_watch(BnStore *store, const char *dir, int inotify_fd, uint32_t mask);

/* copy-up.c */

/* What BnRemember said of a path, asked before `changing` is taken. */
typedef struct {
    char *source;
    char *note;
} BnMemo;

void bn_memo_clear(BnMemo *memo);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnMemo, bn_memo_clear)
/* `stat` is the baseline's, or NULL where the view shows a copy made through another link. */
int bn_memo_take(BnOverlay *overlay, const char *source, const BnStat *stat, BnMemo *memo);
/* Records that the baseline's thing at `place` no longer shows there. */
int bn_edit_cover(BnEdit *edit, const BnLookup *place, BnMemo *memo);

/* Under `changing`: brings the directory `path` into the layout. */
int bn_overlay_reach(BnOverlay *overlay, const char *path, BnSlot **dir);
/* With no lock held: gives what stands at `path` a stored file and a name of the overlay's own. */
int bn_overlay_copy_up(BnOverlay *overlay, const char *path, const BnId *expect, bool content);
int bn_overlay_prepare(BnStore *store, const char *path, const BnId *id, bool keeps);

/* file.c */

/* Takes over `handle`. Needs either lock. */
BnFile *bn_overlay_file_new(BnOverlay *overlay, const char *path, const BnLookup *place,
                            BnHandle *handle, BnAccess access);
int bn_overlay_open_file(BnStore *store, const char *path, BnAccess access, const BnId *expect,
                         BnFile **out);
int bn_overlay_reopen(BnFile *file, BnAccess access, BnFile **out);
int bn_overlay_stat_file(BnFile *file, BnStat *out);
int bn_overlay_sync(BnFile *file, bool data_only);
int bn_overlay_locate(BnFile *file, char **path);
int bn_overlay_alter(BnFile *file, const BnAlter *alter, BnFile *source);
int bn_overlay_name(BnFile *file, const char *path);
void bn_overlay_release(BnFile *file);

/* make.c and names.c */

int bn_overlay_make(BnStore *store, const char *path, const BnMake *what, BnStat *stat,
                    BnFile **out);
int bn_overlay_link(BnStore *store, const char *from, const char *to);
int bn_overlay_rename(BnStore *store, const char *from, const char *to, unsigned flags);
int bn_overlay_remove(BnStore *store, const char *path, bool is_dir);

/* Under `changing`: like bn_lookup_find(), with the parent in the layout and nothing there fine. */
int bn_lookup_claim(BnOverlay *overlay, const char *path, BnLookup *out);
/* Whether a whiteout has to stay behind when whatever gets this name goes. */
bool bn_lookup_covers(const BnLookup *place);
/* Records that `path` is given to node `number`, with a note if nothing stood there. */
int bn_edit_create(BnEdit *edit, const char *path, const BnLookup *place, uint64_t number);

/* seed.c */

/* Sets `seed` and `baseline` by what is on disk. */
int bn_overlay_load_baseline(BnOverlay *overlay);

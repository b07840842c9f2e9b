/*
 * What an overlay's journal says, in memory: the names that the overlay decides, and the nodes that
 * they lead to. Only records change it. Nothing here looks at a filesystem, or locks.
 */
#pragma once

#include "fs/store/overlay/record.h"

#define BN_ROOT_SLOT 1

typedef struct BnSlot BnSlot;

typedef struct {
    GHashTable *names; /* see bn_slot_name_of() */
    BnSlot *parent;
    uint64_t changed; /* nanoseconds; 0 where the stored directory's or the baseline's time holds */
    uint32_t subdirs;
    /* Not stored. */
    bool exposed; /* a caller may be changing the stored directory through a handle */
    bool plain;   /* known to pass neither its group nor an ACL on to what is made in it */
} BnSlotDir;

/*
 * A node of the journal. It lives while it has `names` or `links`. It is one of:
 *  - a directory, through which the baseline's `source` shows; with no `source`, the directory of
 *    its name in its parent's;
 *  - a stored file of any other type;
 *  - a pointer: the baseline's file at `source`, renamed but not copied;
 *  - a tally of the hard links that a file of the baseline has left.
 */
struct BnSlot {
    uint64_t number;
    BnSlotDir *dir; /* NULL for all but directories */
    char *source;
    BnId origin;
    uint32_t names;
    uint32_t links; /* the names of `origin` that still show in the baseline */
    uint32_t uid;
    uint32_t gid;
    uint16_t mode; /* the type; permissions too, for a directory that the host takes away */
    uint16_t flags;
};

typedef struct {
    BnSlot *slot; /* NULL: a whiteout */
    bool covers;  /* a whiteout has to stay behind when it goes */
    char name[];
} BnSlotName;

typedef struct {
    bool covered; /* the overlay has removed or copied what stood there */
    char *note;
} BnNote;

typedef struct {
    BnSlot *root;
    GHashTable *slots;   /* a set, by number */
    GHashTable *origins; /* from the device and inode number of an `origin` to its BnSlot */
    GHashTable *notes;   /* from a path of the baseline to BnNote */
    uint64_t next;
    size_t name_count;
    GPtrArray *loose; /* slots that the line being played may have left with no name */
} BnLayout;

BnLayout *bn_layout_new(void);
void bn_layout_free(BnLayout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnLayout, bn_layout_free)

BnSlot *bn_layout_slot(const BnLayout *layout, uint64_t number);
BnSlotName *bn_slot_find(const BnSlot *dir, const char *name);

/* BnSlotDir.names is a set of strings, each of them the end of a BnSlotName. */
static inline BnSlotName *bn_slot_name_of(void *key)
{
    return (BnSlotName *)((char *)key - offsetof(BnSlotName, name));
}

/* The record that would define `slot` as it is. */
BnRecord bn_slot_record(const BnSlot *slot);

/* A stored file that nothing leads to any more. */
typedef struct {
    uint64_t number;
    bool is_dir;
} BnDropped;

/*
 * Plays one line's records, and appends BnDropped to `dropped`, which may be NULL. After false, for
 * records that make no sense, the layout is fit only to be freed.
 */
bool bn_layout_play(BnLayout *layout, char *fields, GArray *dropped);

/* Plays a journal's lines, as bn_lines_read() gives them. NULL if they are damaged. */
BnLayout *bn_layout_replay(const char *bytes, size_t size, size_t *length);

/* Appends the fewest lines that give this layout. */
void bn_layout_dump(const BnLayout *layout, GString *out);

/* A receipt as a value: the steps of an apply, and its temporaries. */
#pragma once

#include "fs/draft/draft.h"
#include "fs/repo/files.h"

/* One path of the host, before and after. A mode is 0, and its note NULL, for nothing. */
typedef struct {
    const BnLayer *layer;
    char *path;
    BnGitRole role;
    char *git_dir; /* with a role */
    mode_t old_mode;
    mode_t new_mode;
    char *old_note;
    char *new_note;
    char *base;      /* the note that the draft had for it */
    uint64_t backup; /* the name of the old side in the receipt's directory; 0 for none */
    bool pending;    /* it may not have been taken */
    bool detached;   /* the draft does not show the host's file at this path */
} BnStep;

/* Something to take back when the run ends, or when its death is found. */
typedef struct {
    const BnLayer *layer;
    char *path;
    mode_t mode; /* the mode to give back to a directory; 0 for a temporary name to remove */
    char *lock;  /* one of git's locks, which is ours if it is the same inode as `path`; or NULL */
} BnTemporary;

typedef struct {
    BnRoot *parent;
    const char *name;
    BnRoot *dir;
    uint64_t begun; /* nanoseconds since the epoch */
    bool undoing;
    GPtrArray *steps;       /* BnStep, oldest first */
    GPtrArray *temporaries; /* BnTemporary */
} BnReceipt;

/* An empty one that has no directory, and so cannot be saved. */
BnReceipt *bn_receipt_new(void);
void bn_receipt_free(BnReceipt *receipt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnReceipt, bn_receipt_free)

BnStep *bn_receipt_add_step(BnReceipt *receipt, const BnLayer *layer, const char *path);
BnTemporary *bn_receipt_add_temporary(BnReceipt *receipt, const BnLayer *layer, const char *path);

/*
 * Changing many paths of the host, for apply and for undo.
 *
 * All that is new is first made under temporary names, where a full disk costs nothing; only then
 * is each renamed into place. The receipt knows of every temporary name before it is made.
 */
#pragma once

#include "fs/draft/apply/receipt.h"

/* Told how far the present `phase` has come. */
typedef struct {
    void (*report)(const char *phase, unsigned done, unsigned total, void *data);
    void *data;
} BnProgress;

/* What to do at one path. It owns its strings, but for `git_dir`, and its content. */
typedef struct {
    const BnLayer *layer;
    char *path;
    BnGitRole role;
    const char *git_dir;
    BnStat old;      /* what must still stand there */
    char *old_ref;   /* of a ref: the value that it must still have */
    mode_t new_mode; /* 0 to remove */

    /* The new thing is `content`, or else `from` in `source`; with neither, a directory. */
    GBytes *content;
    BnStore *source;
    char *from;
    bool share;    /* `source` is a direct store, whose very file may be linked into place */
    char *link_to; /* a file of the host to link, if that can be done */
    bool fresh;    /* give it the present time */
    bool unpack;   /* a ref that has to leave packed-refs too */

    char *staged; /* set by the transfer */
    void *data;   /* the caller's */
} BnMove;

typedef struct {
    BnReceipt *receipt;
    const BnProgress *progress; /* or NULL */
    GPtrArray *moves;           /* BnMove; in the order of their taking, once staged */
} BnTransfer;

BnTransfer *bn_transfer_new(BnReceipt *receipt, const BnProgress *progress);
void bn_transfer_free(BnTransfer *transfer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnTransfer, bn_transfer_free)

BnMove *bn_transfer_add(BnTransfer *transfer, const BnLayer *layer, const char *path);

/* Makes all that is new under temporary names. The host gets no other change that lasts. */
bool bn_transfer_stage(BnTransfer *transfer, GError **error);
/* Makes the staged files and the receipt's directory durable, and saves the receipt. */
bool bn_transfer_commit(BnTransfer *transfer, GError **error);
/* Takes the moves, durably. It stops at a path that the host has changed meanwhile. */
bool bn_transfer_run(BnTransfer *transfer, GError **error);

/* Takes back the receipt's temporaries, whoever left it. The receipt is not saved. */
bool bn_transfer_tidy(BnReceipt *receipt, GError **error);

void bn_progress_report(const BnProgress *progress, const char *phase, unsigned done,
                        unsigned total);
/* Sets *error to "cannot `verb` PATH: cause". */
bool bn_layer_fail(GError **error, int result, const char *verb, const BnLayer *layer,
                   const char *path);

/* Between apply-stage.c and transfer.c. */

/* git's lock for the file that a move changes, or NULL. */
char *bn_move_lock(const BnMove *move);
/* Whether it changes only the attributes of a directory. */
bool bn_move_alters_dir(const BnMove *move);

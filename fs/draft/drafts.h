/* Inside fs/draft: the directory that holds a workspace's drafts, and the label of each. */
#pragma once

#include "fs/draft/draft.h"

/*
 * The drafts' directory, locked for the moment in which a draft is made, locked or taken away. So
 * nobody finds one half made, and a look at a draft's lock never makes a mount fail.
 */
typedef struct {
    BnRoot *root;
    BnHandle lock;
} BnDrafts;

#define BN_NO_DRAFTS ((BnDrafts){.lock = BN_NO_HANDLE})

bool bn_drafts_open(const BnWorkspace *workspace, BnDrafts *out, GError **error);
int bn_drafts_lock(BnRoot *root, BnDrafts *out);
void bn_drafts_close(BnDrafts *locked);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnDrafts, bn_drafts_close)

/* bn_draft_name_check(), but the program's own names pass too. */
bool bn_drafts_name_check(const char *name, GError **error);
/* Opens a draft's directory; with an error that says so if there is none. */
BnRoot *bn_drafts_find(const BnDrafts *locked, const BnWorkspace *workspace, const char *name,
                       GError **error);
/* Unlocks the directory, and removes the draft `name` unless it is locked: -EWOULDBLOCK. */
int bn_drafts_remove(BnDrafts *locked, const char *name);
/* A name of the program's own that is not taken. */
char *bn_drafts_spare_name(void);
bool bn_drafts_fail_in_use(const char *name, GError **error);

typedef struct {
    int64_t created;
    bool empty;
} BnLabel;

/* -ENOENT for a draft that has none yet, -EPROTONOSUPPORT for another version, else -EBADMSG. */
int bn_label_read(BnRoot *dir, BnLabel *out);
int bn_label_write(BnRoot *dir, bool empty);

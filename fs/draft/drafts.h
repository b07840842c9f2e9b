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
} BnShelf;

#define BN_NO_SHELF ((BnShelf){.lock = BN_NO_HANDLE})

bool bn_shelf_open(const BnWorkspace *workspace, BnShelf *out, GError **error);
int bn_shelf_lock(BnRoot *root, BnShelf *out);
void bn_shelf_close(BnShelf *shelf);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnShelf, bn_shelf_close)

/* bn_draft_name_check(), but the program's own names pass too. */
bool bn_shelf_name_check(const char *name, GError **error);
/* Opens a draft's directory; with an error that says so if there is none. */
BnRoot *bn_shelf_find(const BnShelf *shelf, const BnWorkspace *workspace, const char *name,
                      GError **error);
/* Closes the shelf, and removes the draft `name` unless it is locked: -EWOULDBLOCK. */
int bn_shelf_remove(BnShelf *shelf, const char *name);
/* A name of the program's own that is not taken. */
char *bn_shelf_spare_name(void);
bool bn_shelf_fail_in_use(const char *name, GError **error);

typedef struct {
    int64_t created;
    bool empty;
} BnLabel;

/* -ENOENT for a draft that has none yet, -EPROTONOSUPPORT for another version, else -EBADMSG. */
int bn_label_read(BnRoot *dir, BnLabel *out);
int bn_label_write(BnRoot *dir, bool empty);

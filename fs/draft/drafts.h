/* The directory that holds a workspace's drafts, the label of each, and calls that open none. */
#pragma once

#include "fs/draft/parts.h"
#include "fs/host/workspace.h"

/*
 * Refuses, as a wrong call, a name that a user may not give. The calls below also take such a name
 * after a leading dot: that is a draft of the program's own, which is not listed.
 */
bool bn_draft_name_check(const char *name, GError **error);

bool bn_draft_exists(const BnWorkspace *workspace, const char *name);
/* Refuses a draft that is missing or locked. */
bool bn_draft_check_idle(const BnWorkspace *workspace, const char *name, GError **error);
/* Removes a draft, even a damaged one, with its undo record. Refused while it is locked. */
bool bn_draft_discard(const BnWorkspace *workspace, const char *name, GError **error);
/* Removes the program's own drafts that nobody has locked, and what a crash left half made. */
void bn_drafts_sweep(const BnWorkspace *workspace);

typedef struct {
    char *name;
    uint64_t size;   /* bytes on disk, with seeds and the undo record */
    int64_t created; /* seconds since the epoch */
    int64_t changed;
    uint64_t snapshot_size; /* bytes on disk of its snapshots' content, which drafts share */
    bool in_use;            /* locked */
    bool pinned;
    bool empty;
} BnDraftInfo;

/* BnDraftInfo by name, of the drafts in `drafts`: a workspace's BN_STATE_DRAFTS. */
GPtrArray *bn_drafts_list(BnRoot *drafts, GError **error);

/* The rest is for fs/draft alone. */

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

bool bn_drafts_is_locked(BnRoot *drafts, const char *name);

/* Whether the draft has been used with a repository outside its workspace. */
bool bn_drafts_has_layers(BnRoot *drafts, const char *name);

/*
 * If there is no draft `name`, but the workspace had one under an earlier path, brings that here.
 * Else returns the path of a workspace that is gone and has a draft of the name, or NULL.
 */
char *bn_drafts_follow_move(const BnDrafts *locked, const BnWorkspace *workspace, const char *name);

#define BN_LABEL_VERSION 2

typedef struct {
    uint64_t version; /* 0 for a label that is yet to be written */
    int64_t created;
    uint64_t ino; /* of the workspace's directory, like `birth`; 0 if not known */
    uint64_t birth;
    bool empty;
    bool pinned;
} BnLabel;

/* Inode numbers are reused, so without a time of birth nothing is certain. */
static inline bool bn_label_is_of(const BnLabel *label, const BnId *workspace)
{
    return label->birth && label->birth == workspace->birth && label->ino == workspace->ino;
}

/* -ENOENT for a draft that has none yet, -EPROTONOSUPPORT for a later version, else -EBADMSG. */
int bn_label_read(BnRoot *dir, BnLabel *out);
/* False if the draft is missing, or its label unfit. */
bool bn_draft_read_label(const BnWorkspace *workspace, const char *name, BnLabel *out);
/* Writes it in the present version, as of a draft over `workspace`. */
int bn_label_write(BnRoot *dir, const BnLabel *label, BnRoot *workspace);
int bn_label_sync(BnRoot *dir);

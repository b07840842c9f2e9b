/*
 * The drafts of a workspace, by name. A draft is an overlay of the workspace, and perhaps further
 * layers over host directories that lie outside it.
 */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"
#include "fs/store/overlay/overlay.h"

typedef struct BnDraft BnDraft;

/*
 * Refuses, as a wrong call, a name that a user may not give. The calls below also take such a name
 * after a leading dot: that is a draft of the program's own, which is not listed.
 */
bool bn_draft_name_check(const char *name, GError **error);

typedef enum {
    BN_DRAFT_READ = 0,        /* no lock; as BnOverlaySetup.read_only */
    BN_DRAFT_WRITE = 1 << 0,  /* locked, across fork too; refused while another has it so */
    BN_DRAFT_CREATE = 1 << 1, /* with WRITE: made if it is missing */
    BN_DRAFT_EMPTY = 1 << 2,  /* with CREATE: nothing beneath it; refused of a draft that has */
} BnDraftFlags;

bool bn_draft_exists(const BnWorkspace *workspace, const char *name);
/* The workspace need not outlive the draft. `quota` holds for each layer; 0 for none. */
BnDraft *bn_draft_open(const BnWorkspace *workspace, const char *name, BnDraftFlags flags,
                       uint64_t quota, GError **error);
void bn_draft_free(BnDraft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnDraft, bn_draft_free)

const char *bn_draft_name(const BnDraft *draft);
BnRoot *bn_draft_dir(const BnDraft *draft);
/* Whether this opening made it. */
bool bn_draft_is_new(const BnDraft *draft);
bool bn_draft_is_empty(const BnDraft *draft);

typedef struct {
    char *name;     /* "" for the workspace's */
    BnRoot *host;   /* the directory that `apply` writes to */
    BnStore *store; /* an overlay */
} BnLayer;

/* A string that stands for `path` in `layer`, for a table that holds paths of several layers. */
char *bn_layer_key(const BnLayer *layer, const char *path);

/* BnLayer, the workspace's first. Borrowed, as is the workspace's store. */
const GPtrArray *bn_draft_layers(const BnDraft *draft);
BnStore *bn_draft_store(const BnDraft *draft);

/*
 * The store of the layer over `host`, a repository's directory. It is made if new, under `name`,
 * which is spelled like a draft's; refused if that name stands for another directory. Borrowed.
 */
BnStore *bn_draft_layer(BnDraft *draft, const char *name, BnRoot *host, GError **error);

/* Has bn_draft_free() remove it, unless another process still holds its lock. */
void bn_draft_doom(BnDraft *draft);

/* Makes the draft `name`, whole or not at all, as a copy of `from`. Refused if it exists. */
bool bn_draft_fork(const BnWorkspace *workspace, const BnDraft *from, const char *name,
                   GError **error);

/* Removes a draft, even a damaged one, with its undo record. Refused while it is locked. */
bool bn_draft_discard(const BnWorkspace *workspace, const char *name, GError **error);
/* Removes the program's own drafts that nobody has locked, and what a crash left half made. */
void bn_drafts_sweep(const BnWorkspace *workspace);

typedef struct {
    char *name;
    uint64_t size;   /* bytes on disk, with seeds and the undo record */
    int64_t created; /* seconds since the epoch */
    int64_t changed;
    bool in_use; /* locked */
    bool empty;
} BnDraftInfo;

/* BnDraftInfo by name, of the drafts in `drafts`: a workspace's BN_STATE_DRAFTS. */
GPtrArray *bn_drafts_list(BnRoot *drafts, GError **error);

/*
 * The drafts of a workspace, by name. A draft is an overlay of the workspace, and perhaps further
 * layers over host directories that lie outside it.
 */
#pragma once

#include "fs/draft/drafts.h"
#include "fs/draft/merge/bases.h"
#include "fs/policy/settings.h"
#include "fs/store/overlay/overlay.h"

typedef struct BnDraft BnDraft;

typedef enum {
    BN_DRAFT_READ = 0,        /* no lock; as BnOverlaySetup.read_only */
    BN_DRAFT_WRITE = 1 << 0,  /* locked, across fork too; refused while another has it so */
    BN_DRAFT_CREATE = 1 << 1, /* with WRITE: made if it is missing */
    BN_DRAFT_EMPTY = 1 << 2,  /* with CREATE: nothing beneath it; refused of a draft that has */
    BN_DRAFT_SERVE = 1 << 3,  /* with WRITE: programs may work in it, git among them */
    BN_DRAFT_PIN = 1 << 4,    /* with CREATE: a new one is pinned; see fs/draft/pinning.h */
} BnDraftFlags;

/* The workspace need not outlive the draft. `quota` holds for each layer; 0 for none. */
BnDraft *bn_draft_open(const BnWorkspace *workspace, const char *name, BnDraftFlags flags,
                       uint64_t quota, GError **error);
void bn_draft_free(BnDraft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnDraft, bn_draft_free)

const char *bn_draft_name(const BnDraft *draft);
BnRoot *bn_draft_dir(const BnDraft *draft);
/* Makes durable that the draft exists, which making it does not wait for. */
int bn_draft_sync_label(const BnDraft *draft);
/* Whether this opening made it. */
bool bn_draft_is_new(const BnDraft *draft);
bool bn_draft_is_empty(const BnDraft *draft);
bool bn_draft_is_pinned(const BnDraft *draft);
/* In seconds since the epoch. */
int64_t bn_draft_created(const BnDraft *draft);
/* The directory that has it and the workspace's other drafts. */
BnRoot *bn_draft_siblings(const BnDraft *draft);

typedef struct {
    char *name;     /* "" for the workspace's */
    BnRoot *host;   /* the directory that `apply` writes to */
    BnStore *store; /* an overlay */
    BnBases *bases;
    BnStore *snapshot; /* or NULL */
    BnStore *aside;    /* whichever of the snapshot and the host is not beneath `store` */
} BnLayer;

bool bn_draft_has_snapshot(const BnDraft *draft);
/* Has a pinned draft's changes show over the host as it is now, or over its snapshots again. */
void bn_draft_stand_on_host(const BnDraft *draft, bool on_host);
/* Puts the snapshot in the layer's directory beneath it, if there is one. */
bool bn_draft_load_snapshot(const BnDraft *draft, BnLayer *layer, GError **error);
/* Removes them, durably. It then stands on the host. */
int bn_draft_drop_snapshots(const BnDraft *draft);

/* A string that stands for `path` in `layer`, for a table that holds paths of several layers. */
char *bn_layer_key(const BnLayer *layer, const char *path);

/* BnLayer, the workspace's first. Borrowed, as is the workspace's store. */
const GPtrArray *bn_draft_layers(const BnDraft *draft);
BnStore *bn_draft_store(const BnDraft *draft);

/* The store of the layer over `host`, a repository's directory. It is made if new. Borrowed. */
BnStore *bn_draft_layer(BnDraft *draft, BnRoot *host, GError **error);

/* Has bn_draft_free() remove it, unless another process still holds its lock. */
void bn_draft_doom(BnDraft *draft);

/* Keeps renames from leading round the `hide` and `deny` patterns that it now remembers. */
bool bn_draft_mask(const BnDraft *draft, GError **error);

/* The layer that has the absolute path `dir`, and in *path the rest of that; or NULL. */
const BnLayer *bn_draft_layer_of(const BnDraft *draft, const char *dir, const char **path);

/* A directory beside the draft, which the next sweep removes once `lock` is closed. */
int bn_draft_scratch(const BnDraft *draft, BnRoot **dir, BnHandle *lock);

/* Makes the draft `name`, whole or not at all, as a copy of `from`. Refused if it exists. */
bool bn_draft_fork(const BnWorkspace *workspace, const BnDraft *from, const char *name,
                   GError **error);

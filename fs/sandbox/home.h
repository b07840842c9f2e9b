/*
 * What a private home's daemon serves. All sandboxes that use the home, of whatever workspace,
 * bind this one mount, so the kernel has one inode for each file: one set of locks, one set of
 * pages.
 *
 *   workspaces/KEY/home/        the home's dot-names; homes/NAME/ with --home NAME
 *   .../home/elsewhere/LABEL/   other private places; no sandbox sees this name
 *
 * Sandboxes differ in what they mount on it, so each asks for its mount points when it joins.
 */
#pragma once

#include "fs/host/workspace.h"
#include "fs/mounts/control.h"
#include "fs/sandbox/map.h"
#include "fs/store/stubs.h"
#include "fs/view/session/session.h"

/* In the mount. */
#define BN_HOME_AT "/home"

typedef struct {
    const char *at;
    BnStore *store;
    BnGate *gate;
} BnHomePart;

typedef struct {
    BnSettings settings;
    BnTree *tree;
    BnAudit *audit; /* has no file: each record goes to the log of the run that caused it */
    BnHomePart parts[2];
    BnView *view; /* borrowed, once mounted */
    unsigned runs;
    struct BnHomeRun *last; /* while there are none: the last, which still holds its stubs */
} BnHome;

extern const BnControlOps bn_home_ops;

/* The directory in the state directory, made if missing. */
BnRoot *bn_home_open(const BnWorkspace *workspace, const BnSettings *settings, GError **error);

/* The settings must outlive the result. */
BnHome *bn_home_new(BnRoot *root, const BnSettings *settings, GError **error);
void bn_home_free(BnHome *home);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnHome, bn_home_free)

/* Where a private place of a map lies in the mount. */
char *bn_home_source(const BnPlace *place);
/* Where a `path` of that place lies in the private home's directory. */
char *bn_home_stored_path(const BnPlace *place, const char *path);

/* The words to join with. */
GStrv bn_home_request(const BnWorkspace *workspace, const BnSettings *settings, const BnMap *map);

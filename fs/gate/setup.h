/* Making a gate, which takes the same short time whatever the size of the workspace. */
#pragma once

#include "fs/gate/gate.h"
#include "fs/gate/links.h"
#include "fs/host/workspace.h"
#include "fs/policy/settings.h"

typedef enum {
    BN_GATE_WORKSPACE,  /* rules, default protection, links and hard links */
    BN_GATE_REPOSITORY, /* a repository's directory outside the workspace: the same, less rules */
    BN_GATE_PRIVATE,    /* a sandbox's own home or cache, where the sandbox is the wall */
} BnGateKind;

/* Everything is copied, but for the store, the rules and the log, which outlive the gate. */
typedef struct {
    BnGateKind kind;
    BnStore *store;
    const BnSettings *settings;
    BnAudit *audit;             /* NULL: nothing is logged */
    const char *workspace;      /* the workspace's canonical path */
    const char *view_path;      /* where callers see the store's root; NULL if it is not mounted */
    const char *const *aliases; /* other absolute paths that mean the store's root; or NULL */
    const char *const *hidden;  /* absolute paths to hide if they lie inside; or NULL */
    const char *const *follow;  /* beside the setting's; or NULL */
    const GPtrArray *protect;   /* BnRules, beside the setting's; or NULL */
    bool sandboxed;             /* every caller is under `run` */
} BnGateSetup;

BnGate *bn_gate_new(const BnGateSetup *setup);
/*
 * A gate over the workspace or a draft of it. The caller sets `store` and `settings`, and for a
 * mount `audit`, `view_path`, `follow` and `sandboxed`; the rest is filled in here.
 */
BnGate *bn_workspace_gate(const BnWorkspace *workspace, BnGateSetup setup);
/* How it resolves links. The first alias of a workspace's is the workspace's own path. */
const BnLinks *bn_gate_links(const BnGate *gate);
void bn_gate_free(BnGate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnGate, bn_gate_free)

/*
 * Notes in the log the hooks and config that repositories made through this gate have been left
 * with, and returns whether there is such a repository. For when a user of the gate has asked its
 * last question; bn_gate_free() does it if nobody has.
 */
bool bn_gate_conclude(BnGate *gate);

/* A workspace that the user named: its root, its state directory, and a gate over it. */
#pragma once

#include "fs/gate/gate.h"

/* The state directory has WORKSPACES/KEY for each workspace, and the other two in that. */
#define BN_STATE_WORKSPACES "workspaces"
#define BN_STATE_LABEL "workspace" /* a file that holds the workspace's path */
#define BN_STATE_DRAFTS "drafts"

typedef struct {
    BnRoot *root;
    const char *path; /* canonical */
    char *given;      /* absolute, as the user spelled it */
    char *key;        /* a file name that stands for this workspace */
} BnWorkspace;

/* `named` is NULL for the current directory, which may then not be the home directory. */
BnWorkspace *bn_workspace_open(const char *named, GError **error);
void bn_workspace_free(BnWorkspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnWorkspace, bn_workspace_free)

/* The directory `part` of the workspace's state, made if missing: its drafts, "home", "log", ... */
BnRoot *bn_workspace_state(const BnWorkspace *workspace, const char *part, GError **error);
/* Where that is, or would be. Nothing is made. */
char *bn_workspace_state_path(const BnWorkspace *workspace, const char *part);

/* The audit log's file: the setting's, or the one in the state directory. Nothing is made. */
char *bn_workspace_log_path(const BnWorkspace *workspace, const BnSettings *settings);
/* Opens that log. One that would lie in the view is refused. */
BnAudit *bn_workspace_audit(const BnWorkspace *workspace, const BnSettings *settings,
                            GError **error);

/*
 * A gate over the workspace or a draft of it. The caller sets `store` and `settings`, and for a
 * mount `audit`, `view_path`, `follow` and `sandboxed`; the rest is filled in here.
 */
BnGate *bn_workspace_gate(const BnWorkspace *workspace, BnGateSetup setup);

/* A workspace that the user named: its root and its state directory. */
#pragma once

#include "fs/root/root.h"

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

/* Whether the canonical `path` has ever been used as a workspace. */
bool bn_workspace_is_known(const char *path);

/* The directory `part` of the workspace's state, made if missing: its drafts, "home", "log", ... */
BnRoot *bn_workspace_state(const BnWorkspace *workspace, const char *part, GError **error);
/* Where that is, or would be. Nothing is made. */
char *bn_workspace_state_path(const BnWorkspace *workspace, const char *part);

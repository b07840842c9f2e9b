/*
 * What git and jj need from outside a workspace. Finding it reads the host, so it is done before
 * serving starts, and costs a few system calls. Arrays own their strings, which are absolute paths,
 * and are never NULL.
 */
#pragma once

#include "fs/root/root.h"

typedef struct {
    char *path;
    char *text;
} BnStandIn;

typedef struct {
    /* "a linked git worktree", "a second jj workspace", ...; NULL if it all lies inside. */
    const char *kind;
    /* Canonical directories to graft with BN_GATE_REPOSITORY, none beneath another. */
    GPtrArray *dirs;
    /* If a repository does not point back to the workspace: why, in a sentence. It is left out. */
    char *doubt;
    /* This repository's and this workspace's directories in jj's user config, where they exist. */
    GPtrArray *jj_config;
    /*
     * BnStandIn: read-only files for a sandbox alone, where jj's config is still in the repository.
     * A newer jj would move it into the sandbox's home, and lose it for the host; with these it
     * finds the move done. An older jj does not look at them.
     */
    GPtrArray *jj_stand_ins;
} BnRepoNeeds;

BnRepoNeeds *bn_repo_needs_find(BnRoot *workspace);
void bn_repo_needs_free(BnRepoNeeds *needs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnRepoNeeds, bn_repo_needs_free)

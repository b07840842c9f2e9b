/*
 * The life of a daemon that runs share. There are two kinds: one serves a sandbox's "/", with the
 * view in it, and the other a private home. It belongs to no run: it has its own session, keeps
 * nothing of its starter's open, and ends after its last run.
 */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"
#include "fs/sandbox/map.h"

typedef struct {
    const BnWorkspace *workspace;
    const BnSettings *settings;
    const BnMap *map;
    BnRoot *home; /* to serve that; NULL to serve the view */
} BnService;

typedef struct {
    BnRoot *dir;
    const char *name;
    int listener;
    int first; /* the connection of the run that starts it */
    int last;  /* that of the run whose leaving ends it; until then -1 */
} BnServiceSocket;

/* For a new process. Until it mounts, it dies with `parent`, unless that is 0. */
_Noreturn void bn_service_run(const BnService *service, BnServiceSocket *socket, pid_t parent);

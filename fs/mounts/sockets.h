/*
 * Finding daemons by their control sockets, which lie in the runtime directory. A socket's name
 * stands for the view that its daemon serves, so whoever wants that view looks nowhere else.
 */
#pragma once

#include "fs/root/root.h"

BnRoot *bn_sockets_open(GError **error);

/*
 * `digest` is of all that shapes the view, in hex. `workspace` is a canonical path, or NULL for a
 * private home; `draft` may be NULL.
 */
char *bn_sockets_name(const char *workspace, const char *draft, const char *digest);

/*
 * A connection to the daemon of that name; or, with *listens, a new socket for one that the caller
 * is to start. Of many that ask at once, one listens. Returns a negative errno on failure.
 */
int bn_sockets_claim(BnRoot *sockets, const char *name, bool *listens);

typedef struct {
    pid_t pid;
    bool answers; /* if not, it is stopped, stuck or still starting, and the rest is unknown */
    int runs;
    int seconds; /* for which it stays with no runs */
} BnDaemonState;

/* BnDaemonState of each daemon of a workspace, or of all for NULL. Waits a few seconds at most. */
GArray *bn_daemons_survey(const char *workspace);

/* The same, but those with no runs end, and have ended on return unless they do not answer. */
GArray *bn_daemons_stop(const char *workspace);

/* Ends the idle daemons of one draft, or for NULL those of none; but not the one named `spared`. */
void bn_daemons_give_way(const char *workspace, const char *draft, const char *spared);

/* The socket of a `mount`, which hears only the two requests below. */
typedef struct {
    BnRoot *dir;
    char *name;
    int listener; /* starts as -1 */
} BnMountSocket;

bool bn_mount_socket_listen(const char *workspace, const char *draft, BnMountSocket *out,
                            GError **error);
void bn_mount_socket_clear(BnMountSocket *socket);

/* Has each daemon of one draft, or for NULL of none, make a checkpoint and catch up with the host.
 */
bool bn_daemons_checkpoint(const char *workspace, const char *draft, const char *cause,
                           GError **error);

typedef struct {
    BnRoot *view; /* the workspace in the daemon's mount, which stays until this is cleared */
    int clone;
    int connection;
} BnVisiting;

#define BN_NOT_VISITING ((BnVisiting){NULL, -1, -1})

/* Leaves *out as it is if no daemon has the draft. May fork. */
bool bn_daemon_visit(const char *workspace, const char *draft, BnVisiting *out, GError **error);
void bn_visiting_clear(BnVisiting *visit);

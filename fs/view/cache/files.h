/*
 * The open files of a view: at most one for each node, shared by all who use it.
 *
 * The least recently used are closed, to be opened again by name, so their number is bounded. Only
 * a file that has lost its names stays open until its node is freed. Lock order: this, then the
 * node table.
 */
#pragma once

#include "fs/view/cache/nodes.h"

typedef struct BnFiles BnFiles;

BnFiles *bn_files_new(BnNodes *nodes);
/* Before the nodes are freed. */
void bn_files_free(BnFiles *files);

/*
 * The node's file, with at least `access`. If it has to be opened, that is by one of `paths`, or
 * else by way of the file that is kept; -ESTALE if neither leads to it.
 */
int bn_files_get(BnFiles *files, BnNode *node, const char *const *paths, BnAccess access,
                 BnFile **out);
/* The file that is kept, and the path that it was opened by; NULL if there is none. */
BnFile *bn_files_peek(BnFiles *files, BnNode *node);
char *bn_files_last_path(BnFiles *files, BnNode *node);

/* Keeps a file that was just made. */
void bn_files_adopt(BnFiles *files, BnNode *node, const char *path, BnFile *file);
/* Keeps the node's file, so that it outlives the name `path`. */
int bn_files_keep(BnFiles *files, BnNode *node, const char *path);
/* The same for a name that a request is about to take. */
int bn_files_keep_removed(BnFiles *files, BnNode *node, const char *path);
/* Waits, briefly, for the files that were just removed to be forgotten and closed. */
void bn_files_await_room(BnFiles *files);
/* Lets go of the node's file: it is no longer the one to read, or the node is about to go. */
void bn_files_drop(BnFiles *files, BnNode *node);

/* Where the daemon sees opens, a file is closed with its last. */
void bn_files_count_open(BnFiles *files, BnNode *node);
void bn_files_count_close(BnFiles *files, BnNode *node);

/*
 * Gives up write access to files not used since the last sweep, since the host cannot run a program
 * that is open for writing. Returns whether another sweep is needed.
 */
bool bn_files_sweep(BnFiles *files);

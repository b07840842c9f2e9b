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

/* The file that is kept, or NULL. `*upgrades`, if asked for, is for bn_files_offer(). */
BnHeld *bn_files_get(BnFiles *files, BnNode *node, bool uses, uint32_t *upgrades);
/* The path that it was opened by, or NULL. */
char *bn_files_last_path(BnFiles *files, BnNode *node);
/* As BnTarget.keep. `upgrades` is NULL for a file that was just made. */
bool bn_files_offer(BnFiles *files, BnNode *node, uint32_t *upgrades, const char *path,
                    BnHeld *file, bool changes, bool wanted);

/* Whether one more removed file can be kept open, and leave descriptors for all else. May wait. */
bool bn_files_can_keep_removed(BnFiles *files);
/* A request has taken a name of it. */
void bn_files_note_removed(BnFiles *files, BnNode *node);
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

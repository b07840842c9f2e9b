/*
 * Collects inotify's events into the next batch. An event does not say who caused it, so requests
 * announce the names that they make and take, and those echoes are left out. Safe from any thread.
 */
#pragma once

#include "fs/view/cache/hints.h"
#include "fs/view/cache/watches.h"

typedef struct BnEvents BnEvents;

BnEvents *bn_events_new(BnWatches *watches);
void bn_events_free(BnEvents *events);

/* Before a request makes or takes a name; and after, if it failed. `event` is inotify's. */
void bn_events_expect(BnEvents *events, const BnNode *dir, const char *name, uint32_t event);
void bn_events_retract(BnEvents *events, const BnNode *dir, const char *name, uint32_t event);
/* Before a request alters a node, and after. See BnNode.echoes. */
void bn_events_alter(BnEvents *events, BnNode *node, bool done);

/* Reads what waits. Returns whether another has changed a name that is not dealt with yet. */
bool bn_events_gather(BnEvents *events);
bool bn_events_any(BnEvents *events);

/* One thread at a time takes a batch, deals with it, and hands back what has to wait. */
BnHints *bn_events_take(BnEvents *events, unsigned *serial);
void bn_events_finish(BnEvents *events, const BnHints *left);

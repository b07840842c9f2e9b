/*
 * Brings the node table and the kernel's caches up to date with a batch of inotify events.
 *
 * An event does not say who caused it. So it is taken only as a hint where to look: a name that is
 * already as the table has it came from a request, and the kernel knows of it.
 */
#pragma once

#include "fs/view/view.h"

typedef struct BnRecheck BnRecheck;

BnRecheck *bn_recheck_new(BnView *view);
void bn_recheck_free(BnRecheck *recheck);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnRecheck, bn_recheck_free)

/* An event for `name` in a directory, or with "" for the directory itself. Takes no lock. */
void bn_recheck_add(BnRecheck *recheck, uint64_t dir, const char *name, uint32_t mask);

/* Deals with what was added. Returns whether some of it has to wait for the next call. */
bool bn_recheck_run(BnRecheck *recheck);

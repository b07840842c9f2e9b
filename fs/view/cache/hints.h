/* A batch of inotify events, folded into one hint for each name. It has no lock. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/inotify.h>

#define BN_APPEARED (IN_CREATE | IN_MOVED_TO)
#define BN_VANISHED (IN_DELETE | IN_MOVED_FROM)
#define BN_ENTRIES IN_ACCESS /* of a directory; inotify is never asked for this bit */

typedef struct {
    uint64_t dir;
    uint32_t mask;
    uint32_t heard; /* the part of `mask` that inotify gave, and no mere doubt */
    bool gone;      /* by the last event */
    char name[];    /* "" for the directory itself */
} BnHint;

typedef struct {
    GPtrArray *all; /* in the order of their first events */
    GHashTable *by_name;
} BnHints;

BnHints *bn_hints_new(void);
void bn_hints_free(BnHints *hints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnHints, bn_hints_free)

BnHint *bn_hints_find(const BnHints *hints, uint64_t dir, const char *name);
BnHint *bn_hints_add(BnHints *hints, uint64_t dir, const char *name, uint32_t mask);

/*
 * An open file as the gate's users hold it. It keeps the file alive and spares opening it again;
 * only an operation of the gate can read or change anything through it.
 */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>

#include "fs/base/file.h"

typedef struct BnFile BnHeld;

BnHeld *bn_held_ref(BnHeld *file);
void bn_held_unref(BnHeld *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnHeld, bn_held_unref)

/* Counts it in `*tally` until it is closed; NULL takes it out of its count. */
void bn_held_count(BnHeld *file, atomic_uint *tally);

bool bn_held_writes(const BnHeld *file);
/* The same file, open only for reading; NULL if it had better stay as it is. */
BnHeld *bn_held_demote(BnHeld *file);
/* Whether it is one that a copy would replace, and would then show old content. */
bool bn_held_is_original(const BnHeld *file);
/* Whether it has no name left, and nobody would miss its room if it were closed a little later. */
bool bn_held_may_linger(BnHeld *file);

/* A description of a file of its own, which can do nothing but hold locks. */
typedef struct BnLock BnLock;

/* One that holds none, and that others are made from. */
int bn_lock_anchor(BnHeld *file, BnLock **out);
/* `access` is O_RDONLY, or O_RDWR where that can be had; `insist` lifts its owner's mode for that.
 */
int bn_lock_new(const BnLock *anchor, int access, bool insist, BnLock **out);
void bn_lock_free(BnLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnLock, bn_lock_free)

/* flock(2), F_OFD_SETLK and F_OFD_GETLK. None waits. */
int bn_lock_whole(BnLock *lock, int operation);
int bn_lock_range(BnLock *lock, struct flock range);
int bn_lock_test(const BnLock *lock, struct flock *range);

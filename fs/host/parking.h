/*
 * Keeps a mount that no path of the host leads to, so that later sandboxes can be built on it. It
 * is "parked" as the root of a mount namespace that holds nothing else and has no process: two
 * descriptors are all there is, and it goes with them. None of this needs root.
 */
#pragma once

#include <stddef.h>

typedef struct {
    int fds[2]; /* the mount namespace; and the user namespace that owns it, or for root -1 */
} BnParked;

#define BN_NOT_PARKED ((BnParked){{-1, -1}})

/* The mount at `mount_point` stays there too. Returns 0 or a negative errno. */
int bn_park(const char *mount_point, BnParked *out);
void bn_parked_clear(BnParked *parked);

/* A new mount of the same filesystem, attached nowhere: its descriptor, or a negative errno. */
int bn_parked_clone(const BnParked *parked);

/*
 * For a child between fork and exec. Moves it to a copy of its mount namespace, in which such
 * clones stand at `dir`/0, `dir`/1, ..., up to 9; a negative descriptor leaves a gap.
 */
int bn_attach_clones(const char *dir, const int *clones, size_t count);

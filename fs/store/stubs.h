/*
 * The direct store, for a directory that sandboxes share and mount things on. A stub is a name
 * that one of them needs: a mount point, a directory on the way to one, or a link. While it is held
 * it has the type that was asked for, and nobody can move, remove or replace it. So one sandbox
 * cannot steer another's mounts by planting a link.
 */
#pragma once

#include "fs/store/store.h"

typedef struct {
    const char *path;
    mode_t type;        /* S_IFDIR, S_IFREG or S_IFLNK */
    const char *target; /* of a link */
} BnStub;

/* With `dot_names`, a stub whose first name has no leading dot is empty and unwritable. */
BnStore *bn_stubs_store_new(BnRoot *root, bool dot_names);

/* Told of each name that was made, removed or given up, with no lock held. */
typedef void (*BnStubChanged)(void *data, const char *path);

/*
 * Holds a stub and the directories above it; -EBUSY if one is held as something else. Whatever of
 * another type stands in the way is renamed to NAME.displaced-N. Only one thread may call these
 * two.
 */
int bn_stubs_hold(BnStore *store, const BnStub *stub, BnStubChanged changed, void *data);
/* With the last hold, a stub that was made for it goes, if it is still empty. */
void bn_stubs_release(BnStore *store, const char *path, BnStubChanged changed, void *data);

bool bn_stubs_has(BnStore *store, const char *path);
/* Whether the host has left all that are held as they were. For the thread that holds them. */
bool bn_stubs_stand(BnStore *store);

/* The inotify watches on the host's directories, one for each directory that the kernel knows. */
#pragma once

#include "fs/view/cache/nodes.h"

typedef struct BnWatches BnWatches;

/* Without inotify it still works: no directory is then watched. */
BnWatches *bn_watches_new(void);
/* Leaves inotify's descriptor, which is slow to close, to the end of the process. */
void bn_watches_free(BnWatches *watches);

/* Sets dir->watch. Whatever is read from the directory afterwards may be cached for long. */
void bn_watches_add(BnWatches *watches, BnNode *dir, const char *path);
void bn_watches_remove(BnWatches *watches, BnNode *dir);

/* Whether some directory has had to go without, for lack of watches or as it is remote. */
bool bn_watches_fell_short(const BnWatches *watches);

/* Readable while events wait. */
int bn_watches_fd(const BnWatches *watches);
/*
 * Passes on the events that wait, under the table's lock: each for `name` in a directory, or with
 * "" for the directory itself.
 */
typedef void (*BnHear)(void *data, uint64_t dir, const char *name, uint32_t mask);
void bn_watches_read(BnWatches *watches, BnHear hear, void *data);

static inline bool bn_node_is_watched(const BnNode *dir)
{
    return dir->watch >= BN_WATCH_NEEDLESS;
}

static inline unsigned bn_name_digest(const char *name)
{
    return g_str_hash(name) | 1;
}

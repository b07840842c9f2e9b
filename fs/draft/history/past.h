/*
 * A tree as it was at a checkpoint: the present one, with the later changes taken back one by one,
 * the last first. Nothing is changed. The cost depends on those changes, not on the tree.
 */
#pragma once

#include "fs/base/path.h"
#include "fs/draft/history/content.h"

/* How the names start that a rewind makes for the time being. */
#define BN_REWIND_TEMPORARY ".beneath-rewind-"

static inline bool bn_is_temporary(const char *path)
{
    return g_str_has_prefix(bn_path_name(path), BN_REWIND_TEMPORARY);
}

/* A path that the changes bear on. Any other is as it is now. */
typedef struct {
    const char *path;
    BnState now;  /* what stands there now */
    bool unseen;  /* `now` is only what the history says, as a directory above is closed to us */
    uint64_t set; /* the earliest checkpoint whose changes have touched it; or 0 */

    /* These go along when a directory is moved back. */
    struct BnThen {
        BnVersion is;
        const char *origin;   /* the path that it has now */
        const char *conflict; /* why the host's change keeps it from being taken back; or NULL */
        uint64_t changed;     /* its ctime, if it is what stands at `origin` now */
        bool edited;          /* it was taken back by way of another hard link */
        /* The conflict, if it may go away once earlier changes count too; and for that, the last
         * and the first of the changes so far, and what the host left. */
        struct {
            const char *conflict;
            const BnEvent *last;
            const BnEvent *first;
            BnVersion is;
        } chain;
    } then;
} BnPastPath;

typedef struct {
    const BnTimeline *timeline;
    BnStore *present;
    BnContents *contents;
    GTree *paths; /* BnPastPath */

    /* Private. */
    bool spares_host;
    GHashTable *roles;
    GStringChunk *texts;
    GPtrArray *merges;
} BnPast;

/*
 * `present` is the overlay of the timeline's draft, or else the direct store. With `spares_host`,
 * what did not come through the view stays, merged in or as a conflict. Both are borrowed.
 */
BnPast *bn_past_new(const BnTimeline *timeline, BnStore *present, uint64_t checkpoint,
                    bool spares_host, GError **error);
void bn_past_free(BnPast *past);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnPast, bn_past_free)

/* Adds the path as it is now, if it is not there yet. */
BnPastPath *bn_past_get(BnPast *past, const char *path);
/* BnPastPath, of all that are there beneath the directory `dir`. */
GPtrArray *bn_past_beneath(const BnPast *past, const char *dir);

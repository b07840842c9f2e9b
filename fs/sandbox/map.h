/*
 * What stands where in a sandbox. Places are added in any order and then settled; the daemons'
 * mounts and bubblewrap's arguments are all read off the result, so they cannot disagree.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Of two places with one path, one that the user chose wins, and else the earlier kind. */
typedef enum {
    BN_PLACE_WORKSPACE,  /* the view; wins always */
    BN_PLACE_REPOSITORY, /* a repository outside, through a gate; wins always */
    BN_PLACE_MASK,       /* hides something of the host that would show; wins always */
    BN_PLACE_PROC,
    BN_PLACE_DEV,
    BN_PLACE_WRITABLE,  /* the host's */
    BN_PLACE_CACHE,     /* the host's, copy-on-write */
    BN_PLACE_PUBLIC,    /* what any user of the host may read of it */
    BN_PLACE_READ_ONLY, /* the host's */
    BN_PLACE_TEXT,      /* a read-only file that holds `text` */
    BN_PLACE_LINK,      /* a link to `text`, as on the host */
    BN_PLACE_HOME,      /* a guard with private, lasting dot-names */
    BN_PLACE_GUARD,
    BN_PLACE_SCRATCH, /* private, and gone at the end */
    BN_PLACE_PRIVATE, /* private and lasting */
} BnPlaceKind;

typedef struct BnPlace BnPlace;
struct BnPlace {
    BnPlaceKind kind;
    char *path; /* canonical */
    char *text;
    char *source; /* what is bound there, if it is not the host's `path` */
    mode_t mode;  /* of a TEXT that is the sandbox's own to change; else 0 */
    bool is_file;
    bool lies_over;  /* a name that the workspace has, on purpose */
    bool incidental; /* runs that differ in it may share a view */
    bool chosen;     /* by the user, not by a default list */
    bool stands_in;  /* a TEXT that may lie in the view, which gains a name by it and loses none */

    /* Once settled: the nearest place above, or NULL for the daemon's root. */
    const BnPlace *cover;
};

typedef struct {
    GPtrArray *places;    /* BnPlace; once settled, parents first */
    GPtrArray *untrusted; /* directories that a sandbox may have planted links in */
    char *last; /* the path that was resolved last, on the way to which there is no link */
} BnMap;

BnMap *bn_map_new(void);
void bn_map_free(BnMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnMap, bn_map_free)

BnPlace *bn_map_add(BnMap *map, BnPlaceKind kind, const char *path);

/*
 * The canonical form of an absolute path of the host, whose end need not exist. The links on the
 * way become places, so that the path means the same inside. NULL if one of them lies in an
 * untrusted directory, or if they loop.
 */
char *bn_map_resolve(BnMap *map, const char *path);

/* The same, but it adds nothing, and is also NULL if the end lies in an untrusted directory. */
char *bn_map_resolve_trusted(const BnMap *map, const char *path);

/* The program on PATH, but never one in an untrusted directory; or NULL. */
char *bn_map_find_program(const BnMap *map, const char *name);

/* Drops what is redundant or would open a way round the view, and orders the rest. */
void bn_map_settle(BnMap *map);

/* The settled place that a canonical path lies in, or NULL. */
const BnPlace *bn_map_find(const BnMap *map, const char *path);

/* Whether the view's daemon serves what lies in this place. NULL is that daemon's root. */
bool bn_place_is_served(const BnPlace *place);
/* Whether the private home's daemon does. */
bool bn_place_is_private(const BnPlace *place);
/* Whether it is a bind mount of the host's own files. */
bool bn_place_is_bound(const BnPlace *place);
/* Whether the view's daemon must know of this settled place. */
bool bn_place_shapes_view(const BnPlace *place);
/* Whether it shows the host's files, in any way. */
bool bn_place_shows_host(const BnPlace *place);

/* An operation, as a value. Paths are those of the gate's store. */
#pragma once

#include "fs/gate/caller.h"
#include "fs/gate/held.h"

typedef struct BnGate BnGate;

/* One file, as its user knows it. */
typedef struct BnTarget {
    const BnId *id; /* NULL for whatever stands at the first path */
    char **paths;   /* that it was seen at; NULL-terminated, with room for one */
    BnHeld *file;   /* or NULL; the target owns it */
    /*
     * Offered each file that the gate opens in place of `file`, before it is used; or NULL. False
     * if another thread has meanwhile opened it for a change, which makes the result BN_AGAIN.
     * `wanted` says that it is likely to be used again.
     */
    bool (*keep)(struct BnTarget *target, const char *path, BnHeld *file, bool changes,
                 bool wanted);

    /* Set by bn_gate_find(), or by one who only asks. */
    BnStat stat;
    int unreached; /* why none of the given paths leads to it, or 0 */
    bool counted;  /* its links were counted before its names */
} BnTarget;

typedef enum {
    /* Of `path`. */
    BN_OP_SEE,    /* only judged: whether it shows. `make.mode` has its type */
    BN_OP_MAKE,   /* `make`; gives `stat`, and for a regular file `made` */
    BN_OP_REMOVE, /* `make.mode` has its type */
    BN_OP_RENAME, /* to `to`, with renameat2's `flags` */
    BN_OP_PUT, /* only judged: what `coming` has at `path`, which `make` describes, replaces it */

    /* Of `target`. */
    BN_OP_LINK,        /* as `to`; gives `stat` */
    BN_OP_ALTER,       /* `alter`; returns as bn_handle_alter(), and renews the target's `stat` */
    BN_OP_OPEN,        /* with open's `flags` */
    BN_OP_HOLD,        /* has it kept, so that it outlives its names */
    BN_OP_READ,        /* `size` bytes at `offset`, into `buffer` or to `send`; returns how many */
    BN_OP_SEEK,        /* from `offset`, with lseek's whence in `flags`; gives `offset` */
    BN_OP_SYNC,        /* `flags` is 1 for the data alone */
    BN_OP_GET_XATTR,   /* `name`, into `buffer`; returns as getxattr */
    BN_OP_LIST_XATTRS, /* likewise; `size` must be enough */
    /*
     * Gives `answer`: the link's text for a caller that reads the link, and a path that is safe to
     * walk for one that follows it.
     */
    BN_OP_READLINK,
} BnOpKind;

typedef struct {
    BnOpKind kind;
    const char *path;
    BnTarget *target;
    const char *to;
    unsigned flags;
    BnMake make;
    BnAlter alter;
    BnGate *source_gate; /* these two for BN_ALTER_COPY */
    BnTarget *source;
    BnStore *coming;
    const char *name;
    void *buffer;
    size_t size;
    off_t offset;
    /* Is lent a descriptor to splice from, with no lock held, since only that spares a copy. */
    void (*send)(void *buffer, int fd, size_t size, off_t offset);
    BnIntent intent; /* of a question: what the caller would be doing */

    /* Given back. The caller frees the first two. */
    BnHeld *made;
    char *answer;
    BnStat stat;
    bool dropped_bits; /* the write cost the file a setuid or setgid bit */
} BnOp;

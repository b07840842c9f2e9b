/* The rules and the default protection, as they bear on one name. */
#pragma once

#include "fs/gate/state.h"

/* What is about to happen to a name. */
typedef enum {
    BN_TOUCH_READ,
    BN_TOUCH_CHANGE,
    BN_TOUCH_CHMOD,
    BN_TOUCH_MAKE,
    BN_TOUCH_REMOVE,
    BN_TOUCH_LEAVE,   /* renamed away, or given another name */
    BN_TOUCH_ARRIVE,  /* renamed or linked onto */
    BN_TOUCH_INSTALL, /* it is replaced, and its content is judged besides */
} BnTouch;

/* Reports the refusal and returns its errno. */
int bn_refuse(BnGate *gate, BnAsk *ask, BnVerdict verdict);
int bn_refuse_part(BnGate *gate, BnAsk *ask, const char *path, const char *what);
void bn_note(BnGate *gate, BnAsk *ask, BnVerdict verdict);

static inline bool bn_hides_any(const BnGate *gate)
{
    return gate->n_lists > 0 && gate->lists[0].reason == BN_REASON_HIDE;
}

/* Whether anything is hidden or denied. If not, all reading is allowed. */
static inline bool bn_conceals_any(const BnGate *gate)
{
    return gate->n_lists > 0 && gate->lists[0].reason != BN_REASON_PROTECT;
}

/* Never logged: a listing asks this of every entry. `why` may be NULL. */
bool bn_is_hidden(const BnGate *gate, const char *path, bool is_dir, BnVerdict *why);

/* What `path` is to the host's repositories, as far as that counts in this gate. */
BnPart bn_part_of(BnGate *gate, const char *path, bool is_link);

/* The verdict of every rule on one name, at which a file of `type` stands or is to stand. */
int bn_touch(BnGate *gate, BnAsk *ask, const char *path, mode_t type, BnTouch touch);
/* The same, less the protection of repositories. */
int bn_touch_patterns(BnGate *gate, BnAsk *ask, const char *path, mode_t type, BnTouch touch);

/*
 * The verdict on a file of `type` taking the place of `path`. Where that is judged by content, it
 * has to be the regular file `source` in `coming`; NULL for one whose content cannot be trusted.
 */
int bn_touch_arriving(BnGate *gate, BnAsk *ask, const char *path, mode_t type, BnStore *coming,
                      const char *source);

/* The verdict on a link with this text coming to stand at `path`. */
int bn_put_link(BnGate *gate, BnAsk *ask, const char *path, const char *target);
/* The same for the link at `from`. One that led outward there is nothing new. */
int bn_move_link(BnGate *gate, BnAsk *ask, const char *from, const char *to);

/* The inside of a gate, for the files that answer its questions. */
#pragma once

#include "fs/gate/hardlinks.h"
#include "fs/gate/links.h"
#include "fs/gate/verdict.h"
#include "fs/repo/protect/known.h"
#include "fs/repo/tracked.h"

enum {
    BN_MAX_RULE_LISTS = 4
};

typedef struct {
    BnReason reason;
    const char *setting; /* or NULL */
    const BnRules *rules;
} BnRuleList;

struct BnGate {
    BnGateKind kind;
    BnStore *store;
    const BnSettings *settings;
    BnAudit *audit;
    char *log_base; /* what the log puts before a path */
    char *workspace;
    bool draft;
    bool concluded;

    /* Those that are in force here and not empty, strictest first. */
    BnRuleList lists[BN_MAX_RULE_LISTS];
    size_t n_lists;
    BnRules *own_files; /* beneath's state and settings, where they lie inside */

    /* Default protection. Each is NULL where it is off, as in a draft. */
    BnKnownRepos *repos;
    BnTracked *tracked;
    /*
     * In a draft, for the records of other worktrees alone. Holding their removal back at apply
     * would be too late: by then `git gc` may have dropped the objects that they kept alive.
     */
    BnKnownRepos *draft_repos;

    BnLinks links; /* its strings are the gate's */
    BnHardLinks *hard_links;
};

/* What is about to happen to a name. */
typedef enum {
    BN_TOUCH_READ,
    BN_TOUCH_CHANGE,
    BN_TOUCH_CHMOD,
    BN_TOUCH_MAKE,
    BN_TOUCH_REMOVE,
    BN_TOUCH_LEAVE,   /* renamed away, or given another name */
    BN_TOUCH_ARRIVE,  /* renamed or linked onto */
    BN_TOUCH_INSTALL, /* a config is replaced, and its content is judged besides */
} BnTouch;

/* Reports the refusal and returns its errno. */
int bn_gate_refuse(BnGate *gate, const BnAsk *ask, BnFinding finding);
void bn_gate_note(BnGate *gate, const BnAsk *ask, BnFinding finding);

/* The verdict of every rule on one name, at which a file of `type` stands or is to stand. */
int bn_gate_touch(BnGate *gate, const BnAsk *ask, const char *path, mode_t type, BnTouch touch);
/* The same, less the protection of repositories. */
int bn_gate_touch_patterns(BnGate *gate, const BnAsk *ask, const char *path, mode_t type,
                           BnTouch touch);
int bn_gate_refuse_part(BnGate *gate, const BnAsk *ask, const char *path, const char *what);

/* The one to tell of a name that is about to be made; NULL if there is none, or none will be. */
static inline BnKnownRepos *bn_gate_repos_to_tell(const BnGate *gate, const BnAsk *ask)
{
    if (ask->verdict)
        return NULL;
    return gate->repos ? gate->repos : gate->draft_repos;
}

bool bn_gate_is_config(BnGate *gate, const char *path);
/* The verdict on the file `source` in `store` becoming the git config at `path`. */
int bn_gate_replace_config(BnGate *gate, const BnAsk *ask, const char *path, BnStore *store,
                           const char *source);

/* The verdict on the link at `from` coming to `to`. One that led outward there is nothing new. */
int bn_gate_move_link(BnGate *gate, const BnAsk *ask, const char *from, const char *to);

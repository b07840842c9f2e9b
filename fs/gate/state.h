/* The inside of a gate, for the files of fs/gate. */
#pragma once

#include "fs/gate/hardlinks.h"
#include "fs/gate/links.h"
#include "fs/gate/op.h"
#include "fs/policy/settings.h"
#include "fs/repo/protect/runs.h"
#include "fs/repo/tracked.h"

typedef struct {
    BnReason reason;
    const char *setting; /* or NULL */
    const BnRules *rules;
} BnRuleList;

struct BnGate {
    BnStore *store;
    const BnSettings *settings;
    BnAudit *audit;
    char *log_base; /* what the log puts before a path */
    char *workspace;
    bool private;   /* a sandbox's own, where the sandbox is the wall */
    bool read_only; /* by the settings */
    bool copies;
    bool concluded;
    bool is_root; /* the daemon is */
    gid_t gid;

    /* Those that are in force here and not empty, strictest first. */
    BnRuleList *lists;
    size_t n_lists;
    BnRules *own_files; /* beneath's state and settings, where they lie inside */

    /* Default protection. Each is NULL where it is off. */
    BnKnownRepos *repos;
    BnTracked *tracked;

    BnLinks links; /* its strings are the gate's */
    BnHardLinks *hard_links;
    GSList *walks; /* of rename.c; changed only under the names' lock, held alone */
};

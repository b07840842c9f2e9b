/*
 * The verdict on one operation in one store. Every refusal is decided and logged here.
 *
 * Each question returns 0 to allow, or the negative errno that the caller is to get. Paths are
 * the store's. Questions may come from any thread.
 */
#pragma once

#include "fs/log/audit.h"
#include "fs/policy/settings.h"
#include "fs/store/store.h"

typedef struct BnGate BnGate;

/* What the system call that waits on a request is about to do with the path. */
typedef enum {
    BN_INTENT_UNKNOWN,
    BN_INTENT_READLINK,
    BN_INTENT_INSPECT, /* stat, access or exec: no descriptor comes of it */
    BN_INTENT_READ,    /* a read-only open, chdir and the like */
    BN_INTENT_WRITE,
} BnIntent;

typedef struct {
    BnIntent intent;
    bool takes_absolute; /* an absolute path means to it what it means to the daemon */
    char command[16];
    /* For readlink: the last name in its path. Empty if it gave a descriptor, or if unknown. */
    char link_name[NAME_MAX + 1];
} BnCaller;

typedef enum {
    BN_REASON_NONE,
    BN_REASON_READ_ONLY,
    BN_REASON_HIDE,
    BN_REASON_DENY,
    BN_REASON_PROTECT,
    BN_REASON_GIT_CONFIG,
    BN_REASON_OUTWARD_LINK,
    BN_REASON_UNKNOWN_INTENT,
    BN_REASON_NEW_OUTWARD_LINK,
    BN_REASON_HARD_LINK,
    BN_REASON_SPECIAL,
    BN_REASON_GUARD,
    BN_REASON_TRACKED,        /* protected, but that the file is tracked: allowed and noted */
    BN_REASON_NEW_REPOSITORY, /* the host would run it, but the view made it: noted */
} BnReason;

/* Details that readers of the log go by. */
#define BN_DETAIL_INSPECT "stat or exec"
#define BN_DETAIL_WORKTREE "another worktree's record"

/* The reason as logs and JSON spell it: "protect", "outward-link", ... */
const char *bn_reason_word(BnReason reason);

/* The origin of a verdict that no pattern gave. */
#define BN_SETTING_REPOSITORIES "protect-repositories"

/* Why something was refused, or allowed and noted. */
typedef struct {
    BnReason reason;
    char *path;       /* the path that decided, which may be another name or lie beneath */
    char *target;     /* a link's text, or NULL */
    char *detail;     /* the pattern, the config key, ...; or NULL */
    char *origin;     /* where the rule was set, or NULL */
    const char *list; /* the setting that holds the pattern, or NULL */
} BnVerdict;

void bn_verdict_clear(BnVerdict *verdict);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnVerdict, bn_verdict_clear)

/* Who asks. */
typedef struct {
    const char *operation; /* for the log */
    pid_t pid;
    /* Finds out about `pid`. It is slow, so it is called only where needed. NULL: unknown. */
    void (*inspect)(void *data, pid_t pid, BnCaller *out);
    void *data;
    /* If set, the question is only a question: it is explained here, and nothing is logged. */
    BnVerdict *verdict;
} BnAsk;

typedef enum {
    BN_GATE_WORKSPACE,  /* rules, default protection, links and hard links */
    BN_GATE_REPOSITORY, /* a repository's directory outside the workspace: the same, less rules */
    BN_GATE_PRIVATE,    /* a sandbox's own home or cache, where the sandbox is the wall */
} BnGateKind;

/* Everything is copied, but for the store, the settings and the log, which outlive the gate. */
typedef struct {
    BnGateKind kind;
    BnStore *store;
    const BnSettings *settings;
    BnAudit *audit;             /* NULL: nothing is logged */
    const char *workspace;      /* the workspace's canonical path */
    const char *view_path;      /* where callers see the store's root; NULL if it is not mounted */
    const char *const *aliases; /* other absolute paths that mean the store's root; or NULL */
    const char *const *hidden;  /* absolute paths to hide if they lie inside; or NULL */
    const char *const *follow;  /* beside the setting's; or NULL */
    bool sandboxed;             /* every caller is under `run` */
} BnGateSetup;

BnGate *bn_gate_new(const BnGateSetup *setup);
void bn_gate_free(BnGate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnGate, bn_gate_free)

/*
 * Notes in the log the hooks and config that repositories made through this gate have been left
 * with. For when the last question has been asked; bn_gate_free() does it if nobody has.
 */
void bn_gate_conclude(BnGate *gate);

BnStore *bn_gate_store(const BnGate *gate);

/* One file, and the paths at which it was just seen: none, if it is open but has lost them. */
typedef struct {
    const BnStat *stat;
    const char *const *paths; /* NULL-terminated */
} BnSubject;

/* -ENOENT for what is hidden. Never logged: a listing asks this of every entry. */
int bn_gate_see(BnGate *gate, const BnAsk *ask, const char *path, bool is_dir);
/* Whether anything is hidden or denied. If not, bn_gate_read() need not be asked. */
bool bn_gate_conceals(const BnGate *gate);
/* Reading content: of a file, or its xattrs. */
int bn_gate_read(BnGate *gate, const BnAsk *ask, const BnSubject *subject);
/* Changing content or metadata. */
int bn_gate_change(BnGate *gate, const BnAsk *ask, const BnSubject *subject);
/* Changing the mode, and nothing else. */
int bn_gate_chmod(BnGate *gate, const BnAsk *ask, const BnSubject *subject, mode_t mode);
/* Asked beside bn_gate_change(), of the attribute's name. */
int bn_gate_set_xattr(BnGate *gate, const BnAsk *ask, const BnSubject *subject, const char *name);

int bn_gate_make(BnGate *gate, const BnAsk *ask, const char *path, const BnMake *what);
int bn_gate_link(BnGate *gate, const BnAsk *ask, const BnSubject *subject, const char *to);
int bn_gate_remove(BnGate *gate, const BnAsk *ask, const char *path, bool is_dir);
/* Nothing else may change the store between this question and the rename. */
int bn_gate_rename(BnGate *gate, const BnAsk *ask, const char *from, const char *to,
                   unsigned flags);

/*
 * The answer to READLINK of the link at `path`, whose text is `target`: that text for a caller
 * that reads the link, and a path that is safe to walk for one that follows it.
 */
int bn_gate_readlink(BnGate *gate, const BnAsk *ask, const char *path, const char *target,
                     char **answer);

/* Whether a link at `path` with this text would lead out of the view. Logs nothing. */
bool bn_gate_link_is_outward(BnGate *gate, const char *path, const char *target);

/*
 * A name that a guard directory does not hold: -ENOENT for a caller that only looks, -EACCES and a
 * record for any other. With `writes` the request itself shows the intent.
 */
int bn_gate_guard(BnAudit *audit, const BnAsk *ask, const char *path, bool writes);

/* What one record of the log says. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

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
    BN_REASON_UNKNOWN_NAME,   /* in a repository's directory, where it may mean anything: noted */
    BN_REASON_ALLOW_HOST,     /* a host is on the allow-list, or is not */
    BN_REASON_ADDRESS,        /* an allowed host leads to an address that is not dialled */
    BN_REASON_PROXY,          /* a request to the proxy is malformed, or past a limit */
    BN_REASON_SHARED_WAL, /* a SQLite database in WAL mode is open outside the view too: noted */
    BN_REASON_LOST_WRITE, /* a mapped page could not be stored, and its writer was not told */
    BN_REASON_UNWATCHED,  /* a lock was taken where the host's changes are not all heard: noted */
    BN_REASON_NOT_SHOWN, /* a name outside the workspace was looked up, and is not in the sandbox */
} BnReason;

/* Details that readers of the log go by. */
#define BN_DETAIL_INSPECT "stat or exec"
#define BN_DETAIL_WORKTREE "another worktree's record"
/* The operation of a call to a host. Its path is HOST:PORT. */
#define BN_OPERATION_CONNECT "connect"

/* The reason as logs and JSON spell it: "protect", "outward-link", ... */
const char *bn_reason_word(BnReason reason);

typedef struct {
    bool allowed;          /* noted, not refused */
    const char *operation; /* "create", "write", "follow", ... */
    const char *path;      /* relative to the workspace, or absolute where it lies outside */
    const char *target;    /* a link's text, or NULL */
    const char *reason;    /* one of the words of bn_reason_word() */
    const char *detail;    /* the rule, the config key, ...; or NULL */
    pid_t pid;
    const char *command; /* or NULL */
} BnAuditRecord;

bool bn_record_is(const BnAuditRecord *record, BnReason reason);

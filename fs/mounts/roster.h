/* The sandboxes that use one mount, so that each audit record reaches the one that caused it. */
#pragma once

#include "fs/log/audit.h"

typedef struct BnRoster BnRoster;

/* Called with the roster locked, on the thread that attends. */
typedef void (*BnRosterHear)(void *member, const BnAuditRecord *record);

/* NULL, with errno, on failure. */
BnRoster *bn_roster_new(BnRosterHear hear);
void bn_roster_free(BnRoster *roster);

/* `first` is the sandbox's first process. Once removed, a member hears nothing more. */
void bn_roster_add(BnRoster *roster, void *member, pid_t first);
void bn_roster_remove(BnRoster *roster, void *member);

/*
 * For threads behind the wall, which may not look at other processes. Waits until the thread
 * outside has looked, since the caller may be gone once it has its reply.
 */
void bn_roster_report(BnRoster *roster, const BnAuditRecord *record);

/* For the thread outside: readable while reports wait, and the call that passes them on. */
int bn_roster_fd(const BnRoster *roster);
void bn_roster_attend(BnRoster *roster);
/* From now on reports are dropped. */
void bn_roster_close(BnRoster *roster);

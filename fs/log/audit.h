/* The audit log: one JSON line for each refusal, and for each allowed change worth knowing of. */
#pragma once

#include "fs/base/file.h"
#include "fs/log/reason.h"

/* The "version" of every line. */
#define BN_AUDIT_VERSION 1
/* What the older part of a log has after its name. */
#define BN_AUDIT_OLDER_SUFFIX ".1"

typedef struct BnAudit BnAudit;

/*
 * Logs to `name` in `dir`, which several daemons may share. After this call only paths beneath
 * `dir` are touched. The log and one older part together stay under `limit` bytes.
 */
BnAudit *bn_audit_new(BnRoot *dir, const char *name, uint64_t limit, GError **error);
/* One with no file and no directory, whose records only its listener gets. */
BnAudit *bn_audit_new_unwritten(void);
/* Writes the counts that are still pending. */
void bn_audit_free(BnAudit *audit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnAudit, bn_audit_free)

BnRoot *bn_audit_dir(const BnAudit *audit);

/* Safe from any thread. Repeats are counted. A log that cannot be written changes no verdict. */
void bn_audit_write(BnAudit *audit, const BnAuditRecord *record);
/* The same for the listener alone: nothing is written. */
void bn_audit_tell(BnAudit *audit, const BnAuditRecord *record);

/* Writes the counts that are still pending, and has the next repeat written at once. */
void bn_audit_flush(BnAudit *audit);

/* Hears each record, repeats too, on the thread that writes it. Set it while no other does. */
typedef void (*BnAuditListener)(void *data, const BnAuditRecord *record);
void bn_audit_listen(BnAudit *audit, BnAuditListener listener, void *data);

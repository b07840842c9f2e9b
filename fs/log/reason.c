#include "fs/log/reason.h"

#include <string.h>

const char *bn_reason_word(BnReason reason)
{
    static const char *const words[] = {
        [BN_REASON_NONE] = "none",
        [BN_REASON_READ_ONLY] = "read-only",
        [BN_REASON_HIDE] = "hide",
        [BN_REASON_DENY] = "deny",
        [BN_REASON_PROTECT] = "protect",
        [BN_REASON_GIT_CONFIG] = "git-config",
        [BN_REASON_OUTWARD_LINK] = "outward-link",
        [BN_REASON_UNKNOWN_INTENT] = "unknown-intent",
        [BN_REASON_NEW_OUTWARD_LINK] = "new-outward-link",
        [BN_REASON_HARD_LINK] = "hard-link",
        [BN_REASON_SPECIAL] = "special",
        [BN_REASON_GUARD] = "guard",
        [BN_REASON_TRACKED] = "tracked",
        [BN_REASON_NEW_REPOSITORY] = "new-repository",
        [BN_REASON_UNKNOWN_NAME] = "unknown-name",
        [BN_REASON_ALLOW_HOST] = "allow-host",
        [BN_REASON_ADDRESS] = "address",
        [BN_REASON_PROXY] = "proxy",
        [BN_REASON_SHARED_WAL] = "shared-wal",
        [BN_REASON_LOST_WRITE] = "lost-write",
        [BN_REASON_UNWATCHED] = "unwatched",
        [BN_REASON_NOT_SHOWN] = "not-shown",
    };

    return words[reason];
}

bool bn_record_is(const BnAuditRecord *record, BnReason reason)
{
    return strcmp(record->reason, bn_reason_word(reason)) == 0;
}

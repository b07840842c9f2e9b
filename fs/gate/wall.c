#include "fs/gate/wall.h"

#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Newer than the oldest headers that we build with. */
#define ACCESS_TRUNCATE (1ULL << 14)

/* Every right of the second version. The first forbade all renames between directories. */
#define ACCESS_VERSION_2 ((LANDLOCK_ACCESS_FS_REFER << 1) - 1)
#define ACCESS_READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)

int bn_wall_raise(const BnWallOpening *openings, size_t count)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 2)
        return -EOPNOTSUPP;

    struct landlock_ruleset_attr handled = {
        .handled_access_fs = version > 2 ? ACCESS_VERSION_2 | ACCESS_TRUNCATE : ACCESS_VERSION_2,
    };
    bn_autofd int rules =
        bn_check(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0));
    if (rules < 0)
        return rules;

    for (const BnWallOpening *opening = openings; opening < openings + count; opening++) {
        struct landlock_path_beneath_attr beneath = {
            .allowed_access = opening->writable
                                  ? handled.handled_access_fs & ~LANDLOCK_ACCESS_FS_EXECUTE
                                  : ACCESS_READ,
            .parent_fd = bn_root_handle(opening->root).fd,
        };
        if (syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &beneath, 0) < 0)
            return bn_errno();
    }
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return bn_errno();
    return bn_check(syscall(SYS_landlock_restrict_self, rules, 0));
}

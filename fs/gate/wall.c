#include "fs/gate/wall.h"

#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "fs/gate/state.h"

/* Newer than the oldest headers that we build with. */
#define ACCESS_TRUNCATE (1ULL << 14)

/* Every right of the second version. The first forbade all renames between directories. */
#define ACCESS_VERSION_2 ((LANDLOCK_ACCESS_FS_REFER << 1) - 1)
#define ACCESS_READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define ACCESS_LOG                                                                                 \
    (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG |  \
     LANDLOCK_ACCESS_FS_REMOVE_FILE | ACCESS_TRUNCATE)

/* `root` may be NULL. */
static int allow(int rules, const BnRoot *root, uint64_t access)
{
    const struct landlock_path_beneath_attr beneath = {access, root ? bn_root_handle(root).fd : -1};

    return root ? bn_check(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH,
                                   &beneath, 0))
                : 0;
}

/* Either array may be NULL. */
static int raise_wall(const GPtrArray *gates, const GPtrArray *readable, const BnAudit *audit)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 2)
        return 0;

    struct landlock_ruleset_attr handled = {
        .handled_access_fs = version > 2 ? ACCESS_VERSION_2 | ACCESS_TRUNCATE : ACCESS_VERSION_2,
    };
    bn_autofd int rules =
        bn_check(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0));
    if (rules < 0)
        return rules;

    uint64_t all = handled.handled_access_fs & ~LANDLOCK_ACCESS_FS_EXECUTE;
    int result = allow(rules, audit ? bn_audit_dir(audit) : NULL, ACCESS_LOG & all);
    for (guint i = 0; result == 0 && readable && i < readable->len; i++)
        result = allow(rules, readable->pdata[i], ACCESS_READ);
    for (guint i = 0; result == 0 && gates && i < gates->len; i++) {
        const BnGate *gate = gates->pdata[i];
        result = allow(rules, gate->store->shown, ACCESS_READ);
        if (result == 0)
            result = allow(rules, gate->store->kept, ACCESS_READ);
        if (result == 0)
            result = allow(rules, bn_tracked_git_dir(gate->tracked), LANDLOCK_ACCESS_FS_READ_FILE);
        if (result == 0 && gate->store->can & BN_STORE_CHANGES)
            result = allow(rules, gate->store->written, gate->read_only ? ACCESS_READ : all);
        if (result == 0)
            result = allow(rules, gate->store->history, all);
    }
    if (result < 0)
        return result;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return bn_errno();
    return bn_check(syscall(SYS_landlock_restrict_self, rules, 0));
}

int bn_wall_raise(const GPtrArray *gates, const BnAudit *audit)
{
    return raise_wall(gates, NULL, audit);
}

int bn_wall_raise_for_reading(const GPtrArray *roots, const BnAudit *audit)
{
    return raise_wall(NULL, roots, audit);
}

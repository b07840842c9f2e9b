#include "fs/mounts/roster.h"

#include <sys/eventfd.h>

#include "fs/base/fd.h"
#include "fs/host/process.h"

typedef struct {
    void *member;
    ino_t pid_namespace; /* 0 if it could not be read */
} Entry;

struct BnRoster {
    BnRosterHear hear;
    int wake_fd;

    GMutex lock;
    GCond attended;
    GArray *entries; /* the latest last */
    GQueue reports;
    guint64 rounds;
    bool closed;
};

BnRoster *bn_roster_new(BnRosterHear hear)
{
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return NULL;

    BnRoster *roster = g_new0(BnRoster, 1);
    roster->hear = hear;
    roster->wake_fd = wake_fd;
    roster->entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_mutex_init(&roster->lock);
    g_cond_init(&roster->attended);
    return roster;
}

void bn_roster_free(BnRoster *roster)
{
    bn_close(&roster->wake_fd);
    g_array_unref(roster->entries);
    g_cond_clear(&roster->attended);
    g_mutex_clear(&roster->lock);
    g_free(roster);
}

void bn_roster_add(BnRoster *roster, void *member, pid_t first)
{
    Entry entry = {member, bn_sandbox_namespace_of(first)};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);

    g_array_append_val(roster->entries, entry);
}

void bn_roster_remove(BnRoster *roster, void *member)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);

    for (guint i = roster->entries->len; i-- > 0;)
        if (g_array_index(roster->entries, Entry, i).member == member)
            g_array_remove_index(roster->entries, i);
}

void bn_roster_report(BnRoster *roster, const BnAuditRecord *record)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);

    if (roster->closed)
        return;
    g_queue_push_tail(&roster->reports, (void *)record);
    eventfd_write(roster->wake_fd, 1);
    for (guint64 round = roster->rounds; round == roster->rounds;)
        g_cond_wait(&roster->attended, &roster->lock);
}

/* The number of a namespace that has ended is used again, so the latest member is tried first. */
static void *member_of(const BnRoster *roster, pid_t pid)
{
    const GArray *entries = roster->entries;

    if (entries->len == 1)
        return g_array_index(entries, Entry, 0).member;
    ino_t wanted = pid > 0 ? bn_sandbox_namespace_of(pid) : 0;
    for (guint i = entries->len; wanted && i-- > 0;)
        if (g_array_index(entries, Entry, i).pid_namespace == wanted)
            return g_array_index(entries, Entry, i).member;
    return NULL;
}

int bn_roster_fd(const BnRoster *roster)
{
    return roster->wake_fd;
}

void bn_roster_attend(BnRoster *roster)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
    eventfd_t count;

    eventfd_read(roster->wake_fd, &count);
    for (const BnAuditRecord *record; (record = g_queue_pop_head(&roster->reports));) {
        void *member = member_of(roster, record->pid);

        if (member)
            roster->hear(member, record);
    }
    roster->rounds++;
    g_cond_broadcast(&roster->attended);
}

void bn_roster_close(BnRoster *roster)
{
    g_mutex_lock(&roster->lock);
    roster->closed = true;
    g_mutex_unlock(&roster->lock);
    bn_roster_attend(roster);
}

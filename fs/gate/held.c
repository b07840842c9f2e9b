#include "fs/gate/held.h"

#include <sys/file.h>
#include <sys/mman.h>

#include "fs/store/store.h"

enum {
    LARGEST_LINGERING = 1 << 20,
    AMPLE_ROOM = 1 << 30,
};

struct BnLock {
    BnHandle handle;
    bool may_write;
};

BnHeld *bn_held_ref(BnHeld *file)
{
    return bn_file_ref(file);
}

void bn_held_unref(BnHeld *file)
{
    bn_file_unref(file);
}

void bn_held_count(BnHeld *file, atomic_uint *tally)
{
    if (tally)
        ++*tally;
    if (file->tally)
        --*file->tally;
    file->tally = tally;
}

bool bn_held_writes(const BnHeld *file)
{
    return file->access & BN_ACCESS_WRITE;
}

BnHeld *bn_held_demote(BnHeld *file)
{
    BnFile *reader = NULL;
    BnStat stat;

    /* Getting back into a file that its owner may not write costs a chmod, so that stays. */
    if (file->store->ops->stat_file(file, &stat) == 0 && stat.st.st_nlink > 0 &&
        stat.st.st_mode & (S_IWUSR | S_IXUSR))
        file->store->ops->reopen(file, BN_ACCESS_READ, &reader);
    return reader;
}

bool bn_held_is_original(const BnHeld *file)
{
    return file->store->can & BN_STORE_COPIES && !(file->access & BN_ACCESS_ALTER);
}

/* A remote filesystem keeps an open file under another name, which would fail an rmdir. */
bool bn_held_may_linger(BnHeld *file)
{
    struct statvfs room;
    BnStat stat;

    return bn_handle_stat(file->handle, &stat) == 0 && stat.st.st_nlink == 0 &&
           stat.st.st_blocks <= LARGEST_LINGERING / S_BLKSIZE &&
           !bn_handle_is_remote(file->handle) &&
           file->store->ops->statfs(file->store, &room) == 0 &&
           (uint64_t)room.f_bavail * room.f_frsize >= AMPLE_ROOM;
}

static int lock_of(int result, BnLock lock, BnLock **out)
{
    if (result >= 0)
        *out = g_memdup2(&lock, sizeof lock);
    return MIN(result, 0);
}

/* A file changes inode when it is copied, so there its locks are taken on a stand-in. */
int bn_lock_anchor(BnHeld *file, BnLock **out)
{
    BnLock lock = {BN_NO_HANDLE, file->store->can & BN_STORE_CHANGES};
    int result = file->store->can & BN_STORE_COPIES
                     ? (lock.handle.fd = bn_check(memfd_create("lock", MFD_CLOEXEC)))
                     : bn_handle_reopen(file->handle, BN_OPEN_PATH, &lock.handle);

    return lock_of(result, lock, out);
}

int bn_lock_new(const BnLock *anchor, int access, bool insist, BnLock **out)
{
    BnLock lock = {BN_NO_HANDLE, false};
    int result = -EACCES;

    if (access == O_RDWR && anchor->may_write)
        result = bn_handle_reopen(anchor->handle, BN_OPEN_WRITE | (insist ? BN_OPEN_AS_OWNER : 0),
                                  &lock.handle);
    if (result < 0)
        result = bn_handle_reopen(anchor->handle, BN_OPEN_READ | BN_OPEN_AS_OWNER, &lock.handle);
    return lock_of(result, lock, out);
}

void bn_lock_free(BnLock *lock)
{
    if (lock)
        bn_handle_close(&lock->handle);
    g_free(lock);
}

int bn_lock_whole(BnLock *lock, int operation)
{
    return bn_check(flock(lock->handle.fd, operation | LOCK_NB));
}

int bn_lock_range(BnLock *lock, struct flock range)
{
    range.l_pid = 0;
    return bn_check(fcntl(lock->handle.fd, F_OFD_SETLK, &range));
}

int bn_lock_test(const BnLock *lock, struct flock *range)
{
    range->l_pid = 0;
    return bn_check(fcntl(lock->handle.fd, F_OFD_GETLK, range));
}

/*
 * Each directory stands for one byte of a lock file. A turn is a write lock on the bytes of its
 * directories, and a read lock on those of the directories above them.
 */
#include "fs/draft/apply/turn.h"

#include <fcntl.h>
#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"

#define LOCK_FILE "apply.lock"

static struct flock lock_for(const char *dir, short type)
{
    BnPathLabel label = bn_path_label(dir);

    label.hash[15] = '\0';
    return (struct flock){
        .l_type = type, .l_start = (off_t)g_ascii_strtoll(label.hash, NULL, 16), .l_len = 1};
}

/* The write locks come last, so that a read lock on the same byte does not replace one. */
static GArray *locks_of(const GPtrArray *layers)
{
    GArray *locks = g_array_new(FALSE, FALSE, sizeof(struct flock));

    for (guint i = 0; i < layers->len; i++) {
        g_autofree char *dir = g_strdup(bn_root_path(((BnLayer *)layers->pdata[i])->host));
        struct flock lock = lock_for(dir, F_WRLCK);

        g_array_append_val(locks, lock);
        for (char *slash; (slash = strrchr(dir, '/')) && slash > dir;) {
            *slash = '\0';
            lock = lock_for(dir, F_RDLCK);
            g_array_prepend_val(locks, lock);
        }
    }
    return locks;
}

/* It holds no lock while it waits for one, so no two wait for each other. */
static int lock_all(int fd, const GArray *locks)
{
    bool told = false;

    for (guint i = 0; i < locks->len;) {
        struct flock *lock = &g_array_index(locks, struct flock, i++);

        if (fcntl(fd, F_OFD_SETLK, lock) == 0)
            continue;
        if (errno != EAGAIN || fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK}) < 0)
            return bn_errno();
        if (!told)
            bn_say("waiting for another apply or undo to end");
        told = true;
        if (TEMP_FAILURE_RETRY(fcntl(fd, F_OFD_SETLKW, lock)) < 0)
            return bn_errno();
        i = 0;
    }
    return 0;
}

bool bn_turn_take(const BnDraft *draft, BnHandle *turn, GError **error)
{
    g_autoptr(BnRoot) state = bn_host_state_root(error);
    g_autoptr(GArray) locks = locks_of(bn_draft_layers(draft));

    if (!state)
        return false;
    int result =
        bn_root_make(state, LOCK_FILE, &(BnMake){.mode = S_IFREG | S_IRUSR | S_IWUSR}, NULL, NULL);
    if (result == 0 || result == -EEXIST)
        result = bn_root_open(state, LOCK_FILE, BN_OPEN_WRITE, turn, NULL);
    if (result == 0)
        result = lock_all(turn->fd, locks);
    return result == 0 ||
           bn_fail_errno(error, result, "cannot lock %s/" LOCK_FILE, bn_root_path(state));
}

#include "fs/view/cache/replay.h"

#include <pthread.h>

#include "fs/base/path.h"
#include "fs/view/cache/hints.h"

enum {
    /* Past this, watchers hear only that the directory has changed. */
    MOST_WAITING = 32768,
    /* A save is several events, and the replay of a large checkout should leave room for others. */
    NAP_MICROSECONDS = 1000,
    CALLS_BETWEEN_NAPS = 16,
};

#define FIRST_GHOST (1ULL << 62)
#define CLOSES IN_CLOSE_WRITE

typedef enum {
    IDLE,
    MAKING,
    REMOVING,
} Act;

struct BnReplay {
    BnReplaySetup setup;
    pthread_t thread;
    atomic_int tid;
    atomic_bool known; /* its requests come with that number */
    atomic_bool stopping;

    GMutex lock; /* guards the rest */
    GCond changed;
    BnHints *waiting;
    GHashTable *paths; /* of their directories, by number */

    /* The call that is under way. */
    Act act;
    const BnHint *subject;
    bool haunted; /* the kernel has taken our word for the name */
    uint64_t ghosts;
};

static GHashTable *paths_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
}

void bn_replay_add(BnReplay *replay, BnNodes *nodes, const BnNode *dir, const char *name,
                   uint32_t mask)
{
    g_autofree char *path =
        dir->gate == replay->setup.gate ? bn_nodes_path(nodes, dir, name) : NULL;
    BnStat stat = {.st.st_mode = mask & IN_ISDIR ? S_IFDIR : S_IFREG};

    if (!path)
        return;
    /* What counts is how things stand now, and in a draft that may not be as on the host. */
    if (bn_gate_stat(dir->gate, path, &stat) < 0)
        mask = mask & BN_VANISHED ? IN_DELETE : 0;
    else
        mask = (mask & BN_APPEARED ? IN_CREATE : 0) |
               (mask & (IN_MODIFY | IN_ATTRIB) ? IN_MODIFY : 0) | (mask & IN_MODIFY ? CLOSES : 0);
    if (!mask ||
        bn_gate_judge(dir->gate, &(BnOp){BN_OP_SEE, path, .make.mode = stat.st.st_mode}, NULL) < 0)
        return;
    /* Nobody could run a program while we had it open for writing. */
    if (!S_ISREG(stat.st.st_mode) || stat.st.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))
        mask &= ~CLOSES;

    g_autofree char *parent = *name ? bn_path_parent(path) : g_strdup(path);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replay->lock);
    bool room = replay->waiting->all->len < MOST_WAITING;
    BnHint *hint =
        bn_hints_add(replay->waiting, dir->number, room ? name : "", room ? mask : IN_MODIFY);
    hint->mask = (hint->mask & ~IN_ISDIR) | (S_ISDIR(stat.st.st_mode) ? IN_ISDIR : 0);
    g_hash_table_insert(replay->paths, g_memdup2(&dir->number, sizeof dir->number),
                        bn_path_join(replay->setup.view_at + 1, parent));
    g_cond_signal(&replay->changed);
}

bool bn_replay_made(BnReplay *replay, pid_t pid)
{
    if (pid == 0 || pid != replay->tid)
        return false;
    replay->known = true;
    return true;
}

/* With no time to live: whoever meets it looks the name up again. */
static struct fuse_entry_param ghost(BnReplay *replay)
{
    mode_t type = replay->subject->mask & IN_ISDIR ? S_IFDIR : S_IFREG;

    return (struct fuse_entry_param){
        .ino = FIRST_GHOST + replay->ghosts++,
        .attr = {.st_mode = type, .st_nlink = 1, .st_uid = geteuid(), .st_gid = getegid()},
    };
}

bool bn_replay_look_up(BnReplay *replay, BnNodes *nodes, uint64_t dir, const char *name,
                       struct fuse_entry_param *entry)
{
    /* To deny a name that is in use would cut off the working directories beneath it. */
    if (bn_nodes_was_looked_up(nodes, dir, name))
        return false;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replay->lock);
    if (replay->act == IDLE || replay->subject->dir != dir ||
        !g_str_equal(replay->subject->name, name))
        return false;
    *entry = replay->act == REMOVING ? ghost(replay) : (struct fuse_entry_param){0};
    replay->haunted = true;
    return true;
}

int bn_replay_answer(BnReplay *replay, struct fuse_entry_param *entry)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replay->lock);

    if (!replay->haunted || replay->act != (entry ? MAKING : REMOVING))
        return -EBUSY;
    if (entry)
        *entry = ghost(replay);
    return 0;
}

static void begin(BnReplay *replay, Act act, const BnHint *subject)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replay->lock);

    replay->act = act;
    replay->subject = subject;
    replay->haunted = false;
}

static void replay_one(BnReplay *replay, int dir, const BnHint *hint)
{
    bool is_dir = hint->mask & IN_ISDIR;
    bool touches = !hint->gone && hint->mask & IN_MODIFY;

    if (hint->gone) {
        begin(replay, REMOVING, hint);
        bn_aside_remove(dir, hint->name, is_dir);
    } else if (hint->mask & IN_CREATE) {
        begin(replay, MAKING, hint);
        touches |= bn_aside_make(dir, hint->name, is_dir) < 0;
    }
    begin(replay, IDLE, NULL);
    if (touches)
        bn_aside_touch(dir, hint->name, hint->mask & CLOSES);
}

static void replay_all(BnReplay *replay, const BnHints *hints, GHashTable *paths)
{
    for (guint i = 0; i < hints->all->len && !replay->stopping; i++) {
        const BnHint *hint = hints->all->pdata[i];
        int dir =
            bn_aside_open(replay->setup.mount, g_hash_table_lookup(paths, &hint->dir), O_PATH);
        /* Were the handlers not to know this thread, its calls would be real. */
        if (dir >= 0 && !replay->known)
            bn_aside_statfs(dir);
        if (dir >= 0 && replay->known)
            replay_one(replay, dir, hint);
        bn_aside_close(dir);
        if (i % CALLS_BETWEEN_NAPS == CALLS_BETWEEN_NAPS - 1)
            g_usleep(NAP_MICROSECONDS);
    }
}

static bool await_work(BnReplay *replay)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replay->lock);

    while (!replay->stopping && replay->waiting->all->len == 0)
        g_cond_wait(&replay->changed, &replay->lock);
    return !replay->stopping;
}

/* It has no descriptor of the daemon's, so it uses neither the gate nor a node. */
static void *run(void *data)
{
    BnReplay *replay = data;
    bool aside = false;

    replay->tid = gettid();
    while (await_work(replay)) {
        aside = aside || bn_aside_begin(replay->setup.mount) == 0;
        g_usleep(NAP_MICROSECONDS);
        g_mutex_lock(&replay->lock);
        g_autoptr(BnHints) hints = replay->waiting;
        g_autoptr(GHashTable) paths = replay->paths;
        replay->waiting = bn_hints_new();
        replay->paths = paths_new();
        g_mutex_unlock(&replay->lock);

        /* A watcher that hears of a change must find it there. */
        while (!replay->stopping &&
               !bn_teller_drain(replay->setup.teller, g_get_monotonic_time() + G_USEC_PER_SEC / 20))
            continue;
        if (aside)
            replay_all(replay, hints, paths);
    }
    return NULL;
}

BnReplay *bn_replay_new(const BnReplaySetup *setup)
{
    BnReplay *replay = g_new0(BnReplay, 1);

    replay->setup = *setup;
    replay->waiting = bn_hints_new();
    replay->paths = paths_new();
    g_mutex_init(&replay->lock);
    g_cond_init(&replay->changed);
    int failure = pthread_create(&replay->thread, NULL, run, replay);
    if (failure == 0)
        return replay;
    bn_replay_free(replay);
    errno = failure;
    return NULL;
}

void bn_replay_stop(BnReplay *replay)
{
    g_mutex_lock(&replay->lock);
    replay->stopping = true;
    g_cond_signal(&replay->changed);
    g_mutex_unlock(&replay->lock);
    pthread_join(replay->thread, NULL);
    replay->tid = 0;
}

void bn_replay_free(BnReplay *replay)
{
    bn_hints_free(replay->waiting);
    g_hash_table_unref(replay->paths);
    g_cond_clear(&replay->changed);
    g_mutex_clear(&replay->lock);
    g_free(replay);
}

#include "fs/repo/tracked.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/repo/index.h"
#include "fs/repo/outside.h"

#define MAX_INDEX_BYTES ((size_t)512 << 20)
#define JJ_STATE ".jj/working_copy/tree_state"
#define JJ_LOCK ".jj/working_copy/working_copy.lock"

struct BnTracked {
    BnStore *store;
    /* Of a repository whose directory is not the store's .git. */
    BnRoot *git_dir;
    char *prefix; /* of the store in its work tree */

    GMutex lock;          /* guards the two below */
    BnHandle first_index; /* in `git_dir`, as it was at the start */
    GHashTable *known;
};

BnTracked *bn_tracked_new(BnStore *store)
{
    BnTracked *tracked = g_new0(BnTracked, 1);
    const char *root = bn_root_path(store->shown);
    g_autofree char *top = bn_outside_work_tree(root);
    g_autofree char *git_dir = top ? bn_outside_git_dir(top) : NULL;

    tracked->store = store;
    tracked->first_index = BN_NO_HANDLE;
    tracked->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mutex_init(&tracked->lock);
    if (git_dir && g_strcmp0(bn_path_below(root, git_dir), ".git") != 0 &&
        bn_root_new(git_dir, &tracked->git_dir) == 0) {
        tracked->prefix = g_strdup(bn_path_below(top, root));
        bn_root_open(tracked->git_dir, "index", BN_OPEN_READ, &tracked->first_index, NULL);
    }
    return tracked;
}

void bn_tracked_free(BnTracked *tracked)
{
    if (!tracked)
        return;
    g_clear_pointer(&tracked->git_dir, bn_root_unref);
    g_free(tracked->prefix);
    bn_handle_close(&tracked->first_index);
    g_hash_table_unref(tracked->known);
    g_mutex_clear(&tracked->lock);
    g_free(tracked);
}

static bool git_tracks(BnTracked *tracked, const char *path)
{
    g_autoptr(GBytes) index = NULL;
    int first = tracked->first_index.fd;

    if (!tracked->git_dir)
        return bn_store_read(tracked->store, ".git/index", MAX_INDEX_BYTES, &index) == 0 &&
               bn_git_index_has(index, path);

    g_autofree char *in_tree = bn_path_join(tracked->prefix, path);
    int result = bn_root_read(tracked->git_dir, "index", MAX_INDEX_BYTES, &index);
    if (result < 0 && first >= 0 && lseek(first, 0, SEEK_SET) == 0)
        result = bn_read_all(first, MAX_INDEX_BYTES, &index);
    return result == 0 && bn_git_index_has(index, in_tree);
}

/* jj's state is a protocol buffer, with each path as a field 1: the byte 10, a length, the text. */
static bool jj_tracks(BnTracked *tracked, const char *path)
{
    g_autoptr(GBytes) state = NULL;
    size_t length = strlen(path);
    size_t size = 0;

    if (bn_store_read(tracked->store, JJ_STATE, MAX_INDEX_BYTES, &state) < 0)
        return false;
    const char *bytes = g_bytes_get_data(state, &size);
    for (size_t i = 2; i + length < size; i++) {
        size_t stated = (guchar)bytes[i - 1];

        if (bytes[i - 2] == 10 && stated >= length && memcmp(bytes + i, path, length) == 0 &&
            (stated == length || bytes[i + length] == '/'))
            return true;
    }
    return false;
}

static bool is_checking_out(const BnTracked *tracked, const BnAsk *ask)
{
    BnStore *store = tracked->store;
    BnCaller caller = {0};
    BnStat stat;

    if (ask->inspect)
        ask->inspect(ask->data, ask->pid, &caller);
    if (g_str_equal(caller.command, "jj"))
        return store->ops->stat(store, JJ_LOCK, &stat) == 0;
    if (!g_str_equal(caller.command, "git"))
        return false;
    if (tracked->git_dir)
        return bn_root_stat(tracked->git_dir, "index.lock", &stat) == 0;
    return store->ops->stat(store, ".git/index.lock", &stat) == 0;
}

bool bn_tracked_has(BnTracked *tracked, const BnAsk *ask, const char *path, bool creating)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tracked->lock);

    if (g_hash_table_contains(tracked->known, path))
        return true;
    if (!(creating && is_checking_out(tracked, ask)) && !git_tracks(tracked, path) &&
        !jj_tracks(tracked, path))
        return false;
    g_hash_table_add(tracked->known, g_strdup(path));
    return true;
}

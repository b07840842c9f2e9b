#include "fs/draft/checkout-follow.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/draft/checkout.h"
#include "fs/repo/files.h"
#include "fs/repo/history/heads.h"
#include "fs/repo/reftable.h"

/*
 * What has to be taken before `path` is changed, or with `removing` removed; NULL for nothing.
 * Without `whole`, the refs that no checkout names are left out.
 */
static GHashTable *goes_with(BnStore *overlay, const char *path, bool removing, bool whole)
{
    const char *name = NULL;
    BnGitRole role = bn_git_role(bn_overlay_baseline(overlay), path, &name);

    if (role != BN_GIT_INDEX && role != BN_GIT_REF && role != BN_GIT_PACKED_REFS &&
        role != BN_GIT_REFTABLE)
        return NULL;

    g_autofree char *git_dir = bn_git_dir(path, name);
    g_autofree char *common_dir = bn_git_common_dir(overlay, git_dir);
    g_autofree char *packed = bn_path_join(common_dir, "packed-refs");
    GHashTable *paths = bn_paths_new();
    /* A removed ref would come back once the host packs it, so the draft takes packed-refs. */
    bool packs = (role == BN_GIT_PACKED_REFS || (removing && g_str_has_prefix(name, "refs/"))) &&
                 g_str_equal(git_dir, common_dir) && !bn_overlay_decides(overlay, packed);
    if (packs)
        bn_paths_add(paths, "", packed);
    if (role == BN_GIT_INDEX || g_str_equal(name, "HEAD") || !g_str_equal(git_dir, common_dir))
        bn_paths_add_checkout(overlay, git_dir, paths);
    else if (role == BN_GIT_REFTABLE || g_str_has_prefix(name, BN_BRANCHES))
        bn_paths_add_checkouts(overlay, common_dir, paths);
    if (whole && g_hash_table_contains(paths, packed) && !bn_overlay_decides(overlay, packed)) {
        bn_paths_add_checkouts(overlay, common_dir, paths);
        bn_paths_add_loose_refs(overlay, common_dir, paths);
    }
    return paths;
}

typedef struct {
    BnStore *overlay;
    GRecMutex lock;
    bool taking;        /* the changes that are announced are our own */
    GHashTable *locked; /* for each path that git has locked, the stamps of that moment */
} Follower;

static void follower_free(void *data)
{
    Follower *follower = data;

    g_hash_table_unref(follower->locked);
    g_rec_mutex_clear(&follower->lock);
    g_free(follower);
}

/*
 * git reads what it builds on under its lock. Taking the checkout already then would cut a draft
 * off from the host at every `git status`, so that is put off until something is written.
 */
static void follow_lock(Follower *follower, const char *path, BnNameEvent event)
{
    GHashTable *stamps =
        event == BN_NAME_WRITE ? goes_with(follower->overlay, path, false, false) : NULL;

    if (stamps) {
        bn_paths_stamp(follower->overlay, stamps);
        g_hash_table_insert(follower->locked, g_strdup(path), stamps);
    } else {
        g_hash_table_remove(follower->locked, path);
    }
}

/* A removal without git's lock may be that of the whole repository, in which nothing must appear.
 */
static int follow_change(Follower *follower, const char *path, BnNameEvent event)
{
    GHashTable *stamps = g_hash_table_lookup(follower->locked, path);
    bool removing = event == BN_NAME_REMOVE;
    g_autoptr(GHashTable) paths =
        stamps || !removing ? goes_with(follower->overlay, path, removing, true) : NULL;

    if (!paths)
        return 0;
    if (!bn_type_at(follower->overlay, path))
        g_hash_table_remove(paths, path);

    int result = bn_paths_take(follower->overlay, paths, stamps);
    g_hash_table_remove(follower->locked, path);
    return result;
}

static int follow(void *data, const char *path, BnNameEvent event)
{
    Follower *follower = data;
    bool is_lock = g_str_has_suffix(path, BN_LOCK_SUFFIX);
    g_autofree char *subject =
        is_lock ? g_strndup(path, strlen(path) - strlen(BN_LOCK_SUFFIX)) : NULL;
    int result = 0;

    if (is_lock)
        path = subject;
    if (!bn_git_may_need_care(path) && !g_str_has_suffix(path, BN_REFTABLE_LIST))
        return 0;
    /* Once HEAD has been replaced, the branch that it now names is taken too. */
    if (event == BN_NAME_RENAMED && (is_lock || !g_str_equal(bn_path_name(path), "HEAD")))
        return 0;

    g_rec_mutex_lock(&follower->lock);
    if (!follower->taking) {
        follower->taking = true;
        if (is_lock)
            follow_lock(follower, path, event);
        else
            result = follow_change(follower, path, event);
        follower->taking = false;
    }
    g_rec_mutex_unlock(&follower->lock);
    return result;
}

void bn_checkouts_follow(BnStore *overlay)
{
    Follower *follower = g_new0(Follower, 1);

    follower->overlay = overlay;
    follower->locked =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    g_rec_mutex_init(&follower->lock);
    bn_overlay_listen(overlay, follow, follower, follower_free);
}

#include "fs/draft/history/pruned.h"

#include "fs/base/path.h"
#include "fs/repo/history/objects.h"
#include "fs/repo/refs.h"
#include "fs/repo/tracked.h"

static bool is_gone(BnObjects *objects, const char *id)
{
    return bn_object_id_parse(id, &(BnObjectId){0}) && !bn_objects_has(objects, id);
}

/* A packed value counts for nothing beneath a loose one. */
static bool packed_names_pruned(BnObjects *objects, BnStore *then, const char *git_dir)
{
    g_autofree char *text = NULL;
    GHashTableIter each;
    void *name;
    void *id;

    if (bn_git_read_packed(then, git_dir, &text) < 0)
        return false;
    g_autoptr(GHashTable) refs = bn_git_parse_packed(text);
    for (g_hash_table_iter_init(&each, refs); g_hash_table_iter_next(&each, &name, &id);) {
        g_autofree char *loose = bn_path_join(git_dir, name);

        if (is_gone(objects, id) && !bn_type_at(then, loose))
            return true;
    }
    return false;
}

static bool index_names_pruned(BnObjects *objects, BnStore *present, BnStore *then,
                               const char *path)
{
    g_autoptr(GHashTable) wanted = bn_git_read_index(then, path);
    g_autoptr(GHashTable) current = bn_git_read_index(present, path);
    GHashTableIter each;
    void *name;
    void *value;

    for (g_hash_table_iter_init(&each, wanted); g_hash_table_iter_next(&each, &name, &value);) {
        const BnIndexEntry *entry = value;
        const BnIndexEntry *now = g_hash_table_lookup(current, name);

        if (entry->mode != BN_GITLINK_MODE && !(now && g_str_equal(now->id, entry->id)) &&
            is_gone(objects, entry->id))
            return true;
    }
    return false;
}

bool bn_names_pruned(BnStore *present, BnStore *then, const char *git_dir, const char *path,
                     BnGitRole role)
{
    g_autofree char *dir = bn_path_join(git_dir, "objects");

    /* A linked worktree's objects lie elsewhere. */
    if (!bn_type_at(present, dir))
        return false;
    BnObjects *objects = bn_objects_new(present, git_dir);
    g_autofree char *id = NULL;
    bool pruned;

    if (role == BN_GIT_REF)
        pruned = bn_git_loose_ref(then, path, &id) == 0 && is_gone(objects, id);
    else if (role == BN_GIT_PACKED_REFS)
        pruned = packed_names_pruned(objects, then, git_dir);
    else
        pruned =
            !bn_objects_are_partial(objects) && index_names_pruned(objects, present, then, path);
    bn_objects_free(objects);
    return pruned;
}

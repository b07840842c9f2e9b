/* Cutting a pinned draft loose from its snapshots. */
#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/changes.h"
#include "fs/draft/pinning.h"
#include "fs/draft/recording.h"
#include "fs/draft/renames.h"
#include "fs/repo/files.h"
#include "fs/repo/history/commits.h"
#include "fs/repo/history/heads.h"
#include "fs/repo/tracked.h"

#define REFLOG_LIMIT ((size_t)1 << 30)

/* Paths of a layer that is on its snapshot. */
typedef struct {
    const BnLayer *layer;
    BnStore *host;
    GHashTable *roles;
} Rescue;

static int keep_path(const char *path, G_GNUC_UNUSED const BnEntry *entry, void *data)
{
    BnStore *store = ((const Rescue *)data)->layer->store;
    g_autofree char *note = bn_overlay_note(store, path);

    return bn_overlay_pin(store, path, note);
}

/* With no note it counts as the draft's own work, which `apply` gives to the host. */
static int keep_object(const char *path, const BnEntry *entry, void *data)
{
    const Rescue *rescue = data;

    if (!S_ISREG(entry->type) || bn_type_at(rescue->host, path) ||
        bn_git_role_among(rescue->roles, rescue->layer->snapshot, path, NULL) != BN_GIT_OBJECT)
        return 0;
    return bn_overlay_pin(rescue->layer->store, path, NULL);
}

static void add_logged_ids(BnStore *store, const char *path, GPtrArray *ids)
{
    g_autoptr(GBytes) log = NULL;

    if (bn_store_read(store, path, REFLOG_LIMIT, &log) < 0 || g_bytes_get_size(log) == 0)
        return;

    g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(log, NULL), "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *id = strchr(*line, ' ');
        if (id && id[1 + strspn(id + 1, "0")] != ' ')
            g_ptr_array_add(ids, g_strndup(id + 1, strcspn(id + 1, " ")));
    }
}

/* Adds the ids that a checkout's refs come to, less those of refs that are the same in `except`. */
static void add_tips(BnStore *store, const char *git_dir, BnStore *except, GPtrArray *ids)
{
    g_autoptr(GHashTable) refs = bn_git_read_refs(store, git_dir);
    g_autoptr(GHashTable) others = except ? bn_git_read_refs(except, git_dir) : NULL;
    GHashTableIter each;
    void *name;
    void *value;

    if (refs)
        g_hash_table_iter_init(&each, refs);
    while (refs && g_hash_table_iter_next(&each, &name, &value)) {
        const char *id = bn_git_resolve(refs, name);

        if (*id && (!others || g_str_equal(name, "HEAD") ||
                    g_strcmp0(g_hash_table_lookup(others, name), value) != 0))
            g_ptr_array_add(ids, g_strdup(id));
    }
}

static bool lacks_staged(BnStore *store, const char *git_dir, BnObjects *objects)
{
    g_autofree char *path = bn_path_join(git_dir, "index");
    GHashTableIter each;
    void *value;

    if (!bn_overlay_decides(store, path) || bn_objects_are_partial(objects))
        return false;

    g_autoptr(GHashTable) entries = bn_git_read_index(store, path);
    for (g_hash_table_iter_init(&each, entries); g_hash_table_iter_next(&each, NULL, &value);) {
        const BnIndexEntry *entry = value;
        if (entry->mode != BN_GITLINK_MODE && !bn_objects_has(objects, entry->id))
            return true;
    }
    return false;
}

/* `changed` is the set of the paths that the draft has changed in any repository. */
static int keep_history(Rescue *rescue, const char *git_dir, GHashTable *changed)
{
    const BnLayer *layer = rescue->layer;
    g_autofree char *common = bn_git_common_dir(layer->snapshot, git_dir);
    g_autofree char *logs = bn_path_join(git_dir, "logs");
    g_autofree char *dir = bn_path_join(common, "objects");
    g_autoptr(GPtrArray) tips = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
    BnObjects *objects = bn_objects_new(rescue->host, common);
    g_autoptr(BnHistory) history = bn_history_new(objects);
    GHashTableIter each;
    void *path;

    bn_objects_add_draft(objects, layer->store, common, changed);
    bn_history_add_shallow(history, layer->store, common);
    add_tips(layer->store, git_dir, layer->snapshot, tips);
    add_tips(rescue->host, git_dir, NULL, known);
    for (g_hash_table_iter_init(&each, changed); g_hash_table_iter_next(&each, &path, NULL);) {
        if (bn_path_below(logs, path))
            add_logged_ids(layer->store, path, tips);
    }
    g_autofree char *gap = bn_history_find_gap(history, tips, known);
    return gap || lacks_staged(layer->store, git_dir, objects)
               ? bn_store_walk(layer->store, dir, keep_object, rescue)
               : 0;
}

static int keep_histories(Rescue *rescue, const GPtrArray *changes)
{
    g_autoptr(GHashTable) dirs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) changed = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    void *dir;
    int result = 0;

    for (guint i = 0; i < changes->len; i++) {
        const BnChange *change = changes->pdata[i];
        const char *name = NULL;

        if (bn_git_role_among(rescue->roles, rescue->layer->snapshot, change->path, &name) ==
            BN_GIT_OUTSIDE)
            continue;
        g_hash_table_add(dirs, bn_git_dir(change->path, name));
        g_hash_table_add(changed, change->path);
    }
    g_hash_table_iter_init(&each, dirs);
    while (result == 0 && g_hash_table_iter_next(&each, &dir, NULL))
        result = keep_history(rescue, dir, changed);
    return result;
}

static bool keep_needed(BnDraft *draft, const BnLayer *layer, GError **error)
{
    g_autoptr(BnStore) host = bn_direct_store_new(layer->host);
    g_autoptr(GHashTable) roles = bn_git_roles_new();
    Rescue rescue = {layer, host, roles};

    bn_draft_stand_on_host(draft, true);
    g_autoptr(GPtrArray) orphans = bn_renames_orphaned(layer->store);
    bn_draft_stand_on_host(draft, false);

    g_autoptr(GPtrArray) changes = bn_changes_list(layer->store, error);
    if (!changes)
        return false;
    int result = keep_histories(&rescue, changes);
    for (guint i = 0; result == 0 && i < orphans->len; i++) {
        const BnRename *rename = orphans->pdata[i];

        bn_say("the host has moved or removed %s, which the draft keeps as %s", rename->from,
               rename->to);
        if (S_ISDIR(rename->mode))
            result = bn_store_walk(layer->store, rename->to, keep_path, &rescue);
        if (result == 0)
            result = keep_path(rename->to, NULL, &rescue);
        if (result == 0)
            result = bn_overlay_forget_source(layer->store, rename->to);
    }
    return result == 0 ||
           bn_fail_errno(error, result, "cannot write to %s", bn_root_path(layer->store->written));
}

bool bn_draft_unpin(BnDraft *draft, GError **error)
{
    const GPtrArray *layers = bn_draft_layers(draft);

    if (!bn_history_break(bn_draft_dir(draft), "apply", error))
        return false;
    for (guint i = 0; i < layers->len; i++) {
        const BnLayer *layer = layers->pdata[i];

        if (layer->snapshot && !keep_needed(draft, layer, error))
            return false;
    }
    int result = bn_draft_drop_snapshots(draft);
    return result == 0 ||
           bn_fail_errno(error, result, "cannot write to %s", bn_root_path(bn_draft_dir(draft)));
}

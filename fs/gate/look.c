/* The calls of gate.h that only look at names and their status. */
#include "fs/base/path.h"
#include "fs/gate/gate.h"
#include "fs/gate/rules.h"

bool bn_gate_copies(const BnGate *gate)
{
    return gate->copies;
}

static bool is_hidden_in(const BnGate *gate, const char *dir, const char *name, mode_t type)
{
    g_autofree char *path = bn_path_join(dir, name);

    return bn_is_hidden(gate, path, S_ISDIR(type), NULL);
}

int bn_gate_list(BnGate *gate, const char *dir, GPtrArray **entries)
{
    int result = gate->store->ops->list(gate->store, dir, entries);

    for (guint i = result == 0 && bn_hides_any(gate) ? (*entries)->len : 0; i-- > 0;) {
        const BnEntry *entry = (*entries)->pdata[i];
        if (is_hidden_in(gate, dir, entry->name, entry->type))
            g_ptr_array_remove_index_fast(*entries, i);
    }
    return result;
}

int bn_gate_stat_children(BnGate *gate, const char *dir, BnChild *children, size_t count)
{
    int result = gate->store->ops->stat_children(gate->store, dir, children, count);

    for (size_t i = 0; result == 0 && bn_hides_any(gate) && i < count; i++) {
        if (children[i].error == 0 &&
            is_hidden_in(gate, dir, children[i].name, children[i].stat.st.st_mode))
            children[i].error = -ENOENT;
    }
    return result;
}

int bn_gate_statfs(BnGate *gate, struct statvfs *out)
{
    return gate->store->ops->statfs(gate->store, out);
}

int bn_gate_watch(BnGate *gate, const char *dir, int inotify_fd, uint32_t mask)
{
    return gate->store->ops->watch(gate->store, dir, inotify_fd, mask);
}

GHashTable *bn_gate_tracked_dirs(BnGate *gate)
{
    return bn_git_tracked_dirs(gate->store);
}

int bn_gate_stat(BnGate *gate, const char *path, BnStat *out)
{
    return gate->store->ops->stat(gate->store, path, out);
}

static int stat_as(BnGate *gate, const BnTarget *target, const char *path, BnStat *out)
{
    int result = bn_gate_stat(gate, path, out);

    if (result < 0)
        return bn_is_missing(result) ? -ESTALE : result;
    return !target->id || bn_id_equal(&out->id, target->id) ? 0 : -ESTALE;
}

/*
 * The count of links is compared with the names inside. Counted after a name was seen, it could
 * already lack that name, and the link outside would pass for it.
 */
static nlink_t links_at_first(BnGate *gate, const BnTarget *target)
{
    BnStat stat;

    if (target->file && gate->store->ops->stat_file(target->file, &stat) == 0)
        return stat.st.st_nlink;
    for (char **path = target->paths; *path; path++) {
        if (stat_as(gate, target, *path, &stat) == 0)
            return stat.st.st_nlink;
    }
    return 0;
}

int bn_gate_find(BnGate *gate, BnTarget *target, bool to_change)
{
    const BnStoreOps *ops = gate->store->ops;
    nlink_t links = to_change && !gate->copies ? links_at_first(gate, target) : 0;
    char **kept = target->paths;
    int failure = -ESTALE;

    for (char **next = target->paths; *next; next++) {
        g_autofree char *path = g_steal_pointer(next);
        BnStat stat;
        int result = stat_as(gate, target, path, &stat);
        if (result == 0) {
            target->stat = stat;
            *kept++ = g_steal_pointer(&path);
        } else if (result != -ESTALE) {
            failure = result;
        }
    }
    target->unreached = target->paths[0] ? 0 : failure;
    if (target->unreached) {
        int result = target->file ? ops->stat_file(target->file, &target->stat) : failure;
        if (result < 0)
            return result;
        if (target->stat.st.st_nlink > 0)
            ops->locate(target->file, &target->paths[0]);
    }
    if (!S_ISDIR(target->stat.st.st_mode))
        target->stat.st.st_nlink = MAX(target->stat.st.st_nlink, links);
    target->counted = to_change;
    return 0;
}

#include "fs/draft/history/release.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/history/notes.h"
#include "fs/store/overlay/overlay.h"

static bool shows_through(BnStore *overlay, const char *dir)
{
    g_auto(BnOrigin) origin = {0};

    return bn_overlay_origin(overlay, dir, &origin) == 0 && g_strcmp0(origin.source, dir) == 0;
}

/* The names of one file would come apart, so those stay. */
static bool can_go_alone(const BnRewindPlan *plan, BnStore *overlay, const BnPastPath *entry)
{
    const BnVersion *then = &entry->then.is;
    g_autofree char *parent = bn_path_parent(entry->path);
    BnStat stat;

    return then->store == bn_overlay_baseline(plan->past->present) &&
           g_str_equal(then->at, entry->path) && !S_ISDIR(then->state.mode) &&
           then->state.links <= 1 && bn_rewind_covers(plan, entry->path) &&
           shows_through(overlay, parent) && bn_store_probe(overlay, entry->path, &stat) == 0 &&
           stat.st.st_nlink <= 1;
}

void bn_rewind_release(const BnRewindPlan *plan, BnStore *overlay, BnRecorder *recorder)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    bool all = plan->checkpoint == 0 && !plan->paths;

    if (plan->stuck)
        return;
    for (GTreeNode *at = g_tree_node_first(plan->past->paths); at; at = g_tree_node_next(at)) {
        const BnPastPath *entry = g_tree_node_value(at);

        if (!all && !can_go_alone(plan, overlay, entry))
            continue;
        if (recorder && bn_type_at(overlay, entry->path))
            bn_recorder_keep(recorder, entry->path);
        if (!all)
            bn_overlay_release_path(overlay, entry->path);
    }
    if (all)
        bn_overlay_retain(overlay, none);
}

void bn_rewind_log_notes(const BnRewindPlan *plan, BnRecorder *recorder)
{
    BnStore *overlay = plan->past->present;

    for (GTreeNode *at = g_tree_node_first(plan->past->paths); at; at = g_tree_node_next(at)) {
        const BnPastPath *entry = g_tree_node_value(at);
        g_autofree char *note = bn_overlay_note(overlay, entry->path);
        g_auto(BnOrigin) origin = {0};

        if (!entry->set || S_ISDIR(entry->now.mode) || !bn_rewind_covers(plan, entry->path))
            continue;
        /* A file of the draft's own with no note was made where the host had none. */
        if (note || (bn_overlay_origin(overlay, entry->path, &origin) == 0 && origin.own))
            bn_recorder_add_note(recorder, entry->path, note);
    }
}

bool bn_rewind_restore_notes(const BnRewindPlan *plan, BnStore *overlay, GError **error)
{
    g_autoptr(GHashTable) notes = bn_past_old_notes(plan->past, plan->checkpoint, overlay);
    GHashTableIter each;
    void *path;
    void *note;

    for (guint i = 0; i < plan->steps->len; i++) {
        const BnRewindStep *step = plan->steps->pdata[i];

        if (step->reason)
            g_hash_table_remove(notes, step->path);
    }
    for (g_hash_table_iter_init(&each, notes); g_hash_table_iter_next(&each, &path, &note);) {
        int result = bn_rewind_covers(plan, path) ? bn_overlay_pin(overlay, path, note) : 0;

        if (result < 0) {
            bn_fail_errno(error, result, "cannot bring back %s", (char *)path);
            bn_add_advice(error, "The rewind is done in part; run it again to finish.");
            return false;
        }
    }
    return true;
}

#include "fs/draft/history/notes.h"

#include "fs/base/error.h"
#include "fs/draft/note.h"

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

/* Whether the draft had a change of its own there, and is to have it again. */
static bool comes_back(const BnRewindPlan *plan, const BnOldNote *old)
{
    const BnPastPath *entry = g_tree_lookup(plan->past->paths, old->path);

    return entry && entry->set && bn_rewind_covers(plan, old->path) &&
           !S_ISDIR(entry->then.is.state.mode) && (entry->then.is.state.mode || old->note) &&
           !(entry->then.is.store == bn_overlay_baseline(plan->past->present) &&
             g_str_equal(entry->then.is.at, old->path));
}

static bool is_current(BnStore *overlay, const BnOldNote *old)
{
    g_autofree char *note = bn_overlay_note(overlay, old->path);
    BnStat stat;

    if (!note && bn_note_now(bn_overlay_baseline(overlay), old->path, &stat, &note) < 0)
        return false;
    return bn_notes_equal(note, old->note) ||
           (!note && g_strcmp0(bn_note_packed_text(old->note), "") == 0);
}

GHashTable *bn_rewind_old_notes(const BnRewindPlan *plan, BnStore *overlay)
{
    const GArray *notes = plan->timeline->notes;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTable *found = g_hash_table_new(g_str_hash, g_str_equal);

    /* The first that was logged after the checkpoint is the one that held then. */
    for (guint i = 0; plan->checkpoint > 0 && i < notes->len; i++) {
        const BnOldNote *old = &g_array_index(notes, BnOldNote, i);

        if (old->checkpoint > plan->checkpoint && g_hash_table_add(seen, (char *)old->path) &&
            comes_back(plan, old) && !is_current(overlay, old))
            g_hash_table_insert(found, (char *)old->path, (char *)old->note);
    }
    return found;
}

bool bn_rewind_restore_notes(const BnRewindPlan *plan, BnStore *overlay, GError **error)
{
    g_autoptr(GHashTable) notes = bn_rewind_old_notes(plan, overlay);
    GHashTableIter each;
    void *path;
    void *note;

    for (guint i = 0; i < plan->steps->len; i++) {
        const BnRewindStep *step = plan->steps->pdata[i];

        if (step->reason)
            g_hash_table_remove(notes, step->path);
    }
    for (g_hash_table_iter_init(&each, notes); g_hash_table_iter_next(&each, &path, &note);) {
        int result = bn_overlay_pin(overlay, path, note);

        if (result < 0) {
            bn_fail_errno(error, result, "cannot bring back %s", (char *)path);
            bn_add_advice(error, "The rewind is done in part; run it again to finish.");
            return false;
        }
    }
    return true;
}

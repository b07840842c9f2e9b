#include "fs/draft/history/notes.h"

#include "fs/draft/note.h"

/* Whether the draft had a change of its own there, and is to have it again. */
static bool comes_back(const BnPast *past, const BnOldNote *old)
{
    const BnPastPath *entry = g_tree_lookup(past->paths, old->path);

    return entry && entry->set && !S_ISDIR(entry->then.is.state.mode) &&
           (entry->then.is.state.mode || old->note) &&
           !(entry->then.is.store == bn_overlay_baseline(past->present) &&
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

GHashTable *bn_past_old_notes(const BnPast *past, uint64_t checkpoint, BnStore *overlay)
{
    const GArray *notes = past->timeline->notes;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTable *found = g_hash_table_new(g_str_hash, g_str_equal);

    /* The first that was logged after the checkpoint is the one that held then. */
    for (guint i = 0; checkpoint > 0 && i < notes->len; i++) {
        const BnOldNote *old = &g_array_index(notes, BnOldNote, i);

        if (old->checkpoint > checkpoint && g_hash_table_add(seen, (char *)old->path) &&
            comes_back(past, old) && !is_current(overlay, old))
            g_hash_table_insert(found, (char *)old->path, (char *)old->note);
    }
    return found;
}

#include "fs/store/overlay/marks.h"

#include <string.h>

#include "fs/base/times.h"

#define ORIGINAL "/original/"
#define UNLINKED "/unlinked/"
#define RENAMED "/renamed/"

static const char *find(const BnOverlay *overlay, const char *kind, const char *name)
{
    g_autofree char *key = g_strconcat(kind, name, NULL);
    const BnNote *note = g_hash_table_lookup(overlay->layout->notes, key);

    return note ? note->note : NULL;
}

static void add(BnEdit *edit, const char *kind, const char *name, const char *value)
{
    g_autofree char *key = g_strconcat(kind, name, NULL);

    bn_edit_add(edit, (BnRecord){.kind = BN_RECORD_NOTE, .path = key, .note = value});
}

static void add_now(BnEdit *edit, const char *kind, const char *name)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    g_autofree char *time = g_strdup_printf("%" G_GUINT64_FORMAT, bn_time_to_ns(now));
    add(edit, kind, name, time);
}

void bn_mark_original(BnEdit *edit, uint64_t number, const char *note)
{
    add(edit, ORIGINAL, bn_stored_name(number).text, note);
}

const char *bn_marked_original(const BnOverlay *overlay, const BnSlot *file)
{
    return bn_slot_is_stored(file) ? find(overlay, ORIGINAL, bn_stored_name(file->number).text)
                                   : NULL;
}

void bn_mark_unlinked(BnEdit *edit, uint64_t number)
{
    add_now(edit, UNLINKED, bn_stored_name(number).text);
}

void bn_marked_unlinked(const BnOverlay *overlay, const BnSlot *tally, BnStat *stat)
{
    const char *text = find(overlay, UNLINKED, bn_stored_name(tally->number).text);
    uint64_t time = text ? g_ascii_strtoull(text, NULL, 10) : 0;

    if (time > bn_time_to_ns(stat->st.st_ctim))
        stat->st.st_ctim = bn_time_from_ns(time);
}

void bn_mark_renamed(BnEdit *edit, const char *source)
{
    if (edit->overlay->remember && !find(edit->overlay, RENAMED, source))
        add_now(edit, RENAMED, source);
}

bool bn_changed_since_renamed(const BnOverlay *overlay, const BnLookup *place)
{
    g_autofree char *above = g_strdup(place->source);

    /* With a tally the ctime may be the overlay's own doing. */
    uint64_t changed =
        bn_time_at_latest(place->file ? place->stat.st.st_mtim : place->stat.st.st_ctim);
    for (char *end = strchr(above, '\0'); end; end = strrchr(above, '/')) {
        *end = '\0';
        const char *text = find(overlay, RENAMED, above);
        if (text && changed > g_ascii_strtoull(text, NULL, 10))
            return true;
    }
    return false;
}

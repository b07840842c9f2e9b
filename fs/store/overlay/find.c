/* From a path to what stands there, and the identity that the view knows it by. */
#include <string.h>

#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/policy/rules.h"
#include "fs/store/overlay/marks.h"
#include "fs/store/overlay/private.h"

/*
 * A file keeps the baseline's inode number where it can. The overlay's own lie in the range
 * below that of bn_scramble_ino().
 */
#define OWN_INOS (UINT64_C(2) << 51)
#define RANGE_MASK (~UINT64_C(0) << 51)
#define SALT_SHIFT 36
#define OWN_DEVICE UINT64_MAX

BnId bn_overlay_flip_id(const BnOverlay *overlay, BnId id)
{
    id.dev ^= overlay->device;
    return id;
}

static void set_id(BnStat *stat, BnId id)
{
    stat->id = id;
    stat->st.st_ino = id.ino;
}

/*
 * Returns the slot that stands for this file of the baseline, if it is a further hard link of one
 * that the overlay has touched. Any other file whose number a slot has taken gets a new one: the
 * host has renamed the original, or has given its number to another. With no birth to go by, a file
 * that has one name is taken for another.
 */
static BnSlot *identify(const BnOverlay *overlay, BnStat *stat)
{
    BnId id = bn_overlay_flip_id(overlay, stat->id);
    BnSlot *slot;

    if ((id.ino & RANGE_MASK) == OWN_INOS)
        id.ino = bn_scramble_ino(&id);
    while ((slot = g_hash_table_lookup(overlay->layout->origins, &id))) {
        if (slot->links > 0 && bn_births_match(slot->origin.birth, id.birth) &&
            ((slot->origin.birth && id.birth) || stat->st.st_nlink > 1) &&
            !((slot->mode ^ stat->st.st_mode) & S_IFMT))
            break;
        id.ino = bn_scramble_ino(&id);
    }
    set_id(stat, bn_overlay_flip_id(overlay, id));
    return slot;
}

void bn_slot_present(const BnOverlay *overlay, const BnSlot *slot, BnStat *stat)
{
    if (slot->flags & BN_NODE_ORIGIN)
        set_id(stat, bn_overlay_flip_id(overlay, slot->origin));
    else
        set_id(stat, (BnId){.dev = OWN_DEVICE,
                            .ino = OWN_INOS | overlay->salt << SALT_SHIFT | slot->number,
                            .birth = 1 /* any: numbers are not reused */});
    if (slot->flags & BN_NODE_FOREIGN) {
        stat->st.st_uid = slot->uid;
        if (stat->st.st_gid == getegid())
            stat->st.st_gid = slot->gid;
    }
    if (!slot->dir && !bn_slot_is_stored(slot))
        bn_marked_unlinked(overlay, slot, stat);
    stat->st.st_nlink = slot->dir ? 2 + slot->dir->subdirs : slot->names + slot->links;
}

void bn_lookup_clear(BnLookup *place)
{
    g_free(place->source);
    *place = (BnLookup){0};
}

static BnSlotName *find_name(const BnSlot *dir, const char *start, size_t length)
{
    char name[NAME_MAX + 1];

    if (length > NAME_MAX || g_hash_table_size(dir->dir->names) == 0)
        return NULL;
    memcpy(name, start, length);
    name[length] = '\0';
    return bn_slot_find(dir, name);
}

static bool is_masked(const BnOverlay *overlay, const char *source, const char *path)
{
    for (guint i = 0; i < overlay->masks->len && !g_str_equal(source, path); i++) {
        if (bn_rules_match(overlay->masks->pdata[i], source, true) &&
            !bn_rules_match(overlay->masks->pdata[i], path, true))
            return true;
    }
    return false;
}

bool bn_lookup_masks(const BnOverlay *overlay, const BnLookup *dir, const char *name)
{
    if (overlay->masks->len == 0 || !dir->source || g_str_equal(dir->source, dir->path))
        return false;

    g_autofree char *source = bn_path_join(dir->source, name);
    g_autofree char *path = bn_path_join(dir->path, name);
    return is_masked(overlay, source, path);
}

int bn_lookup_walk(const BnOverlay *overlay, const char *path, BnLookup *out)
{
    /* The baseline's path is `base` and then `rest`; there is none while `base` is NULL. */
    const char *base = "";
    const char *rest = path;

    *out = (BnLookup){path, .slot = overlay->layout->root};
    for (const char *next = path; *next;) {
        const char *end = strchrnul(next, '/');
        if (out->name && !out->slot)
            return -ENOENT;
        if (out->slot && !out->slot->dir)
            return S_ISLNK(out->slot->mode) ? -ELOOP : -ENOTDIR;
        if (end - next > NAME_MAX)
            return -ENAMETOOLONG;

        out->parent = out->slot;
        out->name = out->parent ? find_name(out->parent, next, (size_t)(end - next)) : NULL;
        out->slot = out->name ? out->name->slot : NULL;
        next = *end ? end + 1 : end;
        const BnSlot *slot = out->slot;
        if (out->name && !(slot && slot->dir && !slot->source && !(slot->flags & BN_NODE_OPAQUE))) {
            base = slot ? slot->source : NULL;
            rest = next;
        }
    }
    out->source = base ? bn_path_join(base, rest) : NULL;
    if (out->source && is_masked(overlay, out->source, path))
        g_clear_pointer(&out->source, g_free);
    return 0;
}

/* Whichever side changed the entries last gives the time. */
static void merge_times(const BnSlot *slot, const struct stat *lower, struct stat *st)
{
    uint64_t changed = slot->dir->changed;

    if (changed > 0) {
        st->st_mtim = bn_time_from_ns(changed);
        if (!bn_slot_is_stored(slot) || changed > bn_time_to_ns(st->st_ctim))
            st->st_ctim = st->st_mtim;
    }
    if (lower && bn_time_to_ns(lower->st_ctim) >= bn_time_to_ns(st->st_ctim)) {
        st->st_mtim = lower->st_mtim;
        st->st_ctim = lower->st_ctim;
    }
}

/* Whether a directory is more than the way to whiteouts, and so outlives the host's. */
static bool holds_anything(const BnSlot *top)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();

    g_ptr_array_add(pending, (void *)top);
    while (pending->len > 0) {
        const BnSlot *slot = g_ptr_array_steal_index(pending, pending->len - 1);
        if (!slot->dir || slot->source || slot->flags)
            return true;
        GHashTableIter names;
        void *key;
        g_hash_table_iter_init(&names, slot->dir->names);
        while (g_hash_table_iter_next(&names, &key, NULL)) {
            BnSlot *child = bn_slot_name_of(key)->slot;
            if (child && !child->dir)
                return true;
            if (child)
                g_ptr_array_add(pending, child);
        }
    }
    return false;
}

static int stat_stored(const BnOverlay *overlay, const BnSlot *slot, BnStat *out)
{
    int result = bn_root_stat(overlay->files, bn_stored_name(slot->number).text, out);

    if (result == 0)
        bn_slot_present(overlay, slot, out);
    return result;
}

static int look_at_dir(const BnOverlay *overlay, BnLookup *place, const BnStat *lower)
{
    const BnSlot *slot = place->slot;
    BnStat *stat = &place->stat;
    int result = 0;

    place->backed = lower && S_ISDIR(lower->st.st_mode);
    if (bn_slot_is_stored(slot)) {
        result = stat_stored(overlay, slot, stat);
    } else if (place->backed) {
        *stat = *lower;
    } else if (holds_anything(slot)) {
        result = bn_handle_stat(bn_root_handle(overlay->files), stat);
        bn_slot_present(overlay, slot, stat);
        stat->st.st_mode = slot->mode;
    } else {
        return -ENOENT;
    }
    if (result < 0)
        return result;

    merge_times(slot, place->backed ? &lower->st : NULL, &stat->st);
    if (place->backed && !(slot->flags & BN_NODE_MADE)) {
        stat->id = lower->id;
        identify(overlay, stat);
    }
    /* To count the subdirectories of both sides would take a listing; 1 says "unknown". */
    if (place->backed)
        stat->st.st_nlink = g_hash_table_size(slot->dir->names) > 0 ? 1 : lower->st.st_nlink;
    return 0;
}

static int look_at_lower(const BnOverlay *overlay, BnLookup *place, const BnStat *lower)
{
    if (place->slot && S_ISDIR(lower->st.st_mode))
        return -ENOENT;
    place->backed = true;
    place->stat = *lower;
    place->file = identify(overlay, &place->stat);
    if (bn_slot_is_stored(place->file))
        return stat_stored(overlay, place->file, &place->stat);
    if (place->file) {
        place->stat.st.st_nlink = place->file->links;
        bn_marked_unlinked(overlay, place->file, &place->stat);
    }
    return 0;
}

int bn_lookup_look(const BnOverlay *overlay, BnLookup *place, const BnStat *lower)
{
    BnStore *baseline = overlay->baseline;
    BnStat own;
    int result = lower ? 0 : -ENOENT;

    if (!lower && place->source) {
        result = baseline->ops->stat(baseline, place->source, &own);
        lower = result == 0 ? &own : NULL;
    }
    /* The way here was through directories of the layout, whatever the host now has there. */
    if (place->parent && bn_is_missing(result))
        result = -ENOENT;

    if (place->slot && place->slot->dir) {
        if (result == 0 || result == -ENOENT || result == -EACCES)
            result = look_at_dir(overlay, place, lower);
    } else if (bn_slot_is_stored(place->slot)) {
        place->file = place->slot;
        result = stat_stored(overlay, place->slot, &place->stat);
    } else if (lower) {
        result = look_at_lower(overlay, place, lower);
    }
    place->found = result == 0;
    return result;
}

int bn_lookup_find(const BnOverlay *overlay, const char *path, BnLookup *out)
{
    int result = bn_lookup_walk(overlay, path, out);

    return result < 0 ? result : bn_lookup_look(overlay, out, NULL);
}

int bn_lookup_open(const BnOverlay *overlay, const BnLookup *place, BnAccess access, BnHandle *out)
{
    const BnSlot *slot = place->file ? place->file : place->slot;
    BnOpenFlags flags = bn_access_open_flags(access);

    if (bn_slot_is_stored(slot))
        return bn_root_open(overlay->files, bn_stored_name(slot->number).text, flags, out, NULL);
    if (!place->backed)
        return bn_root_open(overlay->files, "", flags, out, NULL);

    BnStore *baseline = overlay->baseline;
    g_autoptr(BnFile) file = NULL;
    int result = baseline->ops->open(baseline, place->source, access, NULL, &file);
    if (result == 0)
        *out = bn_handle_steal(&file->handle);
    return result;
}

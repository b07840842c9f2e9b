/* Open files of an overlay. */
#include <fcntl.h>

#include "fs/store/overlay/private.h"

typedef struct {
    BnFile file;
    BnId id;
    uint64_t number; /* of the stored file that `handle` holds; 0 for the baseline's */
    /* Where it was opened; not kept for a stored file, which its number stands for. */
    char *path;
    char *source;
    BnStat *pinned; /* its status, if it is a snapshot's */
} OverlayFile;

static OverlayFile *file_new(BnOverlay *overlay, BnId id, uint64_t number, BnHandle *handle,
                             BnAccess access)
{
    OverlayFile *own = g_atomic_rc_box_new0(OverlayFile);

    own->file.store = &overlay->store;
    own->file.handle = bn_handle_steal(handle);
    own->file.access = access & (BN_ACCESS_READ | BN_ACCESS_ALTER);
    if (access & BN_ACCESS_WRITE)
        own->file.access = BN_ACCESS_READ | BN_ACCESS_ALTER | BN_ACCESS_WRITE;
    own->id = id;
    own->number = number;
    if (number)
        bn_quota_hold(overlay->quota, number);
    return own;
}

BnFile *bn_overlay_file_new(BnOverlay *overlay, const char *path, const BnLookup *place,
                            BnHandle *handle, BnAccess access)
{
    const BnSlot *slot = place->file ? place->file : place->slot;
    uint64_t number = bn_slot_is_stored(slot) ? slot->number : 0;
    OverlayFile *own = file_new(overlay, place->stat.id, number, handle, access);

    if (!number || slot->dir) {
        own->path = g_strdup(path);
        own->source = g_strdup(place->source);
    }
    if (!number && place->stat.pinned)
        own->pinned = g_memdup2(&place->stat, sizeof place->stat);
    return &own->file;
}

void bn_overlay_release(BnFile *file)
{
    OverlayFile *own = (OverlayFile *)file;

    if (own->number)
        bn_quota_drop(bn_overlay_of(file->store)->quota, own->number);
    g_free(own->path);
    g_free(own->source);
    g_free(own->pinned);
}

static bool changes(BnAccess access)
{
    return access & (BN_ACCESS_ALTER | BN_ACCESS_WRITE);
}

/* Opens first and asks afterwards, so that the host cannot swap the file in between. */
static int open_lower(BnOverlay *overlay, BnLookup *place, BnAccess access, BnHandle *out)
{
    BnStore *baseline = overlay->baseline;
    g_autoptr(BnFile) file = NULL;
    BnStat lower;
    int result = baseline->ops->open(baseline, place->source, BN_ACCESS_INSPECT, NULL, &file);

    if (result == 0)
        result = file->store->ops->stat_file(file, &lower);
    if (result == 0)
        result = bn_lookup_look(overlay, place, &lower);
    if (result < 0)
        return result;
    if (bn_slot_is_stored(place->file))
        return bn_lookup_open(overlay, place, access, out);
    if (access & BN_ACCESS_READ)
        return bn_handle_reopen(file->handle, bn_access_open_flags(access), out);
    *out = bn_handle_steal(&file->handle);
    return 0;
}

/* -EAGAIN if it has to be copied up first. */
static int open_as_it_is(BnOverlay *overlay, const char *path, BnAccess access, const BnId *expect,
                         BnFile **out)
{
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    g_auto(BnHandle) handle = BN_NO_HANDLE;
    g_auto(BnLookup) place = {0};
    int result = bn_lookup_walk(overlay, path, &place);

    if (result == 0 && !changes(access) && place.source && !(place.slot && place.slot->dir))
        result = open_lower(overlay, &place, access, &handle);
    else if (result == 0)
        result = bn_lookup_look(overlay, &place, NULL);
    if (place.found && expect && !bn_id_equal(expect, &place.stat.id))
        return -ESTALE;
    if (result < 0)
        return result;

    mode_t mode = place.stat.st.st_mode;
    if ((access & BN_ACCESS_WRITE) && !S_ISREG(mode))
        return S_ISDIR(mode) ? -EISDIR : S_ISLNK(mode) ? -ELOOP : -ENXIO;
    if (changes(access) && !bn_slot_is_stored(place.slot))
        return -EAGAIN;
    if (handle.fd < 0)
        result = bn_lookup_open(overlay, &place, access, &handle);
    if (result == 0)
        *out = bn_overlay_file_new(overlay, path, &place, &handle, access);
    return result;
}

/* From now on a stored directory carries its own mtime, since its user may set that. */
static int expose_dir(BnOverlay *overlay, OverlayFile *own)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnLookup) place = {.slot = bn_layout_slot(overlay->layout, own->number)};

    if (!place.slot || !place.slot->dir || place.slot->dir->exposed)
        return 0;
    place.source = g_strdup(own->source);
    int result = bn_lookup_look(overlay, &place, NULL);
    if (result == 0)
        result = bn_handle_set_times(
            own->file.handle, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, place.stat.st.st_mtim});
    if (result == 0 && place.slot->dir->changed) {
        g_auto(BnEdit) edit = bn_edit_begin(overlay);
        edit.frees = true;
        bn_edit_add(&edit, (BnRecord){.kind = BN_RECORD_TIME, .dir = own->number});
        result = bn_edit_commit(&edit);
    }
    place.slot->dir->exposed = result == 0;
    return result;
}

/* What is left to do once a stored file is open for `access`. Takes over `file`. */
static int finish_open(BnFile *file, BnAccess access, BnFile **out)
{
    OverlayFile *own = (OverlayFile *)file;
    int result = changes(access) && own->path ? expose_dir(bn_overlay_of(file->store), own) : 0;

    if (result < 0)
        bn_file_unref(file);
    else
        *out = file;
    return result;
}

int bn_overlay_open_file(BnStore *store, const char *path, BnAccess access, const BnId *expect,
                         BnFile **out)
{
    BnOverlay *overlay = bn_overlay_of(store);
    BnFile *file = NULL;

    if (overlay->read_only && changes(access))
        return -EROFS;
    int result = open_as_it_is(overlay, path, access, expect, &file);
    if (result == -EAGAIN) {
        result = access & BN_ACCESS_WRITE ? bn_overlay_announce(overlay, path, BN_NAME_WRITE) : 0;
        if (result == 0)
            result = bn_overlay_copy_up(overlay, path, expect, !(access & BN_ACCESS_EMPTY));
        /* The copy is ours, and so the bits for its owner now apply, not those that let us in. */
        if (result == 0)
            result = open_as_it_is(overlay, path, access | BN_ACCESS_AS_OWNER, expect, &file);
    }
    if (result < 0)
        return result == -EAGAIN ? -ESTALE : result;
    return finish_open(file, access, out);
}

/* The stored file or the tally that has come to stand for a file of the baseline, or NULL. */
static BnSlot *successor(const BnOverlay *overlay, const OverlayFile *own)
{
    BnId id = bn_overlay_flip_id(overlay, own->id);
    BnSlot *slot = g_hash_table_lookup(overlay->layout->origins, &id);

    return slot && bn_births_match(slot->origin.birth, id.birth) ? slot : NULL;
}

static bool is_covered(const BnOverlay *overlay, const OverlayFile *own)
{
    const BnNote *note =
        own->source ? g_hash_table_lookup(overlay->layout->notes, own->source) : NULL;

    return note && note->covered;
}

static int stat_handle(BnOverlay *overlay, const OverlayFile *own, BnStat *out)
{
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    const BnSlot *slot =
        own->number ? bn_layout_slot(overlay->layout, own->number) : successor(overlay, own);
    int result = 0;

    if (!own->number && bn_slot_is_stored(slot))
        result = bn_root_stat(overlay->files, bn_stored_name(slot->number).text, out);
    else if (own->pinned)
        *out = *own->pinned;
    else
        result = bn_handle_stat(own->file.handle, out);
    if (result < 0)
        return result;
    if (slot)
        bn_slot_present(overlay, slot, out);
    else if (own->number || (is_covered(overlay, own) && !S_ISDIR(out->st.st_mode)))
        out->st.st_nlink = 0;
    out->id = own->id;
    out->st.st_ino = own->id.ino;
    return 0;
}

int bn_overlay_stat_file(BnFile *file, BnStat *out)
{
    BnOverlay *overlay = bn_overlay_of(file->store);
    const OverlayFile *own = (OverlayFile *)file;
    int result = stat_handle(overlay, own, out);
    BnStat merged;

    if (result < 0 || !S_ISDIR(out->st.st_mode))
        return result;
    if (bn_overlay_stat(file->store, own->path, &merged) == 0 &&
        bn_id_equal(&merged.id, &own->id)) {
        *out = merged;
        return 0;
    }
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    if (!own->number && is_covered(overlay, own))
        out->st.st_nlink = 0;
    return 0;
}

/* Opens the stored file that has taken over from the baseline's; -ENOENT if there is none. */
static int reopen_successor(BnOverlay *overlay, const OverlayFile *own, BnAccess access,
                            BnFile **out)
{
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    g_auto(BnHandle) handle = BN_NO_HANDLE;
    const BnLookup place = {.file = successor(overlay, own), .stat.id = own->id};

    if (!bn_slot_is_stored(place.file))
        return -ENOENT;
    int result = bn_lookup_open(overlay, &place, access, &handle);
    if (result == 0)
        *out = bn_overlay_file_new(overlay, NULL, &place, &handle, access);
    return result;
}

/* Gives the copy the hard links that the original has left, or else no name at all. */
static int adopt_copy(BnOverlay *overlay, const OverlayFile *own, BnRecord node)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    const BnSlot *tally = successor(overlay, own);
    int result = bn_slot_is_stored(tally) ? -ESTALE : 0;

    if (tally && result == 0) {
        BnRecord spent = bn_slot_record(tally);
        node.flags |= BN_NODE_ORIGIN;
        node.origin = spent.origin;
        node.links = spent.links;
        spent.flags = spent.links = 0;
        bn_edit_add(&edit, spent);
        bn_edit_add(&edit, node);
        result = bn_edit_commit(&edit);
    }
    if (!tally || result < 0)
        bn_stored_drop(overlay, node.number, S_ISDIR(node.mode));
    return result;
}

static int copy_up_nameless(BnOverlay *overlay, const OverlayFile *own, BnAccess access,
                            BnFile **out)
{
    g_auto(BnHandle) handle = BN_NO_HANDLE;
    BnRecord node;
    BnStat stat;
    int result = stat_handle(overlay, own, &stat);

    if (result < 0)
        return result;
    {
        /* It has a name that we do not know, under which the change would not show. */
        g_autoptr(BnReading) reading = bn_overlay_read(overlay);
        if (stat.st.st_nlink > 0 && !is_covered(overlay, own))
            return -ESTALE;
    }
    result = bn_stored_copy(overlay, own->file.handle, &stat.st, !(access & BN_ACCESS_EMPTY), &node,
                            &handle);
    if (result < 0)
        return result;

    g_autoptr(BnFile) file = &file_new(overlay, own->id, node.number, &handle, access)->file;
    if (S_ISDIR(stat.st.st_mode))
        ((OverlayFile *)file)->path = g_strdup(own->path);
    result = adopt_copy(overlay, own, node);
    if (result == 0)
        *out = g_steal_pointer(&file);
    return result;
}

static int reopen_same(BnOverlay *overlay, const OverlayFile *own, BnAccess access, BnFile **out)
{
    g_auto(BnHandle) handle = BN_NO_HANDLE;
    int result = bn_handle_reopen(own->file.handle, bn_access_open_flags(access), &handle);

    if (result < 0)
        return result;
    OverlayFile *again = file_new(overlay, own->id, own->number, &handle, access);
    again->path = g_strdup(own->path);
    again->source = g_strdup(own->source);
    again->pinned = g_memdup2(own->pinned, sizeof *own->pinned);
    *out = &again->file;
    return 0;
}

int bn_overlay_reopen(BnFile *file, BnAccess access, BnFile **out)
{
    BnOverlay *overlay = bn_overlay_of(file->store);
    const OverlayFile *own = (OverlayFile *)file;
    BnFile *again = NULL;

    if (overlay->read_only && changes(access))
        return -EROFS;
    int result = own->number ? -ENOENT : reopen_successor(overlay, own, access, &again);
    if (result == -ENOENT && (own->number || !changes(access))) {
        result = reopen_same(overlay, own, access, &again);
    } else if (result == -ENOENT) {
        result = bn_overlay_open_file(file->store, own->path, access, &own->id, out);
        if (!bn_is_missing(result) && result != -ESTALE)
            return result;
        result = copy_up_nameless(overlay, own, access, &again);
    }
    return result < 0 ? result : finish_open(again, access, out);
}

/* Until now its number was in no line and on no stored file, so a crash has left nothing. */
int bn_overlay_name(BnFile *file, const char *path)
{
    BnOverlay *overlay = bn_overlay_of(file->store);
    uint64_t number = ((OverlayFile *)file)->number;
    BnStat stat;
    int result = number ? bn_overlay_announce(overlay, path, BN_NAME_WRITE) : -ENOENT;

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&overlay->changing);
    g_auto(BnEdit) edit = bn_edit_begin(overlay);
    g_auto(BnLookup) place = {0};
    if (result == 0)
        result = bn_lookup_claim(overlay, path, &place);
    if (result == 0)
        result = place.found ? -EEXIST : bn_handle_stat(file->handle, &stat);
    if (result == 0)
        result = bn_root_name(overlay->files, file->handle, bn_stored_name(number).text);
    if (result < 0)
        return result;

    bn_quota_hold(overlay->quota, number);
    bn_edit_add(&edit, (BnRecord){.kind = BN_RECORD_NODE,
                                  .number = number,
                                  .mode = stat.st.st_mode,
                                  .flags = BN_NODE_STORED});
    result = bn_edit_create(&edit, path, &place, number);
    if (result == 0)
        result = bn_edit_commit(&edit);
    if (result < 0)
        bn_stored_drop(overlay, number, false);
    return result;
}

int bn_overlay_sync(BnFile *file, bool data_only)
{
    int fd = file->handle.fd;

    if (((OverlayFile *)file)->number && (data_only ? fdatasync(fd) : fsync(fd)) < 0)
        return bn_errno();
    return bn_journal_sync(bn_overlay_of(file->store));
}

int bn_overlay_locate(BnFile *file, char **path)
{
    const OverlayFile *own = (OverlayFile *)file;
    g_autofree char *found = NULL;
    BnStat stat;

    if (own->number || bn_root_locate(file->store->shown, file->handle, &found) < 0 ||
        bn_overlay_stat(file->store, found, &stat) < 0 || !bn_id_equal(&stat.id, &own->id))
        return -ENOENT;
    *path = g_steal_pointer(&found);
    return 0;
}

int bn_overlay_alter(BnFile *file, const BnAlter *alter, BnFile *source)
{
    BnQuota *quota = bn_overlay_of(file->store)->quota;
    bool punches = alter->kinds == BN_ALTER_ALLOCATE && alter->flags & FALLOC_FL_PUNCH_HOLE;
    bool grows = alter->kinds & BN_ALTER_CONTENT && !punches;
    int64_t ticket;
    int result =
        bn_quota_reserve(quota, file->handle, alter->offset, grows ? alter->length : 0, &ticket);

    if (result < 0)
        return result;
    result = bn_handle_alter(file->handle, alter, source ? source->handle : BN_NO_HANDLE);
    if (alter->kinds & BN_ALTER_CONTENT)
        bn_quota_settle(quota, ((OverlayFile *)file)->number, file->handle, ticket);
    return result;
}

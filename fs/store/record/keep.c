/* Copying the content of files into a history. */
#include <fcntl.h>

#include "fs/store/record/private.h"

enum {
    /* What a step has written is kept too, as the base of a merge: within these bounds. */
    MOST_RESULTS = 256,
    LARGEST_RESULT = 1 << 20,
    QUICKLY_COPIED = 1 << 20,
};

static int open_content(BnRecorder *recorder, const char *path, const BnInode *inode, BnFile **out)
{
    BnStore *store = recorder->setup.store;
    BnStat stat;
    int result = store->ops->open(store, path, BN_ACCESS_READ | BN_ACCESS_AS_OWNER, NULL, out);

    if (result == 0)
        result = store->ops->stat_file(*out, &stat);
    if (result < 0)
        return result;
    BnState now = bn_state_of(&stat);
    return bn_state_same_content(&now, &inode->state) ? 0 : -ESTALE;
}

/* Lets go of the lock for a long copy, during which the segment may be closed. */
static int fill(BnRecorder *recorder, BnInode *inode, BnHandle from, const BnRoom *room)
{
    uint64_t size = inode->state.size;

    if (size <= QUICKLY_COPIED)
        return bn_room_fill(room, from, size);
    g_auto(BnHandle) held = {bn_check(fcntl(room->file.fd, F_DUPFD_CLOEXEC, 0))};
    if (held.fd < 0)
        return held.fd;
    inode->keeping = true;
    g_mutex_unlock(&recorder->lock);
    int result = bn_room_fill(&(BnRoom){.offset = room->offset, .file = held}, from, size);
    g_mutex_lock(&recorder->lock);
    inode->keeping = false;
    g_cond_broadcast(&recorder->kept);
    return result;
}

/* `file` may be NULL. */
static int keep(BnRecorder *recorder, BnInode *inode, const char *path, BnFile *file, bool ignored)
{
    BnSegmentKind kind = (ignored ? BN_SEGMENT_IGNORED : 0) |
                         (inode->written < recorder->first_step ? BN_SEGMENT_PINNED : 0);
    g_autoptr(BnFile) opened = NULL;
    BnRoom room = {.file = BN_NO_HANDLE};
    uint64_t size = inode->state.size;
    bool readable = file && file->access & BN_ACCESS_READ;
    int result = readable ? 0 : open_content(recorder, path, inode, &opened);

    if (result == 0)
        result = bn_segments_reserve(recorder->segments, kind, size, &room);
    if (result < 0)
        return result;
    result = fill(recorder, inode, (readable ? file : opened)->handle, &room);
    if (result < 0)
        return result;
    inode->segment = room.segment;
    bn_log_add(recorder->log, (BnLogEntry){BN_LOG_KEPT, .number = inode->state.version,
                                           .text = room.segment.name, .offset = room.offset});
    return 0;
}

bool bn_recorder_is_ignored(const BnRecorder *recorder, const char *path)
{
    return recorder->setup.hints.is_ignored(recorder->setup.hints.data, path);
}

void bn_keep_old(BnRecorder *recorder, const BnTouched *touched)
{
    BnInode *inode = touched->inode;

    if (*inode->segment.name && bn_segment_exists(recorder->setup.dir, inode->segment.name))
        return;
    int result = keep(recorder, inode, touched->path, touched->file,
                      bn_recorder_is_ignored(recorder, touched->path));
    if (result == 0)
        return;
    bn_log_add(recorder->log, (BnLogEntry){BN_LOG_KEPT, .number = inode->state.version});
    if (recorder->lost++ == 0) {
        recorder->first_lost = g_strdup(touched->path);
        recorder->lost_because = result;
    }
}

void bn_keep_result(BnRecorder *recorder, const BnPending *pending)
{
    BnInode *inode = pending->inode;

    if (recorder->setup.store->can & BN_STORE_COPIES || !inode || !S_ISREG(inode->state.mode) ||
        *inode->segment.name || inode->state.size == 0 || inode->state.size > LARGEST_RESULT ||
        inode->state.version == pending->before.version)
        return;
    /* An edited file is the more likely to be merged, so new ones leave it room. */
    if (recorder->results < (pending->before.mode ? 4 : 1) * MOST_RESULTS &&
        !strstr(pending->path, ".git/objects/") &&
        !bn_recorder_is_ignored(recorder, pending->path) &&
        keep(recorder, inode, pending->path, NULL, false) == 0)
        recorder->results++;
}

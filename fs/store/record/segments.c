#include "fs/store/record/segments.h"

#include <sys/file.h>

#include "fs/base/times.h"
#include "fs/store/record/entry.h"

#define SEGMENTS "segments"
#define IGNORED_SUFFIX ".ignored"
#define NS_PER_DAY (UINT64_C(86400) * BN_NS_PER_SECOND)

enum {
    /* The other writers' segments are counted again after this part of the limit has been written.
     */
    SURVEYS = 16,
    /* Larger files start at a whole block, which a reflink needs. */
    BUFFERED = 64 << 10,
    BLOCK = 4096,
};

typedef struct {
    BnSegmentName name;
    BnHandle file;
    uint64_t end;
} Segment;

struct BnSegments {
    BnRoot *dir;
    BnHistoryLimits limits;
    Segment open[BN_SEGMENT_KINDS];
    uint64_t credit; /* what may be written before the next survey */
    bool gave_way;
};

typedef struct {
    BnSegmentName name;
    bool ignored;
    uint64_t size;
    uint64_t time;
} Found;

uint64_t bn_history_expiry(BnHistoryLimits limits)
{
    return limits.days ? (uint64_t)g_get_real_time() * 1000 - limits.days * NS_PER_DAY : 0;
}

static char *path_of(const char *name)
{
    return g_strconcat(SEGMENTS "/", name, NULL);
}

bool bn_segment_exists(BnRoot *dir, const char *name)
{
    g_autofree char *path = path_of(name);
    BnStat stat;

    return bn_root_stat(dir, path, &stat) == 0;
}

int bn_segment_open(BnRoot *dir, const char *name, BnHandle *out)
{
    g_autofree char *path = path_of(name);

    return bn_root_open(dir, path, BN_OPEN_READ, out, NULL);
}

static int compare_found(const void *a, const void *b)
{
    const Found *one = a;
    const Found *other = b;

    return one->ignored != other->ignored ? other->ignored - one->ignored
                                          : (one->time > other->time) - (one->time < other->time);
}

/* Found, in the order in which they are to go. *used counts the log up to its share: a run that
 * makes it longer must not crowd out what it needs to get back. */
static GArray *survey(BnRoot *dir, uint64_t log_share, uint64_t *used)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Found));
    g_autoptr(GPtrArray) entries = NULL;
    BnStat stat;

    *used =
        bn_root_stat(dir, BN_LOG_FILE, &stat) == 0 ? MIN((uint64_t)stat.st.st_size, log_share) : 0;
    if (bn_root_list(dir, SEGMENTS, &entries) < 0)
        return all;
    for (guint i = 0; i < entries->len; i++) {
        const char *name = ((const BnEntry *)entries->pdata[i])->name;
        g_autofree char *path = path_of(name);
        if (bn_root_stat(dir, path, &stat) < 0)
            continue;
        Found found = {.ignored = g_str_has_suffix(name, IGNORED_SUFFIX),
                       .size = (uint64_t)stat.st.st_size,
                       .time = bn_time_to_ns(stat.st.st_mtim)};
        g_strlcpy(found.name.name, name, sizeof found.name.name);
        g_array_append_val(all, found);
        *used += found.size;
    }
    g_array_sort(all, compare_found);
    return all;
}

static bool drop(BnRoot *dir, const Found *found)
{
    g_autofree char *path = path_of(found->name.name);
    g_auto(BnHandle) file = BN_NO_HANDLE;

    return bn_segment_open(dir, found->name.name, &file) == 0 &&
           flock(file.fd, LOCK_EX | LOCK_NB) == 0 && bn_root_remove(dir, path, false) == 0;
}

/* Returns the bytes that are then in use. */
static uint64_t trim(BnRoot *dir, BnHistoryLimits limits, bool only_ignored)
{
    uint64_t expired = bn_history_expiry(limits);
    uint64_t used;
    g_autoptr(GArray) all = survey(dir, limits.bytes / BN_LOG_SHARE, &used);

    for (guint i = 0; i < all->len; i++) {
        const Found *found = &g_array_index(all, Found, i);
        bool in_the_way = used > limits.bytes && (found->ignored || !only_ignored);

        if ((in_the_way || found->time < expired) && drop(dir, found))
            used -= found->size;
    }
    return used;
}

uint64_t bn_segments_trim(BnRoot *dir, BnHistoryLimits limits)
{
    return trim(dir, limits, false);
}

BnSegments *bn_segments_new(BnRoot *dir, BnHistoryLimits limits)
{
    BnSegments *segments = g_new0(BnSegments, 1);

    segments->dir = bn_root_ref(dir);
    segments->limits = limits;
    for (int kind = 0; kind < BN_SEGMENT_KINDS; kind++)
        segments->open[kind].file = BN_NO_HANDLE;
    return segments;
}

void bn_segments_unpin(BnSegments *segments)
{
    for (int kind = 0; kind < BN_SEGMENT_KINDS; kind++)
        bn_handle_close(&segments->open[kind].file);
    segments->credit = 0;
}

void bn_segments_free(BnSegments *segments)
{
    bn_segments_unpin(segments);
    bn_root_unref(segments->dir);
    g_free(segments);
}

bool bn_segments_gave_way(BnSegments *segments)
{
    bool gave_way = segments->gave_way;

    segments->gave_way = false;
    return gave_way;
}

/* The work itself needs the disk more, so a history takes half of what would be free without it. */
static uint64_t bytes_allowed(const BnSegments *segments, uint64_t free_bytes)
{
    uint64_t limit = segments->limits.bytes;
    uint64_t used;

    if (limit == BN_NO_LIMITS.bytes || free_bytes / 2 >= limit)
        return limit;
    g_array_unref(survey(segments->dir, limit / BN_LOG_SHARE, &used));
    return MIN(limit, (used + free_bytes) / 2);
}

static int count_free(BnRoot *dir, uint64_t *bytes)
{
    struct statvfs disk;
    int result = bn_root_statfs(dir, &disk);

    *bytes = result < 0 ? 0 : (uint64_t)disk.f_bavail * disk.f_frsize;
    return result;
}

static int make_room(BnSegments *segments, BnSegmentKind kind, uint64_t size)
{
    BnHistoryLimits limits = segments->limits;
    Segment *ignored = &segments->open[BN_SEGMENT_PINNED | BN_SEGMENT_IGNORED];
    uint64_t free_bytes;
    int result = count_free(segments->dir, &free_bytes);

    if (result < 0 || size > limits.bytes)
        return result < 0 ? result : -EDQUOT;
    uint64_t allowed = bytes_allowed(segments, free_bytes);
    if (size > allowed)
        return -ENOSPC;
    /* Small segments go a little at a time, and no dropped one is written on. */
    bn_handle_close(&segments->open[0].file);
    bn_handle_close(&segments->open[BN_SEGMENT_IGNORED].file);
    limits.bytes = allowed - size;
    uint64_t used = trim(segments->dir, limits, true);
    if (used > limits.bytes && kind == BN_SEGMENT_PINNED && ignored->file.fd >= 0) {
        bn_handle_close(&ignored->file);
        segments->gave_way = true;
    }
    if (used > limits.bytes && !(kind & BN_SEGMENT_IGNORED))
        used = trim(segments->dir, limits, false);
    if (used > limits.bytes)
        return allowed < segments->limits.bytes ? -ENOSPC : -EDQUOT;
    /* Holes and reflinks give back less than their size. */
    if (count_free(segments->dir, &free_bytes) < 0 || size > free_bytes / 2)
        return -ENOSPC;
    segments->credit =
        size + MIN(MIN(limits.bytes - used, allowed / SURVEYS), (free_bytes / 2 - size) / 2);
    return 0;
}

static int open_segment(BnSegments *segments, BnSegmentKind kind)
{
    Segment *segment = &segments->open[kind];
    int result = bn_root_make_dirs(segments->dir, SEGMENTS, S_IRWXU);

    g_snprintf(segment->name.name, sizeof segment->name.name, "%08x%08x%s", g_random_int(),
               g_random_int(), kind & BN_SEGMENT_IGNORED ? IGNORED_SUFFIX : "");
    g_autofree char *path = path_of(segment->name.name);
    segment->end = 0;
    if (result == 0)
        result = bn_root_make(segments->dir, path, &(BnMake){.mode = S_IFREG | S_IRUSR | S_IWUSR},
                              &segment->file, NULL);
    return result == 0 && kind & BN_SEGMENT_PINNED ? bn_check(flock(segment->file.fd, LOCK_SH))
                                                   : result;
}

int bn_segments_reserve(BnSegments *segments, BnSegmentKind kind, uint64_t size, BnRoom *out)
{
    Segment *segment = &segments->open[kind];
    int result = size > segments->credit ? make_room(segments, kind, size) : 0;

    if (result == 0 && segment->file.fd < 0)
        result = open_segment(segments, kind);
    if (result < 0)
        return result;
    uint64_t offset = size > BUFFERED ? (segment->end + BLOCK - 1) / BLOCK * BLOCK : segment->end;
    *out = (BnRoom){segment->name, offset, segment->file};
    segment->end = offset + size;
    segments->credit -= size;
    return 0;
}

static ssize_t copy_some(int from, off_t at, int to, off_t to_at, size_t size)
{
    char buffer[BUFFERED];
    ssize_t done = size > BUFFERED ? copy_file_range(from, &at, to, &to_at, size, 0) : 0;

    /* Whatever stops the kernel's copy, the plain one either works or has the true error. */
    if (done <= 0 && (done = pread(from, buffer, MIN(size, sizeof buffer), at)) > 0)
        done = pwrite(to, buffer, (size_t)done, to_at);
    return done < 0 ? bn_errno() : done == 0 ? -ENODATA : done;
}

int bn_room_fill(const BnRoom *room, BnHandle from, uint64_t size)
{
    off_t end = (off_t)size;

    for (off_t at = 0; at < end;) {
        off_t stop = end;

        /* The last byte is always copied, as it gives the length. */
        if (end - at > BUFFERED) {
            off_t data = lseek(from.fd, at, SEEK_DATA);
            at = data < 0 ? (errno == ENXIO ? end - 1 : at) : MIN(data, end - 1);
            off_t hole = lseek(from.fd, at, SEEK_HOLE);
            stop = hole > at ? MIN(hole, end) : end;
        }
        ssize_t done =
            copy_some(from.fd, at, room->file.fd, (off_t)room->offset + at, (size_t)(stop - at));
        if (done < 0)
            return (int)done;
        at += done;
    }
    return 0;
}

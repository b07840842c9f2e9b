#include "fs/draft/review/compare.h"

#include <string.h>

#include "fs/base/type.h"

#define CONTENT_LIMIT_MIB 256

void bn_comparison_clear(BnComparison *comparison)
{
    g_clear_pointer(&comparison->beyond, g_free);
    g_clear_pointer(&comparison->unread, g_free);
}

static int read_content(BnStore *store, const char *path, const BnStat *stat, BnAccess access,
                        GBytes **out)
{
    const size_t limit = (size_t)CONTENT_LIMIT_MIB << 20;
    g_autoptr(BnFile) file = NULL;

    if (S_ISLNK(stat->st.st_mode)) {
        char *target = NULL;
        int result = store->ops->readlink(store, path, &target);
        if (result == 0)
            *out = g_bytes_new_take(target, strlen(target));
        return result;
    }
    if ((uint64_t)stat->st.st_size > limit)
        return -EFBIG;

    int result = store->ops->open(store, path, access, NULL, &file);
    return result < 0 ? result : bn_read_all(file->handle.fd, limit, out);
}

static BnPatchSide read_side(BnStore *store, const char *path, const BnStat *stat, BnAccess access,
                             BnComparison *comparison)
{
    BnPatchSide side = {.path = path, .mode = bn_patch_mode(stat->st.st_mode)};
    int result = side.mode ? read_content(store, path, stat, access, &side.content) : 0;

    if (result < 0 && !comparison->unread)
        comparison->unread =
            g_strdup(result == -ENODATA ? "not kept in the history"
                     : result == -EFBIG ? "larger than " G_STRINGIFY(CONTENT_LIMIT_MIB) " MiB"
                                        : g_strerror(-result));
    return side;
}

/* Whether the patch's own line about the mode, or its silence, tells the truth. */
static bool mode_is_told(mode_t before, mode_t after)
{
    mode_t changed = (before ^ after) & ALLPERMS;
    mode_t special = S_ISUID | S_ISGID | S_ISVTX;

    if ((before & S_IFMT) != (after & S_IFMT))
        return !S_ISREG(after) || !(after & special);
    return !changed || (S_ISREG(after) && (changed & S_IXUSR) && !(changed & ~(mode_t)0111));
}

static char *describe_beyond(const BnReviewItem *item, mode_t old, mode_t new, bool same_content)
{
    if ((item->status == 'M' || item->partner) && !mode_is_told(old, new))
        return g_strdup_printf("mode %04o -> %04o", old & ALLPERMS, new &ALLPERMS);
    if (item->status == 'M')
        return same_content && old == new ? g_strdup("extended attributes") : NULL;
    if (new && !mode_is_told(old, new))
        return g_strdup_printf("mode %04o", new &ALLPERMS);
    if (new && !bn_patch_mode(new) && !(S_ISDIR(new) && item->implied))
        return g_strdup_printf("new %s%s", S_ISDIR(new) ? "empty " : "", bn_type_words(new));
    if (old && !bn_patch_mode(old) && !(S_ISDIR(old) && item->implied))
        return g_strdup_printf("%s%s deleted", S_ISDIR(old) ? "empty " : "", bn_type_words(old));
    return NULL;
}

bool bn_review_compare(const BnReview *review, const BnReviewItem *item,
                       const BnPatchWriter *writer, BnComparison *out, GError **error)
{
    *out = (BnComparison){0};
    if (item->unshown || (item->partner && item->status == 'D'))
        return true;

    const BnChange *from = item->partner ? item->partner->change : item->change;
    const BnChange *to = item->change;
    /* A draft may have taken away its owner's right to read. The host's modes are left alone. */
    BnAccess insist = to->moved_from ? 0 : BN_ACCESS_AS_OWNER;
    /* What the host has changed since is not the draft's doing. */
    GBytes *base = from->conflict && S_ISREG(from->old.st.st_mode)
                       ? bn_bases_find(bn_overlay_context(review->store), from->base)
                       : NULL;
    mode_t old_mode = base ? (mode_t)g_ascii_strtoull(from->base, NULL, 8) : from->old.st.st_mode;
    BnPatchSide old = base ? (BnPatchSide){from->path, bn_patch_mode(old_mode), g_bytes_ref(base)}
                           : read_side(review->before, from->path, &from->old, BN_ACCESS_READ, out);
    BnPatchSide new = read_side(review->store, to->path, &to->new, BN_ACCESS_READ | insist, out);
    g_autoptr(GBytes) before = old.content;
    g_autoptr(GBytes) after = new.content;

    bool same = !new.mode || (before && after && g_bytes_equal(before, after));
    out->beyond = describe_beyond(item, old_mode, to->new.st.st_mode, same);
    return bn_patch_write(&old, &new, writer, &out->counts, error);
}

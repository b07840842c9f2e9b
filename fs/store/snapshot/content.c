#include "fs/store/snapshot/content.h"

#include <sys/file.h>
#include <sys/xattr.h>

#include "fs/base/times.h"
#include "fs/host/host.h"
#include "fs/root/copy.h"
#include "fs/store/snapshot/writer.h"

/*
 * Copies are not synced, which would take longer than making them. One that a crash cuts short has
 * another size than its name says. This file has the boot's id while none can have been.
 */
#define WHOLE "whole"
#define BOOT_ID "/proc/sys/kernel/random/boot_id"

/* For this long after a change, a store to a mapped page may leave the ctime as it is. */
#define DIRTY_NS ((int64_t)60 * BN_NS_PER_SECOND)

#define CHUNK ((size_t)64 * 1024)

struct BnContent {
    BnRoot *dir;
    BnHandle lock;
    GBytes *boot;      /* NULL until the copies are known to be whole */
    GHashTable *names; /* of the copies; after `keep`, of those that are not kept */
    BnWriter *writer;  /* or NULL */
    dev_t local;       /* the last device that was found not to be remote */
};

typedef struct {
    char text[4 * sizeof "ffffffffffffffff"];
} Name;

static Name name_of(const BnPinned *pinned)
{
    const uint64_t parts[] = {pinned->dev, pinned->ino, pinned->version, pinned->size};
    Name name;
    char *at = name.text;

    /* By hand, as it is done for every file at every snapshot. */
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        for (int shift = (63 - __builtin_clzll(parts[i] | 1)) & ~3; shift >= 0; shift -= 4)
            *at++ = "0123456789abcdef"[parts[i] >> shift & 15];
        *at++ = '-';
    }
    at[-1] = '\0';
    return name;
}

static bool is_whole(BnRoot *dir, const char *name)
{
    const char *size = strrchr(name, '-');
    BnStat stat;

    return size && bn_root_stat(dir, name, &stat) == 0 &&
           (uint64_t)stat.st.st_size == g_ascii_strtoull(size + 1, NULL, 16);
}

static int load(BnContent *content)
{
    g_autoptr(GPtrArray) entries = NULL;
    g_autoptr(GBytes) marked = NULL;
    g_autoptr(GBytes) boot = NULL;
    int result = bn_host_read(BOOT_ID, 100, &boot);
    bool whole = result == 0 && bn_root_read(content->dir, WHOLE, 100, &marked) == 0 &&
                 g_bytes_equal(marked, boot);

    if (result == 0)
        result = bn_root_remove_tree(content->dir, WHOLE);
    if (result == 0)
        result = bn_root_list(content->dir, "", &entries);
    for (guint i = 0; result == 0 && i < entries->len; i++) {
        const char *name = ((BnEntry *)entries->pdata[i])->name;

        if (whole || is_whole(content->dir, name))
            g_hash_table_add(content->names, g_strdup(name));
        else
            result = bn_root_remove_tree(content->dir, name);
    }
    if (result == 0)
        content->boot = g_steal_pointer(&boot);
    return result;
}

int bn_content_lock(BnRoot *dir, bool wait, BnContent **out)
{
    g_autoptr(BnContent) content = g_new(BnContent, 1);

    *content = (BnContent){bn_root_ref(dir), BN_NO_HANDLE,
                           .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    int result = bn_root_open(dir, "", BN_OPEN_READ, &content->lock, NULL);
    if (result == 0)
        result = bn_check(flock(content->lock.fd, LOCK_EX | (wait ? 0 : LOCK_NB)));
    if (result == 0)
        result = load(content);
    if (result == 0)
        *out = g_steal_pointer(&content);
    return result;
}

int bn_content_flush(BnContent *content)
{
    return content->writer ? bn_writer_finish(g_steal_pointer(&content->writer)) : 0;
}

void bn_content_unlock(BnContent *content)
{
    bn_content_flush(content);
    if (content->boot)
        bn_root_replace(content->dir, WHOLE, g_bytes_get_data(content->boot, NULL),
                        g_bytes_get_size(content->boot), S_IRUSR | S_IWUSR, false);
    g_clear_pointer(&content->boot, g_bytes_unref);
    g_hash_table_unref(content->names);
    bn_handle_close(&content->lock);
    bn_root_unref(content->dir);
    g_free(content);
}

bool bn_content_has(const BnContent *content, const BnPinned *pinned)
{
    return g_hash_table_contains(content->names, name_of(pinned).text);
}

/* Seeking to data waits for a write that is under way, on the filesystems whose reads do not. */
static bool is_same(BnHandle file, BnHandle copy)
{
    char ours[CHUNK];
    char theirs[CHUNK];

    for (off_t at = 0; (at = lseek(file.fd, at, SEEK_DATA)) >= 0; at += (off_t)CHUNK) {
        ssize_t size = pread(file.fd, theirs, CHUNK, at);

        if (size < 0 || pread(copy.fd, ours, CHUNK, at) != size ||
            memcmp(ours, theirs, (size_t)size) != 0)
            return false;
        if ((size_t)size < CHUNK)
            break;
    }
    return true;
}

/* For the usual small file, where the calls that keep holes and try a reflink would cost most. */
static int read_small(BnHandle file, size_t size, bool compare, GBytes **out)
{
    char first[CHUNK];
    char second[CHUNK];

    for (char *into = first; into; into = compare && into == first ? second : NULL) {
        lseek(file.fd, 0, SEEK_DATA);
        ssize_t got = pread(file.fd, into, size, 0);
        if (got != (ssize_t)size)
            return got < 0 ? bn_errno() : -EAGAIN;
    }
    *out = g_bytes_new(first, size);
    return compare && memcmp(first, second, size) != 0 ? -EAGAIN : 0;
}

static int copy_file(BnContent *content, BnHandle file, const struct stat *st, const char *name,
                     bool compare)
{
    g_auto(BnHandle) copy = BN_NO_HANDLE;
    struct stat plain = *st;
    int result = bn_root_make(content->dir, name, &(BnMake){.mode = S_IFREG | S_IRUSR | S_IWUSR},
                              &copy, NULL);

    plain.st_mode = (st->st_mode & ACCESSPERMS) | S_IFREG | S_IRUSR;
    if (result == 0)
        result = bn_handle_copy_attributes(file, &plain, copy);
    if (result == 0)
        result = bn_handle_copy_content(file, copy);
    return result == 0 && compare && !is_same(file, copy) ? -EAGAIN : result;
}

int bn_content_add(BnContent *content, BnRoot *root, const char *path, uint64_t root_device,
                   BnPinned *pinned)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;
    int64_t now = g_get_real_time() * 1000;
    BnOpenFlags flags = S_ISREG(pinned->mode) ? BN_OPEN_READ : BN_OPEN_PATH;
    BnStat before;
    BnStat after;
    int result = bn_root_open(root, path, flags, &file, &before);

    if (result < 0 || (before.st.st_mode ^ pinned->mode) & S_IFMT)
        return result < 0 && result != -ELOOP && result != -ENXIO ? result : -EAGAIN;
    *pinned = bn_pinned_from(&before, root_device);
    if (bn_content_has(content, pinned))
        return 0;

    int64_t age = now - (int64_t)pinned->changed;
    if (before.st.st_dev != content->local && !bn_handle_is_remote(file))
        content->local = before.st.st_dev;
    if (age < bn_time_tick(before.st.st_ctim) || before.st.st_dev != content->local)
        pinned->version = (uint64_t)g_random_int() << 32 | g_random_int();

    const Name name = name_of(pinned);
    g_autoptr(GBytes) small = NULL;
    if (!S_ISREG(pinned->mode))
        result = bn_root_copy(file, &before.st, false, content->dir, name.text, NULL);
    else if (pinned->size <= CHUNK && flistxattr(file.fd, NULL, 0) <= 0)
        result = read_small(file, pinned->size, age < DIRTY_NS, &small);
    else
        result = copy_file(content, file, &before.st, name.text, age < DIRTY_NS);
    if (result == 0)
        result = bn_handle_stat(file, &after);
    if (result == 0 && (!bn_time_equal(before.st.st_ctim, after.st.st_ctim) ||
                        before.st.st_size != after.st.st_size))
        result = -EAGAIN;
    if (result == 0 && small && !content->writer)
        content->writer = bn_writer_new(content->dir);
    if (result == 0 && small)
        result = bn_writer_add(content->writer, name.text, small);
    if (result < 0)
        bn_root_remove(content->dir, name.text, false);
    else
        g_hash_table_add(content->names, g_strdup(name.text));
    return result;
}

void bn_content_keep(BnContent *content, const BnManifest *manifest)
{
    for (size_t i = 0; i < manifest->count; i++) {
        if (bn_pinned_has_content(&manifest->entries[i]))
            g_hash_table_remove(content->names, name_of(&manifest->entries[i]).text);
    }
}

void bn_content_sweep(BnContent *content)
{
    GHashTableIter each;
    void *name;

    for (g_hash_table_iter_init(&each, content->names); g_hash_table_iter_next(&each, &name, NULL);)
        bn_root_remove(content->dir, name, false);
}

int bn_content_share(const BnContent *content, BnRoot *to)
{
    GHashTableIter each;
    void *name;
    int result = 0;

    g_hash_table_iter_init(&each, content->names);
    while ((result == 0 || result == -EEXIST) && g_hash_table_iter_next(&each, &name, NULL))
        result = bn_root_link(content->dir, name, to, name);
    return result == -EEXIST ? 0 : result;
}

int bn_content_open(BnRoot *dir, const BnPinned *pinned, BnOpenFlags flags, BnHandle *out)
{
    g_auto(BnHandle) copy = BN_NO_HANDLE;
    BnStat stat;
    int result = bn_root_open(dir, name_of(pinned).text, flags, &copy, &stat);

    if (result == -ENOENT || (result == 0 && (uint64_t)stat.st.st_size != pinned->size))
        return -EIO;
    *out = bn_handle_steal(&copy);
    return result;
}

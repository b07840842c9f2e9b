#include "fs/store/record/store.h"

#include <stdio.h>

typedef struct {
    BnStore store;
    BnStore *lower;
    BnRecorder *recorder;
} Recording;

/* It borrows the handle of `lower`. */
typedef struct {
    BnFile file;
    BnFile *lower;
} File;

static BnStore *lower_of(BnStore *store)
{
    return ((Recording *)store)->lower;
}

static BnRecorder *recorder_of(BnStore *store)
{
    return ((Recording *)store)->recorder;
}

static BnFile *lower_file(BnFile *file)
{
    return file ? ((File *)file)->lower : NULL;
}

/* Takes over `lower`, which may be NULL. */
static int wrap(BnStore *store, int result, BnFile *lower, BnFile **out)
{
    if (result < 0 || !lower)
        return result;
    File *own = g_atomic_rc_box_new0(File);

    *own = (File){{store, lower->handle, .access = lower->access}, lower};
    *out = &own->file;
    return result;
}

static void recording_release(BnFile *file)
{
    file->handle = BN_NO_HANDLE;
    bn_file_unref(lower_file(file));
}

static int recording_stat(BnStore *store, const char *path, BnStat *out)
{
    return lower_of(store)->ops->stat(lower_of(store), path, out);
}

static int recording_stat_children(BnStore *store, const char *dir, BnChild *children, size_t count)
{
    return lower_of(store)->ops->stat_children(lower_of(store), dir, children, count);
}

static int recording_list(BnStore *store, const char *dir, GPtrArray **entries)
{
    return lower_of(store)->ops->list(lower_of(store), dir, entries);
}

static int recording_readlink(BnStore *store, const char *path, char **target)
{
    return lower_of(store)->ops->readlink(lower_of(store), path, target);
}

static int recording_statfs(BnStore *store, struct statvfs *out)
{
    return lower_of(store)->ops->statfs(lower_of(store), out);
}

static int recording_watch(BnStore *store, const char *dir, int inotify_fd, uint32_t mask)
{
    return lower_of(store)->ops->watch(lower_of(store), dir, inotify_fd, mask);
}

static int recording_stat_file(BnFile *file, BnStat *out)
{
    return lower_of(file->store)->ops->stat_file(lower_file(file), out);
}

static int recording_locate(BnFile *file, char **path)
{
    return lower_of(file->store)->ops->locate(lower_file(file), path);
}

static int recording_sync(BnFile *file, bool data_only)
{
    return lower_of(file->store)->ops->sync(lower_file(file), data_only);
}

static int recording_reopen(BnFile *file, BnAccess access, BnFile **out)
{
    BnFile *again = NULL;
    int result = lower_of(file->store)->ops->reopen(lower_file(file), access, &again);

    return wrap(file->store, result, again, out);
}

/* In a store that copies, opening for a change is the start of that change. */
static int recording_open(BnStore *store, const char *path, BnAccess access, const BnId *expect,
                          BnFile **out)
{
    BnTouched touched = {path, .touches = BN_TOUCHES_INODE |
                                          (access & BN_ACCESS_EMPTY ? BN_TOUCHES_CONTENT : 0)};
    bool copies = store->can & BN_STORE_COPIES && access & (BN_ACCESS_ALTER | BN_ACCESS_WRITE);
    BnFile *file = NULL;

    if (copies)
        bn_recorder_begin(recorder_of(store), &touched, 1);
    int result = lower_of(store)->ops->open(lower_of(store), path, access, expect, &file);
    if (copies)
        bn_recorder_end(recorder_of(store), &touched, 1, NULL);
    return wrap(store, result, file, out);
}

/* The copy is slow and changes nothing, so no checkpoint need wait for it. */
static int recording_prepare(BnStore *store, const char *path, const BnId *id, bool keeps)
{
    BnTouched touched = {.path = path};

    bn_recorder_begin(recorder_of(store), &touched, 1);
    bn_recorder_end(recorder_of(store), &touched, 1, NULL);
    return lower_of(store)->ops->prepare(lower_of(store), path, id, keeps);
}

static int recording_alter(BnFile *file, const BnAlter *alter, BnFile *source)
{
    BnStore *store = file->store;
    BnTouched touched = {alter->path, lower_file(file),
                         .touches = BN_TOUCHES_INODE |
                                    (alter->kinds & BN_ALTER_CONTENT ? BN_TOUCHES_CONTENT : 0)};
    BnStat stat;

    /* A file with no name is no part of the tree. Of `source`, a store uses only the handle. */
    if (!alter->path && !(store->can & BN_STORE_COPIES) && recording_stat_file(file, &stat) == 0 &&
        S_ISREG(stat.st.st_mode) && stat.st.st_nlink > 0) {
        touched.path = "a hard link";
        touched.elsewhere = true;
    }
    if (touched.path)
        bn_recorder_begin(recorder_of(store), &touched, 1);
    int result = lower_of(store)->ops->alter(touched.file, alter, source);
    if (touched.path)
        bn_recorder_end(recorder_of(store), &touched, 1, NULL);
    return result;
}

static int recording_make(BnStore *store, const char *path, const BnMake *what, BnStat *stat,
                          BnFile **out)
{
    BnTouched touched = {path, .vacant = true};
    BnFile *file = NULL;
    BnStat made;

    if (!what->nameless)
        bn_recorder_begin(recorder_of(store), &touched, 1);
    int result = lower_of(store)->ops->make(lower_of(store), path, what, &made, out ? &file : NULL);
    /* Whatever took the name first is somebody else's. */
    if (!what->nameless)
        bn_recorder_end(recorder_of(store), &touched, 1, result == 0 ? &made : &(BnStat){0});
    if (result == 0 && stat)
        *stat = made;
    return out ? wrap(store, result, file, out) : result;
}

static int recording_name(BnFile *file, const char *path)
{
    BnTouched touched = {path, .brings_own = true};

    bn_recorder_begin(recorder_of(file->store), &touched, 1);
    int result = lower_of(file->store)->ops->name(lower_file(file), path);
    bn_recorder_end(recorder_of(file->store), &touched, 1, NULL);
    return result;
}

static int recording_link(BnStore *store, const char *from, const char *to)
{
    BnTouched touched[] = {{.path = from}, {.path = to}};

    bn_recorder_begin(recorder_of(store), touched, 2);
    int result = lower_of(store)->ops->link(lower_of(store), from, to);
    bn_recorder_end(recorder_of(store), touched, 2, NULL);
    return result;
}

static bool has_entries(BnStore *store, const char *dir)
{
    g_autoptr(GPtrArray) entries = NULL;

    return store->ops->list(store, dir, &entries) == 0 && entries->len > 0;
}

static int recording_rename(BnStore *store, const char *from, const char *to, unsigned flags)
{
    BnStore *lower = lower_of(store);
    bool exchange = flags & RENAME_EXCHANGE;
    bool moves_dir =
        S_ISDIR(bn_type_at(lower, from)) || (exchange && S_ISDIR(bn_type_at(lower, to)));
    BnTouched touched[] = {
        {.path = from},
        {to, .touches = flags & (RENAME_EXCHANGE | RENAME_NOREPLACE) ? 0 : BN_TOUCHES_CONTENT}};

    /* A move is logged before it is tried, and a rewind could take `to` for its result. */
    if (moves_dir && !flags && has_entries(lower, to))
        return -ENOTEMPTY;
    if (moves_dir)
        bn_recorder_begin_move(recorder_of(store), from, to, flags);
    else
        bn_recorder_begin(recorder_of(store), touched, 2);
    int result = lower->ops->rename(lower, from, to, flags);
    bn_recorder_end(recorder_of(store), touched, moves_dir ? 0 : 2, NULL);
    return result;
}

static int recording_remove(BnStore *store, const char *path, bool is_dir)
{
    BnTouched touched = {path, .touches = BN_TOUCHES_CONTENT};

    /* The content is likely to be wanted, and this spares resolving the path twice. */
    if (!is_dir && !(store->can & BN_STORE_COPIES))
        lower_of(store)->ops->open(lower_of(store), path, BN_ACCESS_READ, NULL, &touched.file);
    bn_recorder_begin(recorder_of(store), &touched, 1);
    /* A remote filesystem would keep an open file under another name. */
    g_clear_pointer(&touched.file, bn_file_unref);
    int result = lower_of(store)->ops->remove(lower_of(store), path, is_dir);
    bn_recorder_end(recorder_of(store), &touched, 1, result == 0 ? &(BnStat){0} : NULL);
    return result;
}

static void recording_free(BnStore *store)
{
    g_free(store);
}

BnStore *bn_recording_store_new(BnRecorder *recorder)
{
    static const BnStoreOps ops = {
        .stat = recording_stat,
        .stat_children = recording_stat_children,
        .list = recording_list,
        .readlink = recording_readlink,
        .statfs = recording_statfs,
        .watch = recording_watch,
        .open = recording_open,
        .reopen = recording_reopen,
        .stat_file = recording_stat_file,
        .locate = recording_locate,
        .release = recording_release,
        .free = recording_free,
        .alter = recording_alter,
        .sync = recording_sync,
        .make = recording_make,
        .name = recording_name,
        .link = recording_link,
        .rename = recording_rename,
        .remove = recording_remove,
        .prepare = recording_prepare,
    };
    const BnRecorderSetup *setup = bn_recorder_setup(recorder);
    Recording *own = g_new(Recording, 1);

    *own = (Recording){*setup->store, setup->store, recorder};
    own->store.ops = &ops;
    own->store.history = setup->dir;
    return &own->store;
}

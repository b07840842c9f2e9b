/*
 * The records of mounts: one file each in the runtime directory, locked by its daemon. A record
 * that nobody locks is that of a daemon that has ended.
 */
#include <string.h>
#include <sys/file.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/mounts/mounts.h"
#include "fs/mounts/table.h"

#define RECORDS_DIR "records"
/* As GVariant text: the version, then BnMountInfo's fields in their order. */
#define RECORD_TYPE "(uayayayayibbb)"
#define RECORD_FORMAT "(u^ay^ay^ay^ayibbb)"

enum {
    RECORD_VERSION = 1,
    LONGEST_RECORD = 1 << 20,
    WAIT_MILLISECONDS = 5000, /* for a daemon to end */
};

typedef struct {
    BnMountInfo info; /* first, so that a record can be handed out as one */
    char *name;
} Record;

static void record_free(void *data)
{
    Record *record = data;

    g_free(record->info.mount_point);
    g_free(record->info.workspace);
    g_free(record->info.view);
    g_free(record->info.draft);
    g_free(record->name);
    g_free(record);
}

static BnRoot *records_root(GError **error)
{
    return bn_host_runtime_part(RECORDS_DIR, error);
}

/* NULL for what this version cannot read, which is left alone. */
static Record *record_read(BnRoot *records, const char *name)
{
    g_autoptr(GBytes) text = NULL;
    if (name[0] == '.' || bn_root_read(records, name, LONGEST_RECORD, &text) < 0)
        return NULL;
    g_autoptr(GVariant) fields = g_variant_parse(G_VARIANT_TYPE(RECORD_TYPE),
                                                 g_bytes_get_data(text, NULL), NULL, NULL, NULL);
    if (!fields)
        return NULL;

    Record *record = g_new0(Record, 1);
    BnMountInfo *info = &record->info;
    gboolean flags[3];
    guint32 version;
    g_variant_get(fields, RECORD_FORMAT, &version, &info->mount_point, &info->workspace,
                  &info->view, &info->draft, &info->pid, &flags[0], &flags[1], &flags[2]);
    info->read_only = flags[0];
    info->cached_opens = flags[1];
    info->sandbox = flags[2];
    record->name = g_strdup(name);
    if (!*info->draft)
        g_clear_pointer(&info->draft, g_free);
    if (version != RECORD_VERSION)
        g_clear_pointer(&record, record_free);
    return record;
}

static bool is_held(BnRoot *records, const char *name)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;

    return bn_root_open(records, name, BN_OPEN_READ, &file, NULL) == 0 &&
           flock(file.fd, LOCK_SH | LOCK_NB) < 0;
}

static const Record *find_at(const GPtrArray *records, const char *path)
{
    for (guint i = records->len; i-- > 0;) {
        const Record *record = records->pdata[i];
        if (!record->info.sandbox &&
            (g_str_equal(record->info.mount_point, path) || g_str_equal(record->info.view, path)))
            return record;
    }
    return NULL;
}

/* The point is left empty if somebody else unmounted it, and would then count as taken. */
static void clear_dead(BnRoot *records, const Record *dead, const GPtrArray *live)
{
    const char *point = dead->info.mount_point;

    if (bn_root_remove(records, dead->name, false) == 0 && !bn_mounts_clear_if_dead(point) &&
        !find_at(live, point))
        bn_mounts_remove_point(point);
}

static GPtrArray *read_live(BnRoot *records, GError **error)
{
    g_autoptr(GPtrArray) entries = NULL;
    int result = bn_root_list(records, "", &entries);
    if (result < 0) {
        bn_fail_errno(error, result, "cannot list %s", bn_root_path(records));
        return NULL;
    }

    GPtrArray *live = g_ptr_array_new_with_free_func(record_free);
    g_autoptr(GPtrArray) dead = g_ptr_array_new_with_free_func(record_free);
    for (guint i = 0; i < entries->len; i++) {
        Record *record = record_read(records, ((const BnEntry *)entries->pdata[i])->name);
        if (record)
            g_ptr_array_add(is_held(records, record->name) ? live : dead, record);
    }
    for (guint i = 0; i < dead->len; i++)
        clear_dead(records, dead->pdata[i], live);
    return live;
}

static int by_view(const void *a, const void *b)
{
    return strcmp((*(Record *const *)a)->info.view, (*(Record *const *)b)->info.view);
}

GPtrArray *bn_mounts_list(GError **error)
{
    g_autoptr(BnRoot) records = records_root(error);
    GPtrArray *live = records ? read_live(records, error) : NULL;

    for (guint i = live ? live->len : 0; i-- > 0;)
        if (!*((const BnMountInfo *)live->pdata[i])->workspace)
            g_ptr_array_remove_index(live, i);
    if (live)
        g_ptr_array_sort(live, by_view);
    return live;
}

/* Made under a hidden name, so that nobody meets it before it is locked. */
static int record_write(BnRoot *records, const BnMountInfo *info)
{
    g_autoptr(GVariant) fields = g_variant_ref_sink(
        g_variant_new(RECORD_FORMAT, RECORD_VERSION, info->mount_point, info->workspace, info->view,
                      info->draft ? info->draft : "", getpid(), info->read_only, info->cached_opens,
                      info->sandbox));
    g_autofree char *text = g_variant_print(fields, FALSE);
    g_autofree char *hidden = g_strdup_printf(".%d-%" G_GINT64_FORMAT, getpid(), g_get_real_time());
    g_auto(BnHandle) file = BN_NO_HANDLE;

    int result = bn_root_make(records, hidden, &(BnMake){.mode = S_IFREG | 0600}, &file, NULL);
    if (result < 0)
        return result;
    result = bn_check(flock(file.fd, LOCK_EX));
    if (result == 0)
        result = bn_write_all(file.fd, text, strlen(text));
    if (result == 0)
        result = bn_root_rename(records, hidden, records, hidden + 1, 0);
    if (result < 0)
        bn_root_remove(records, hidden, false);
    return result < 0 ? result : bn_handle_steal(&file).fd;
}

int bn_mounts_register(const BnMountInfo *info, GError **error)
{
    g_autoptr(BnRoot) records = records_root(error);
    g_autoptr(GPtrArray) live = records ? read_live(records, error) : NULL;
    if (!live)
        return -1;

    int fd = record_write(records, info);
    if (fd < 0)
        bn_fail_errno(error, fd, "cannot record the mount in %s", bn_root_path(records));
    return MAX(fd, -1);
}

/* A view in a guard stands beneath its mount point. */
static char *mount_point_of(const char *view)
{
    g_autofree char *path = g_strdup(view);

    while (bn_mount_table_device(path) == 0) {
        if (g_str_equal(path, "/"))
            return NULL;
        char *parent = bn_path_parent(path);
        g_free(path);
        path = parent;
    }
    return g_steal_pointer(&path);
}

static void await_daemon(BnRoot *records, const Record *record)
{
    for (int waited = 0; is_held(records, record->name); waited++) {
        if (waited == WAIT_MILLISECONDS) {
            bn_say("unmounted, but its daemon (pid %d) has not ended: a container still binds the "
                   "view, or the daemon is stopped.",
                   record->info.pid);
            return;
        }
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    bn_root_remove(records, record->name, false);
}

/* Leaves the mount untouched where it can, since its daemon may be stopped. */
static char *resolve_view(const char *named, GError **error)
{
    g_autofree char *spelled = bn_host_spell_out(named);
    g_autofree char *point = bn_path_climbs(named) ? NULL : mount_point_of(spelled);

    if (point)
        return g_steal_pointer(&spelled);
    return bn_mounts_check_answering((char *[]){(char *)named, NULL}, error)
               ? bn_host_resolve_loosely(named)
               : NULL;
}

bool bn_mounts_end(const char *named, bool lazy, GError **error)
{
    g_autofree char *path = resolve_view(named, error);
    g_autofree char *mount_point = path ? mount_point_of(path) : NULL;
    g_autoptr(BnRoot) records = path ? records_root(error) : NULL;
    g_autoptr(GPtrArray) live = records ? read_live(records, error) : NULL;

    if (!live)
        return false;
    if (!mount_point)
        return bn_fail(error, "%s is not mounted by beneath. `beneath list` shows what is.", path);
    const Record *found = find_at(live, mount_point);
    if (bn_mount_table_device(mount_point) == 0 || (!found && bn_mounts_clear_if_dead(mount_point)))
        return true;

    const char *view = found ? found->info.view : mount_point;
    if (!g_str_equal(path, view) && !g_str_equal(path, mount_point))
        return bn_fail(error, "%s is not a view, but only lies in a mount. Name %s to end that.",
                       path, view);
    if (!bn_mounts_detach(mount_point, lazy, error))
        return false;
    if (found && !lazy)
        await_daemon(records, found);
    return true;
}

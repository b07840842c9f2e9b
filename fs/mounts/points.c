/* The part of mounts.h that deals with mount points. */
#include <fcntl.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/host/process.h"
#include "fs/mounts/mounts.h"
#include "fs/mounts/table.h"

#define POINTS_DIR "mounts"

enum {
    MOST_POINTS = 100000, /* of one workspace */
};

bool bn_mounts_possible(GError **error)
{
    bn_autofd int fd = bn_host_open("/dev/fuse", O_RDWR, 0);

    if (fd == -ENOENT || fd == -ENODEV || fd == -ENXIO)
        return bn_fail(error,
                       "/dev/fuse is not there: %s. Run `sudo modprobe fuse`, or start the "
                       "container with --device /dev/fuse.",
                       g_strerror(-fd));
    if (fd < 0)
        return bn_fail(error,
                       "cannot open /dev/fuse: %s. It should have mode 0666; a container "
                       "needs --device /dev/fuse.",
                       g_strerror(-fd));

    g_autofree char *helper = geteuid() == 0 ? NULL : bn_host_find_program("fusermount3");
    if (geteuid() != 0 && !helper)
        return bn_fail(error, "fusermount3 is not on PATH. Install the package fuse3.");
    return true;
}

static char *make_point(const char *stem, GError **error)
{
    g_autoptr(BnRoot) points = bn_host_runtime_part(POINTS_DIR, error);
    if (!points)
        return NULL;

    int result = -EEXIST;
    for (int number = 1; number <= MOST_POINTS && result == -EEXIST; number++) {
        g_autofree char *name = g_strdup_printf("%s.%d", stem, number);
        result = bn_root_make(points, name, &(BnMake){.mode = S_IFDIR | S_IRWXU}, NULL, NULL);
        if (result == 0)
            return bn_path_join(bn_root_path(points), name);
    }
    bn_fail_errno(error, result, "cannot make a mount point in %s", bn_root_path(points));
    return NULL;
}

char *bn_mounts_make_point(const BnWorkspace *workspace, const char *draft, GError **error)
{
    g_autofree char *stem = g_strconcat(workspace->key, draft ? "@" : NULL, draft, NULL);

    return make_point(stem, error);
}

char *bn_mounts_make_passing_point(GError **error)
{
    g_autofree char *stem =
        g_strdup_printf("run-%d-%" G_GINT64_FORMAT, getpid(), g_get_real_time());

    return make_point(stem, error);
}

void bn_mounts_remove_point(const char *mount_point)
{
    g_autoptr(BnRoot) runtime = bn_host_runtime_root(NULL);
    const char *path = runtime ? bn_path_below(bn_root_path(runtime), mount_point) : NULL;

    if (path && g_str_has_prefix(path, POINTS_DIR "/"))
        bn_root_remove(runtime, path, true);
}

static bool unmount_as_user(const char *mount_point, bool lazy, GError **error)
{
    const char *words[] = {"fusermount3", lazy ? "-uz" : "-u", "--", mount_point, NULL};
    g_autofree char *complaint = NULL;
    int status = 0;

    if (!g_spawn_sync(NULL, (char **)words, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, NULL,
                      &complaint, &status, error))
        return false;
    return status == 0 || bn_fail(error, "%s", g_strchomp(complaint));
}

bool bn_mounts_detach(const char *mount_point, bool lazy, GError **error)
{
    g_autoptr(GError) failure = NULL;
    gint64 until = g_get_monotonic_time() + G_USEC_PER_SEC;

    /* The daemon itself keeps it busy while it replays the host's changes, or lists ahead. */
    for (gulong pause = G_USEC_PER_SEC / 500;; pause = MIN(2 * pause, G_USEC_PER_SEC / 50)) {
        int result = bn_host_unmount(mount_point, lazy);
        if (result == -EPERM)
            unmount_as_user(mount_point, lazy, &failure);
        else if (result < 0)
            bn_fail(&failure, "%s", g_strerror(-result));
        if (!failure || lazy || g_get_monotonic_time() > until ||
            bn_mount_table_device(mount_point) == 0)
            break;
        g_clear_error(&failure);
        g_usleep(pause);
    }
    if (failure && bn_mount_table_device(mount_point) != 0)
        return bn_fail(error, "cannot unmount %s: %s.%s", mount_point, failure->message,
                       lazy ? ""
                            : " If it is busy, leave it in every shell and program, or "
                              "use `beneath unmount --lazy`.");
    bn_mounts_remove_point(mount_point);
    return true;
}

static int ask_for_room(const void *mount_point, G_GNUC_UNUSED int *found)
{
    struct statvfs ignored;

    return bn_host_statfs(mount_point, &ignored);
}

/* -ETIMEDOUT if the daemon is stopped or stuck. Only a process of its own can give up on that. */
static int probe(const char *mount_point)
{
    return bn_run_errand(ask_for_room, mount_point, NULL, BN_PATIENCE / 2, NULL);
}

bool bn_mounts_clear_if_dead(const char *mount_point)
{
    int result = bn_mount_table_device(mount_point) ? probe(mount_point) : 0;

    return (result == -ENOTCONN || result == -ECONNABORTED) &&
           bn_mounts_detach(mount_point, true, NULL);
}

bool bn_mounts_check_answering(char *const *paths, GError **error)
{
    g_auto(GStrv) points = *paths ? bn_mount_table_points() : NULL;

    for (GStrv point = points; point && *point; point++) {
        bool is_used = false;

        for (char *const *path = paths; *path && !is_used; path++) {
            g_autofree char *absolute = bn_host_spell_out(*path);
            is_used = bn_path_below(*point, absolute);
        }
        if (is_used && probe(*point) == -ETIMEDOUT)
            return bn_fail(error, "the daemon of %s " BN_NO_ANSWER " `beneath list` has its pid.",
                           *point);
    }
    return true;
}

static bool check_place(const BnWorkspace *workspace, const char *path, GError **error)
{
    g_autoptr(GPtrArray) entries = NULL;
    g_autoptr(BnRoot) dir = NULL;
    BnMountLine line;

    if (bn_path_below(workspace->path, path))
        return bn_fail(error,
                       "the mount point %s lies inside the workspace %s, so the view would "
                       "hold itself. Choose one outside.",
                       path, workspace->path);
    if (bn_mount_table_find(path, &line))
        return bn_fail(error,
                       "the mount point %s is busy: something is already mounted there. "
                       "Unmount that, or choose another.",
                       path);

    int result = bn_root_new(path, &dir);
    if (result == 0)
        result = bn_root_list(dir, "", &entries);
    if (result < 0)
        return bn_fail_errno(error, result, "cannot use the mount point %s", path);
    if (entries->len > 0)
        return bn_fail(error,
                       "the mount point %s is not empty, and the view would hide what it "
                       "holds. Choose an empty directory.",
                       path);
    return true;
}

char *bn_mounts_check_point(const BnWorkspace *workspace, const char *named, GError **error)
{
    g_autofree char *path = bn_host_resolve_loosely(named);

    bn_mounts_clear_if_dead(path);
    return check_place(workspace, path, error) ? g_steal_pointer(&path) : NULL;
}

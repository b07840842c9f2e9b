#include "fs/host/removal.h"

#include <string.h>
#include <sys/inotify.h>

/* A directory that is held open does not report its own removal, so its parent is asked. */
static void watch_way_to(int watch, const char *path)
{
    g_autofree char *dir = g_strdup(path);
    uint32_t events = IN_DELETE | IN_MOVE;

    for (char *slash; (slash = strrchr(dir, '/')); events = IN_MOVE_SELF) {
        *slash = '\0';
        inotify_add_watch(watch, *dir ? dir : "/", events | IN_MOVE_SELF);
    }
}

bool bn_removal_check(int *watch, const char *path, const BnId *id)
{
    g_autoptr(BnRoot) root = NULL;
    char events[4096];
    BnStat stat;

    if (*watch < 0 && (*watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) >= 0)
        watch_way_to(*watch, path);
    while (read(*watch, events, sizeof events) > 0)
        continue;
    return bn_root_new(path, &root) < 0 || bn_handle_stat(bn_root_handle(root), &stat) < 0 ||
           !bn_id_equal(&stat.id, id);
}

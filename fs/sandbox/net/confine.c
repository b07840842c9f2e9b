#include "fs/sandbox/net/confine.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/gate/wall.h"
#include "fs/host/host.h"
#include "fs/root/root.h"

/* Of a directory that holds the workspace, as /usr may, only the other directories are opened. */
static void open_to_reading(GPtrArray *openings, const char *path, const char *workspace)
{
    g_autoptr(BnRoot) dir = NULL;
    g_autoptr(GPtrArray) entries = NULL;

    if (bn_root_new(path, &dir) < 0 || bn_path_below(workspace, bn_root_path(dir)))
        return;
    if (!bn_path_below(bn_root_path(dir), workspace)) {
        g_ptr_array_add(openings, g_steal_pointer(&dir));
    } else if (bn_root_list(dir, "", &entries) == 0) {
        for (guint i = 0; i < entries->len; i++) {
            const BnEntry *entry = entries->pdata[i];
            g_autofree char *child = bn_path_join(bn_root_path(dir), entry->name);

            if (S_ISDIR(entry->type))
                open_to_reading(openings, child, workspace);
        }
    }
}

bool bn_proxy_confine(const char *workspace, const BnAudit *audit, GError **error)
{
    static const char *const libraries[] = {"/usr", "/lib", "/lib64", "/nix/store"};
    /* Each may be a link, as into /run, and is replaced when the network changes. */
    static const char *const settings[] = {"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"};
    g_autoptr(GPtrArray) openings = g_ptr_array_new_with_free_func((GDestroyNotify)bn_root_unref);

    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        open_to_reading(openings, libraries[i], workspace);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autofree char *real = bn_host_resolve_loosely(settings[i]);
        g_autofree char *parent = bn_path_parent(real);
        BnRoot *dir = NULL;

        if (bn_root_new(parent, &dir) == 0)
            g_ptr_array_add(openings, dir);
    }

    int result = bn_wall_raise_for_reading(openings, audit);
    return result == 0 || bn_fail_errno(error, result, "cannot confine the proxy with Landlock");
}

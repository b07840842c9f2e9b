#include "fs/sandbox/remedy.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"

gint64 bn_sysctl(const char *name)
{
    g_autofree char *path = bn_path_join("/proc/sys", name);
    g_autoptr(GBytes) text = NULL;

    if (bn_host_read(path, 64, &text) < 0 || g_bytes_get_size(text) == 0)
        return -1;
    return g_ascii_strtoll(g_bytes_get_data(text, NULL), NULL, 10);
}

static const char *namespace_remedy(void)
{
    if (geteuid() != 0 && bn_sysctl("kernel/apparmor_restrict_unprivileged_userns") == 1)
        return "AppArmor restricts user namespaces here. Give bubblewrap its profile: sudo apt "
               "install apparmor-profiles && sudo ln -s "
               "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo "
               "systemctl reload apparmor";
    if (geteuid() != 0 && bn_sysctl("kernel/unprivileged_userns_clone") == 0)
        return "User namespaces are turned off: sudo sysctl kernel.unprivileged_userns_clone=1";
    if (geteuid() != 0 && bn_sysctl("user/max_user_namespaces") == 0)
        return "User namespaces are turned off: sudo sysctl user.max_user_namespaces=15000";
    return "Namespaces are not to be had here. Look at the limits in /proc/sys/user; in a "
           "container, add --privileged, or mount on its host and bind the view.";
}

static const char *remedy_for(const char *complaint)
{
    if (strstr(complaint, "namespace") || strstr(complaint, "id map") ||
        strstr(complaint, "loopback") || strstr(complaint, "make / slave"))
        return namespace_remedy();
    if (strstr(complaint, "mount proc"))
        return "Parts of /proc are masked, as in a container. Start that with --security-opt "
               "systempaths=unconfined (Docker) or unmask=ALL (podman).";
    if (strstr(complaint, "Unknown option --ro-bind-fd"))
        return "To expose a socket in the workspace, install bubblewrap 0.10 or later.";
    if (strstr(complaint, "Unknown option"))
        return "Install bubblewrap 0.8 or later.";
    if (strstr(complaint, "execvp"))
        return "The `system` list of mount.conf must hold the C library's directories.";
    return "`beneath doctor` tries each part.";
}

bool bn_fail_bubblewrap(GError **error, const char *complaint)
{
    g_autofree char *line = g_strdup(complaint && *complaint ? complaint : "bwrap ended early");

    g_strdelimit(g_strstrip(line), "\n", ' ');
    return bn_fail(error, "%s%s %s", line, g_str_has_suffix(line, ".") ? "" : ".",
                   remedy_for(line));
}

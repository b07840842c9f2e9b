#include "fs/sandbox/remedy.h"

#include "fs/base/error.h"
#include "fs/host/host.h"

#define BUBBLEWRAP_PROFILE "/etc/apparmor.d/bwrap-userns-restrict"

static const char *apparmor_remedy(const char *program)
{
    if (g_strcmp0(program, "/usr/bin/bwrap") != 0)
        return "AppArmor restricts user namespaces here, and its profile for bubblewrap covers "
               "only /usr/bin/bwrap, while PATH leads to another. Install the package bubblewrap, "
               "and put /usr/bin first.";
    if (bn_host_exists(BUBBLEWRAP_PROFILE))
        return "AppArmor restricts user namespaces here. Load bubblewrap's profile: sudo "
               "apparmor_parser -r " BUBBLEWRAP_PROFILE;
    return "AppArmor restricts user namespaces here. Give bubblewrap its profile: sudo apt "
           "install apparmor-profiles && sudo ln -s "
           "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo "
           "apparmor_parser -r " BUBBLEWRAP_PROFILE;
}

static const char *namespace_remedy(const char *program)
{
    if (geteuid() != 0 && bn_sysctl("kernel/unprivileged_userns_clone") == 0)
        return "User namespaces are turned off: sudo sysctl kernel.unprivileged_userns_clone=1";
    if (geteuid() != 0 && bn_sysctl("user/max_user_namespaces") == 0)
        return "User namespaces are turned off: sudo sysctl user.max_user_namespaces=15000";
    if (geteuid() != 0 && bn_sysctl("kernel/apparmor_restrict_unprivileged_userns") == 1)
        return apparmor_remedy(program);
    return "Namespaces are not to be had here. Look at the limits in /proc/sys/user; in a "
           "container, add --privileged, or mount on its host and bind the view.";
}

static const char *remedy_for(const char *program, const char *complaint)
{
    if (strstr(complaint, "Resource temporarily unavailable"))
        return "No further process could be started.";
    if (strstr(complaint, "namespace") || strstr(complaint, "id map") ||
        strstr(complaint, "loopback") || strstr(complaint, "make / slave"))
        return namespace_remedy(program);
    if (strstr(complaint, "devices read-only") && bn_host_exists(BUBBLEWRAP_PROFILE))
        return "AppArmor's profile for bubblewrap withholds the capabilities that seal root's "
               "sandbox. Run beneath as an ordinary user.";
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

bool bn_fail_bubblewrap(GError **error, const char *program, const char *complaint)
{
    g_autofree char *line = g_strdup(complaint && *complaint ? complaint : "bwrap ended early");

    g_strdelimit(g_strstrip(line), "\n", ' ');
    return bn_fail(error, "%s%s %s", line, g_str_has_suffix(line, ".") ? "" : ".",
                   remedy_for(program, line));
}

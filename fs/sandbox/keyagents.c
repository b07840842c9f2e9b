#include "fs/sandbox/keyagents.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/sandbox/homes.h"

bool bn_plan_add_ssh_agent(const BnSandboxPlan *plan, GError **error)
{
    const char *agent = g_getenv("SSH_AUTH_SOCK");
    g_autofree char *known_hosts = bn_homes_path(".ssh/known_hosts");
    struct stat st;

    if (!agent || *agent != '/' || bn_host_stat(agent, true, &st) < 0 || !S_ISSOCK(st.st_mode))
        return bn_fail(error, "--ssh-agent: SSH_AUTH_SOCK names no socket. Start an agent first.");
    bn_plan_add_settings(plan, known_hosts);
    /* In a user namespace root's files seem to be nobody's, and ssh dies of including such. */
    if (geteuid() != 0)
        bn_plan_add_present(plan, BN_PLACE_MASK, "/etc/ssh/ssh_config.d");
    return bn_plan_add_chosen(plan, BN_PLACE_READ_ONLY, agent, error);
}

/* What gpgconf prints, less the line's end; or NULL. */
static char *ask_gpgconf(const char *gpgconf, const char *option, const char *name)
{
    const char *argv[] = {gpgconf, option, name, NULL};
    g_autofree char *answer = NULL;
    int status;

    if (!gpgconf ||
        !g_spawn_sync("/", (char **)argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &answer, NULL, &status,
                      NULL) ||
        status != 0)
        return NULL;
    return g_strchomp(g_steal_pointer(&answer));
}

static void add_socket(const BnSandboxPlan *plan, const char *path, const char *source)
{
    BnPlace *place = bn_plan_add_resolved(plan, BN_PLACE_READ_ONLY, path);

    if (place) {
        place->source = g_strdup(source);
        place->is_file = true;
    }
}

/* The agent's "extra" socket, which is made for forwarding, signs but gives no key away. */
bool bn_plan_add_gpg_agent(const BnSandboxPlan *plan, GError **error)
{
    static const char *const public[] = {"pubring.kbx", "pubring.gpg", "trustdb.gpg"};
    g_autofree char *gpgconf = bn_map_find_program(plan->map, "gpgconf");
    g_autofree char *launched = ask_gpgconf(gpgconf, "--launch", "gpg-agent");
    g_autofree char *home = ask_gpgconf(gpgconf, "--list-dirs", "homedir");
    g_autofree char *usual = ask_gpgconf(gpgconf, "--list-dirs", "agent-socket");
    g_autofree char *extra = ask_gpgconf(gpgconf, "--list-dirs", "agent-extra-socket");
    g_autofree char *source = extra ? bn_map_resolve_trusted(plan->map, extra) : NULL;
    struct stat st;

    if (!launched || !home || !usual || !source || bn_host_stat(source, false, &st) < 0 ||
        !S_ISSOCK(st.st_mode))
        return bn_fail(error, "--gpg-agent: gpgconf finds no agent with an extra socket. See that "
                              "`gpg --sign` works on the host.");
    /* gpg looks in its home if it does not like the runtime directory. */
    g_autofree char *in_home = bn_path_join(home, bn_path_name(usual));
    if (g_getenv("GNUPGHOME"))
        bn_plan_add_personal(plan, BN_PLACE_PRIVATE, home);
    add_socket(plan, in_home, source);
    add_socket(plan, usual, source);
    for (size_t i = 0; i < G_N_ELEMENTS(public); i++) {
        g_autofree char *path = bn_path_join(home, public[i]);
        bn_plan_add_personal(plan, BN_PLACE_READ_ONLY, path);
    }
    return true;
}

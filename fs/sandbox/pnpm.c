#include "fs/sandbox/pnpm.h"

#include "fs/base/json.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/policy/value.h"
#include "fs/sandbox/homes.h"
#include "fs/sandbox/redact.h"

enum {
    MAX_RC_SIZE = 1 << 20
};

static char *read_rc(const char *path)
{
    g_autoptr(GBytes) content = NULL;

    if (bn_host_read(path, MAX_RC_SIZE, &content) < 0 || g_bytes_get_size(content) == 0)
        return g_strdup("");
    return g_strdup(g_bytes_get_data(content, NULL));
}

/* The last absolute store-dir that `rc` sets, or NULL. */
static char *configured_store(const char *rc)
{
    g_auto(GStrv) lines = g_strsplit(rc, "\n", -1);
    char *store = NULL;

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) pair = g_strsplit(*line, "=", 2);

        if (!pair[0] || !pair[1] || !g_str_equal(g_strstrip(pair[0]), "store-dir"))
            continue;
        const char *value = g_strstrip(pair[1]);
        g_free(store);
        store = *value == '/' || *value == '~' ? bn_value_path(value, "/", NULL) : NULL;
    }
    return store;
}

/* On another filesystem than the home's, it is as near to that one's root as pnpm could write. */
static char *store_on_other_device(const char *workspace)
{
    struct stat ours;
    struct stat st;

    if (bn_host_stat(workspace, true, &ours) < 0 ||
        (bn_host_stat(g_get_home_dir(), true, &st) == 0 && st.st_dev == ours.st_dev))
        return NULL;
    for (const char *slash = workspace; slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *store =
            g_strdup_printf("%.*s/.pnpm-store", (int)(slash - workspace), workspace);

        if (bn_host_stat(store, false, &st) == 0 && S_ISDIR(st.st_mode) && st.st_dev == ours.st_dev)
            return g_steal_pointer(&store);
    }
    return NULL;
}

void bn_pnpm_find(const char *workspace, BnPnpm *out)
{
    g_autofree char *usual = bn_homes_path(".local/share/pnpm/store");
    g_autofree char *npmrc_path = bn_homes_path(".npmrc");
    g_autofree char *npmrc = read_rc(npmrc_path);
    out->rc_path = bn_homes_path(".config/pnpm/rc");
    g_autofree char *rc = read_rc(out->rc_path);
    g_autofree char *redacted = bn_redact(rc);

    out->store = configured_store(npmrc);
    if (!out->store)
        out->store = configured_store(rc);
    if (!out->store)
        out->store = store_on_other_device(workspace);
    if (!out->store)
        out->store = g_strdup(usual);
    out->elsewhere = !g_str_equal(out->store, usual);
    g_autoptr(JsonNode) value = json_node_init_string(json_node_alloc(), out->store);
    g_autofree char *quoted = json_to_string(value, false);
    out->rc = g_strdup_printf("%s\nstore-dir=%s\n", redacted ? redacted : rc, quoted);
}

void bn_pnpm_clear(BnPnpm *pnpm)
{
    g_clear_pointer(&pnpm->store, g_free);
    g_clear_pointer(&pnpm->rc_path, g_free);
    g_clear_pointer(&pnpm->rc, g_free);
}

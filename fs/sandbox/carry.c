#include "fs/sandbox/carry.h"

#include <sys/file.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/host/process.h"
#include "fs/policy/value.h"
#include "fs/sandbox/planted.h"
#include "fs/sandbox/redact.h"

enum {
    MAX_SIZE = 64 << 20,
};

/* A missing file counts as an empty object. NULL if it holds none. */
static JsonNode *parse_object(int read, GBytes *content)
{
    bool is_empty = read == -ENOENT || (read == 0 && g_bytes_get_size(content) == 0);
    const char *text = is_empty ? "{}" : read == 0 ? g_bytes_get_data(content, NULL) : "";
    g_autoptr(JsonNode) node = bn_json_parse_loosely(text);

    return node && JSON_NODE_HOLDS_OBJECT(node) ? g_steal_pointer(&node) : NULL;
}

/* The object that `members` lead to, which is made if it is not there. */
static JsonObject *descend(JsonNode *top, char *const *members, const char *workspace)
{
    JsonObject *object = json_node_get_object(top);

    for (; *members; members++) {
        const char *name = g_str_equal(*members, "$WORKSPACE") ? workspace : *members;
        JsonNode *member = json_object_get_member(object, name);

        if (!member || !JSON_NODE_HOLDS_OBJECT(member))
            json_object_set_object_member(object, name, json_object_new());
        object = json_object_get_object_member(object, name);
    }
    return object;
}

/* Returns whether `to` has changed. */
static bool merge(JsonObject *from, JsonObject *to)
{
    g_autoptr(GList) names = json_object_get_members(from);
    bool changed = false;

    for (const GList *name = names; name; name = name->next) {
        JsonNode *value = json_object_dup_member(from, name->data);
        JsonNode *old = json_object_get_member(to, name->data);

        changed |= !old || !json_node_equal(old, value);
        json_object_set_member(to, name->data, value);
    }
    return changed;
}

static bool carry(BnRoot *home, bool alone, const char *file, char *const *members,
                  const char *workspace)
{
    const char *name = bn_path_below(g_get_home_dir(), file);
    g_autoptr(GBytes) hosts = NULL;
    g_autoptr(GBytes) privates = NULL;

    int result = bn_host_read(file, MAX_SIZE, &hosts);
    g_autoptr(JsonNode) from = parse_object(result, hosts);
    if (!from || !name || *name != '.')
        return false;
    g_autoptr(JsonNode) part =
        json_node_init_object(json_node_alloc(), descend(from, members, workspace));
    g_autoptr(JsonNode) left = bn_redact_json(part);
    JsonObject *wanted = json_node_get_object(left);
    if (json_object_get_size(wanted) == 0)
        return true;

    result = bn_root_read(home, name, MAX_SIZE, &privates);
    g_autoptr(JsonNode) to = parse_object(result, privates);
    if (!to || !merge(wanted, descend(to, members, workspace)))
        return to != NULL;
    if (!alone) {
        bn_say("new settings in %s are not carried into the private home, as another run may be "
               "writing there. Start again once that has ended, or choose another with --home.",
               file);
        return true;
    }
    g_autofree char *text = json_to_string(to, TRUE);
    g_autofree char *dir = bn_path_parent(name);
    return bn_root_make_dirs(home, dir, S_IRWXU) == 0 &&
           bn_root_replace(home, name, text, strlen(text), S_IRUSR | S_IWUSR, true) == 0;
}

BnHandle bn_carry_into(BnRoot *home, const BnWorkspace *workspace, const BnSettings *settings)
{
    BnHandle lock = BN_NO_HANDLE;

    bn_root_open(home, "", BN_OPEN_READ, &lock, NULL);
    bool alone = settings->carry->len > 0 &&
                 (flock(lock.fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK);
    if (!alone)
        bn_await_lock(lock.fd, LOCK_SH, BN_PATIENCE);
    for (guint i = 0; i < settings->carry->len; i++) {
        const char *entry = settings->carry->pdata[i];
        g_auto(GStrv) words = g_strsplit(entry, " ", -1);
        g_autofree char *file = bn_value_path(words[0], "/", NULL);

        if (file && !bn_planted_check(settings, file))
            continue;
        if (!file || !carry(home, alone, file, words + 1, workspace->path))
            bn_say("`carry = %s` is left undone: the file must lie under a dot-name of the home, "
                   "and hold a JSON object both there and in the private home",
                   entry);
    }
    if (alone)
        bn_await_lock(lock.fd, LOCK_SH, BN_PATIENCE);
    return lock;
}

#include "fs/draft/seed/list.h"

#include <json-glib/json-glib.h>
#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/draft.h"
#include "fs/draft/spelling.h"
#include "fs/host/host.h"

enum {
    CONFIG_VERSION = 1,
    CONFIG_LIMIT = 16 << 20,
};

#define CONFIG_SHAPE "{\"version\": 1, \"seeds\": [{\"from\": PATH, \"to\": DEST}, ...]}"

static void seed_free(void *data)
{
    BnSeed *seed = data;

    g_free(seed->draft);
    g_free(seed->from);
    g_free(seed->to);
    g_free(seed);
}

/* The kernel would follow a link named "link/" or "link/.", so these become "link". */
static char *strip_to_last_name(const char *path)
{
    size_t length = strlen(path);

    while (length > 1 &&
           (path[length - 1] == '/' || (path[length - 1] == '.' && path[length - 2] == '/')))
        length--;
    return g_strndup(path, length);
}

static bool add_seed(GPtrArray *seeds, const BnWorkspace *workspace, const char *draft,
                     const char *from, const char *to, GError **error)
{
    g_autofree char *dest = to ? bn_path_in_view(workspace, to) : NULL;

    if (to && !dest)
        return bn_fail(error,
                       "seed %s would go to %s, outside the view; nothing was copied. Give a path "
                       "beneath the workspace's root, without \"..\".",
                       from, to);

    BnSeed *seed = g_new0(BnSeed, 1);
    seed->draft = g_strdup(draft);
    seed->from = strip_to_last_name(from);
    seed->into = dest && (!*dest || g_str_has_suffix(to, "/") || g_str_has_suffix(to, "/."));
    seed->to = g_steal_pointer(&dest);
    g_ptr_array_add(seeds, seed);
    return true;
}

/* `word` is PATH[=DEST]. The last "=" divides it, so that any source can be named. */
static bool add_word(GPtrArray *seeds, const BnWorkspace *workspace, const char *draft,
                     const char *word, GError **error)
{
    const char *equals = strrchr(word, '=');
    g_autofree char *from = equals ? g_strndup(word, (size_t)(equals - word)) : g_strdup(word);

    if (!*from || (equals && !equals[1]))
        return bn_fail_usage(error, "a seed is PATH or PATH=DEST, not \"%s\"", word);
    return add_seed(seeds, workspace, draft, from, equals ? equals + 1 : NULL, error);
}

/* A member that is a string and not empty, or NULL. */
static const char *text_member(JsonObject *object, const char *name)
{
    JsonNode *node = json_object_get_member(object, name);
    const char *text = node && JSON_NODE_HOLDS_VALUE(node) ? json_node_get_string(node) : NULL;

    return text && *text ? text : NULL;
}

static JsonArray *config_pairs(JsonNode *root, const char *path, GError **error)
{
    JsonObject *object = root && JSON_NODE_HOLDS_OBJECT(root) ? json_node_get_object(root) : NULL;
    JsonNode *version = object ? json_object_get_member(object, "version") : NULL;
    JsonNode *pairs = object ? json_object_get_member(object, "seeds") : root;

    if (version && (json_node_get_value_type(version) != G_TYPE_INT64 ||
                    json_node_get_int(version) != CONFIG_VERSION)) {
        bn_fail(error, "%s has a version that this beneath does not know; it reads version %d",
                path, CONFIG_VERSION);
        return NULL;
    }
    if (!pairs || !JSON_NODE_HOLDS_ARRAY(pairs) ||
        (object && json_object_get_size(object) != (version ? 2U : 1U))) {
        bn_fail(error, "%s is not of the form " CONFIG_SHAPE, path);
        return NULL;
    }
    return json_node_get_array(pairs);
}

static bool add_config(GPtrArray *seeds, const BnWorkspace *workspace, const char *path,
                       GError **error)
{
    g_autoptr(GBytes) content = NULL;
    int result = bn_host_read(path, CONFIG_LIMIT, &content);
    if (result < 0)
        return bn_fail_errno(error, result, "cannot read the seed config %s", path);

    g_autoptr(JsonParser) parser = json_parser_new_immutable();
    g_autoptr(GError) cause = NULL;
    gsize size = 0;
    const char *text = g_bytes_get_data(content, &size);
    if (!json_parser_load_from_data(parser, size ? text : "", (gssize)size, &cause))
        return bn_fail(error, "%s is not JSON (%s); write " CONFIG_SHAPE, path, cause->message);

    JsonArray *pairs = config_pairs(json_parser_get_root(parser), path, error);
    g_autofree char *spelled = bn_path_parent(path);
    g_autofree char *dir = NULL;
    /* A link on the way to the config is an ancestor of every seed, even of ".". */
    result = pairs ? bn_host_resolve(*spelled ? spelled : ".", &dir) : 0;
    if (result < 0)
        return bn_fail_errno(error, result, "cannot find the directory of %s", path);
    for (guint i = 0; pairs && i < json_array_get_length(pairs); i++) {
        JsonNode *node = json_array_get_element(pairs, i);
        JsonObject *pair = JSON_NODE_HOLDS_OBJECT(node) ? json_node_get_object(node) : NULL;
        const char *from = pair ? text_member(pair, "from") : NULL;
        const char *to = pair ? text_member(pair, "to") : NULL;

        if (!from || json_object_get_size(pair) != (to ? 2U : 1U))
            return bn_fail(error, "%s: seed %u needs a path \"from\", and may have a path \"to\"",
                           path, i + 1);
        g_autofree char *source = from[0] == '/' ? g_strdup(from) : bn_path_join(dir, from);
        if (!add_seed(seeds, workspace, NULL, source, to, error))
            return false;
    }
    return pairs != NULL;
}

static bool add_other_draft(GPtrArray *seeds, const BnWorkspace *workspace, const char *word,
                            GError **error)
{
    const char *colon = strchr(word, ':');
    g_autofree char *name = g_strndup(word, strcspn(word, ":"));

    return bn_draft_name_check(name, error) &&
           (!colon || add_word(seeds, workspace, name, colon + 1, error));
}

GPtrArray *bn_seeds_parse(const BnWorkspace *workspace, const BnSettings *settings, GError **error)
{
    g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func(seed_free);

    if (settings->seed_from && !add_other_draft(seeds, workspace, settings->seed_from, error))
        return NULL;
    if (settings->seed_config && !add_config(seeds, workspace, settings->seed_config, error))
        return NULL;
    for (guint i = 0; i < settings->seeds->len; i++) {
        if (!add_word(seeds, workspace, NULL, settings->seeds->pdata[i], error))
            return NULL;
    }
    return g_steal_pointer(&seeds);
}

const char *bn_seeds_fork_of(const BnSettings *settings)
{
    return settings->seed_from && !strchr(settings->seed_from, ':') ? settings->seed_from : NULL;
}

bool bn_seeds_asked(const BnSettings *settings)
{
    return settings->seeds->len > 0 || settings->seed_config || settings->seed_from ||
           settings->seed_at || settings->empty;
}

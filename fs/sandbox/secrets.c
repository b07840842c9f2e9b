#include "fs/sandbox/secrets.h"

#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/policy/glob.h"
#include "fs/root/root.h"
#include "fs/sandbox/redact.h"

#define PROXY_LINE "^[ \\t]*(https?-)?proxy[ \\t]*=.*$"

enum {
    MAX_CONFIG_SIZE = 1 << 20
};

static int take_out_of_json(const char *whole, char **text)
{
    g_autoptr(JsonNode) all = bn_json_parse_loosely(whole);
    if (!all)
        return -EBADMSG;

    g_autoptr(JsonNode) left = bn_redact_json(all);
    /* A comment may hold one too. */
    if (!json_node_equal(all, left) || strstr(whole, "//") || strstr(whole, "/*"))
        *text = json_to_string(left, TRUE);
    return 0;
}

int bn_secrets_take_out(const BnSettings *settings, const char *path, const char *name, char **text)
{
    g_autoptr(GBytes) content = NULL;
    struct stat st;
    gsize size;

    if (bn_host_stat(path, false, &st) < 0 || !S_ISREG(st.st_mode))
        return -EINVAL;
    bool is_json = g_str_has_suffix(name, ".json") || g_str_has_suffix(name, ".jsonc");
    if (st.st_size > MAX_CONFIG_SIZE || bn_host_read(path, MAX_CONFIG_SIZE, &content) < 0)
        return is_json ? -EBADMSG : 0;
    const char *whole = g_bytes_get_data(content, &size);
    if (size == 0)
        return 0;
    /* Programs and key stores are binary. UTF-16 is text that we cannot read. */
    if (strlen(whole) != size)
        return is_json || g_str_has_prefix(whole, "\xff\xfe") || g_str_has_prefix(whole, "\xfe\xff")
                   ? -EBADMSG
                   : 0;
    if (is_json)
        return take_out_of_json(whole, text);
    *text = g_str_has_suffix(name, ".md") ? bn_redact_prose(whole) : bn_redact(whole);
    if (settings->hosts && strstr(whole, "proxy")) {
        g_autoptr(GRegex) line = g_regex_new(PROXY_LINE, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
        g_autofree char *left = *text;

        *text = g_regex_replace_literal(line, left ? left : whole, -1, 0, "", 0, NULL);
        return *text ? 0 : -EINVAL;
    }
    return 0;
}

bool bn_secrets_listed(const BnSettings *settings, const char *path)
{
    void *const *globs = settings->credentials->pdata;
    g_autoptr(GPtrArray) entries = NULL;
    g_autoptr(BnRoot) dir = NULL;
    bool listed = bn_globs_match(globs, path);

    if (bn_root_new(path, &dir) < 0 || bn_root_list(dir, "", &entries) < 0)
        return listed;
    for (guint i = 0; !listed && i < entries->len; i++) {
        g_autofree char *child = bn_path_join(path, ((BnEntry *)entries->pdata[i])->name);
        listed = bn_globs_match(globs, child);
    }
    return listed;
}

bool bn_secrets_suspected(const BnSettings *settings, const char *path)
{
    g_autofree char *left = NULL;

    return bn_secrets_listed(settings, path) ||
           bn_secrets_take_out(settings, path, path, &left) == -EBADMSG || left;
}

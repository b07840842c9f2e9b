#include "fs/sandbox/redact.h"

#include <string.h>

#define SECRET_KEY                                                                                 \
    "(?:token|password|passwd|pass|secret|_auth|api[-_]?key|extraheader|authorization|"            \
    "(?-i:_KEY|_PAT))"
#define KNOWN_TOKEN                                                                                \
    "\\b(?-i:sk-|gh[opsu]_|github_pat_|glpat-|xox[abp]-|npm_(?!config)|AKIA|AIza|Bearer )"         \
    "[\\w.~+/=-]{16,}"
/* A value that only names a variable: "${NPM_TOKEN}", "$TOKEN", "Bearer {env:TOKEN}". */
#define REFERENCE "(?:Bearer )?(?:\\$\\{\\w+\\}|\\$(?-i:[A-Z_]+)|\\{env:\\w+\\})"

typedef enum {
    SECRET_LINE,
    SECRET_NAME,
    SECRET_OPTION,
    SECRET_IN_TEXT,
    ONLY_REFERENCE,
    PRIVATE_KEY,
    LOOKS
} Look;

static const GRegex *regex_of(Look look)
{
    static const char *const sources[LOOKS] = {
        [SECRET_LINE] = SECRET_KEY "[ \\t\"']*=(?![ \\t\"']*" REFERENCE
                                   "[\"']?\\s*$)|\"--[\\w-]*" SECRET_KEY "\"\\s*,|" KNOWN_TOKEN,
        [SECRET_NAME] = "^[\\w-]*" SECRET_KEY "$",
        [SECRET_OPTION] = "^--[\\w-]*" SECRET_KEY "$",
        [SECRET_IN_TEXT] = KNOWN_TOKEN "|" SECRET_KEY "=\\K[\\w.~+/-]{4,}",
        [ONLY_REFERENCE] = "^" REFERENCE "$",
        [PRIVATE_KEY] = "(?s)[^\\n]*-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [^\\n]*\\n?|\\z)",
    };
    static GRegex *compiled[LOOKS];

    if (g_once_init_enter(&compiled[look]))
        g_once_init_leave(&compiled[look],
                          g_regex_new(sources[look], G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL));
    return compiled[look];
}

static bool looks(Look look, const char *text)
{
    return g_regex_match(regex_of(look), text, 0, NULL);
}

/* In doubt, nothing is left. */
static char *replace(Look look, const char *text, const char *with)
{
    char *left = g_regex_replace_literal(regex_of(look), text, -1, 0, with, 0, NULL);

    return left ? left : g_strdup("");
}

static void append_without_logins(GString *out, const char *line)
{
    const char *scheme;

    while ((scheme = strcasestr(line, "http"))) {
        const char *host = scheme + strlen("http");

        host += g_ascii_tolower(*host) == 's';
        bool is_url = g_str_has_prefix(host, "://");
        if (is_url)
            host += strlen("://");
        g_string_append_len(out, line, host - line);
        const char *login_end = is_url ? memrchr(host, '@', strcspn(host, "/ \t\"'\n")) : NULL;
        line = login_end ? login_end + 1 : host;
    }
    g_string_append(out, line);
}

/* The length of the line at `text`, with those that a backslash joins to it. */
static size_t logical_line(const char *text)
{
    const char *end = text;

    for (; *end && *end != '\n'; end++) {
        if (g_str_has_prefix(end, "\\\r\n"))
            end += 2;
        else if (*end == '\\' && end[1])
            end++;
    }
    return (size_t)(end - text) + (*end == '\n');
}

char *bn_redact(const char *text)
{
    g_autofree char *keyless = strstr(text, "PRIVATE KEY") ? replace(PRIVATE_KEY, text, "") : NULL;
    GString *out = g_string_new(NULL);

    for (const char *at = keyless ? keyless : text; *at;) {
        g_autofree char *line = g_strndup(at, logical_line(at));
        const char *start = line + strspn(line, " \t");
        const char *section_end = *start == '[' ? strchr(start, ']') : NULL;

        at += strlen(line);
        if (!looks(SECRET_LINE, line)) {
            append_without_logins(out, line);
        } else if (section_end) {
            /* git allows a key after a section's name; the keys below still belong to it. */
            line[section_end + 1 - line] = '\0';
            append_without_logins(out, line);
            g_string_append_c(out, '\n');
        }
    }
    return g_string_free(out, g_str_equal(out->str, text));
}

static JsonNode *redact_text(const char *text)
{
    g_autofree char *left = replace(SECRET_IN_TEXT, text, "REDACTED");
    g_autoptr(GString) out = g_string_new(NULL);

    append_without_logins(out, strstr(left, "PRIVATE KEY-----") ? "REDACTED" : left);
    return json_node_init_string(json_node_alloc(), out->str);
}

/* Whether the `name` before it, a member's or an option, marks this value as a secret. */
static bool is_marked(Look look, const char *name, JsonNode *value)
{
    const char *text = bn_json_string(value);

    return name && text && looks(look, name) && !looks(ONLY_REFERENCE, text);
}

static JsonNode *redact_object(JsonObject *object)
{
    g_autoptr(GList) names = json_object_get_members(object);
    g_autoptr(JsonObject) left = json_object_new();

    for (const GList *name = names; name; name = name->next) {
        JsonNode *value = json_object_get_member(object, name->data);

        if (!is_marked(SECRET_NAME, name->data, value))
            json_object_set_member(left, name->data, bn_redact_json(value));
    }
    return json_node_init_object(json_node_alloc(), left);
}

static JsonNode *redact_array(JsonArray *array)
{
    g_autoptr(JsonArray) left = json_array_new();
    const char *before = NULL;

    for (guint i = 0; i < json_array_get_length(array); i++) {
        JsonNode *value = json_array_get_element(array, i);

        json_array_add_element(left, is_marked(SECRET_OPTION, before, value)
                                         ? redact_text("REDACTED")
                                         : bn_redact_json(value));
        before = bn_json_string(value);
    }
    return json_node_init_array(json_node_alloc(), left);
}

JsonNode *bn_redact_json(JsonNode *node)
{
    if (JSON_NODE_HOLDS_OBJECT(node))
        return redact_object(json_node_get_object(node));
    if (JSON_NODE_HOLDS_ARRAY(node))
        return redact_array(json_node_get_array(node));
    return bn_json_string(node) ? redact_text(bn_json_string(node)) : json_node_copy(node);
}

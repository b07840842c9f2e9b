#include "fs/sandbox/redact.h"

#include <string.h>

#define SECRET_KEY                                                                                 \
    "(?:token|password|passwd|passphrase|pass|secret|_auth|(?:api|access|secret|private)[-_]?key|" \
    "extraheader|authorization|cookie|(?-i:_KEY|_PAT|_PWD))"
#define KNOWN_TOKEN                                                                                \
    "\\b(?-i:sk-|gh[opsu]_|github_pat_|glpat-|xox[abp]-|npm_(?!config)|AKIA|AIza|Bearer )"         \
    "[\\w.~+/=-]{16,}"
/* What follows it is a secret: a header, or an option in a command line or a URL. */
#define HEADER "(?:authorization|api-?key|-token|cookie): *(?:Bearer |Basic |token )?"
#define LEAD_IN "(?:" HEADER "|--[\\w-]*" SECRET_KEY " |[?&]key=)(?=\\w[\\w.~+/=-]{7})"
/* A value that is a switch, or only names a variable: "${NPM_TOKEN}", "Bearer {env:TOKEN}". */
#define HARMLESS                                                                                   \
    "(?:true|false|allow|ask|deny|(?:Bearer )?(?:\\$\\{\\w+\\}|\\$(?-i:[A-Z_]+)|\\{env:\\w+\\}))"
#define NOT_HARMLESS "(?![ \\t\"']*" HARMLESS "[\"']?,?\\s*$)"
/* "token: x", but not npm's "@token:registry=". */
#define COLON_KEY "^[^a-z_]*+[\\w.-]*" SECRET_KEY "[ \\t\"']*:(?!/|\\w+=)"

typedef enum {
    SECRET_LINE,
    SECRET_NAME,
    SECRET_OPTION,
    SECRET_IN_TEXT,
    OPTION_IN_LIST,
    OPEN_VALUE,
    ONLY_HARMLESS,
    PRIVATE_KEY,
    LOOKS
} Look;

static const GRegex *regex_of(Look look)
{
    static const char *const sources[LOOKS] = {
        [SECRET_LINE] =
            "(?:" SECRET_KEY "[ \\t\"']*=|" COLON_KEY ")" NOT_HARMLESS "|" LEAD_IN "|" KNOWN_TOKEN,
        [SECRET_NAME] = "^[\\w.-]*" SECRET_KEY "$",
        [SECRET_OPTION] = "^--[\\w-]*" SECRET_KEY "$",
        [SECRET_IN_TEXT] = KNOWN_TOKEN "|(?:" SECRET_KEY "=[\"']?|" LEAD_IN
                                       ")\\K(?![$<{*]|" HARMLESS "\\b)[^\\s\"'`&)]{4,}",
        [OPTION_IN_LIST] = "[\"']--[\\w-]*" SECRET_KEY "[\"']\\s*,(?:\\s|#.*+)*+\\K(?!." HARMLESS
                           "[\"'])(?:\"(?:[^\"\\\\\\n]|\\\\.)*+\"|'[^'\\n]*')",
        /* TOML's long strings and lists, and the deeper lines after a bare INI or YAML key. */
        [OPEN_VALUE] = "\\A([ \\t]*+)[^\\n]*?" SECRET_KEY "[ \\t\"']*[=:][ \\t]*+(?:"
                       "(\"\"\"|''')(?s:.*?)(?:\\2|\\z)|"
                       "\\[[^]]*+|"
                       "[|>]?-?\\r?(?:\\n\\1[ \\t][^\\n]*)+)[^\\n]*\\n?",
        [ONLY_HARMLESS] = "^" HARMLESS "$",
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

/* Over http(s) a user alone may be a token. Elsewhere, as in ssh://git@host, it is only a name. */
static void append_without_logins(GString *out, const char *line)
{
    for (const char *host; (host = strstr(line, "://"));) {
        const char *scheme = host;

        while (scheme > line && g_ascii_isalpha(scheme[-1]))
            scheme--;
        host += strlen("://");
        g_string_append_len(out, line, host - line);
        const char *end = memrchr(host, '@', strcspn(host, "/ \t\"'\n"));
        bool is_secret = end && (g_ascii_strncasecmp(scheme, "http", strlen("http")) == 0 ||
                                 memchr(host, ':', (size_t)(end - host)));
        line = is_secret ? end + 1 : host;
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

/* The same for a line that sets a secret, with those over which its value goes on. */
static size_t secret_lines(const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;

    if (g_regex_match(regex_of(OPEN_VALUE), text, G_REGEX_MATCH_ANCHORED, &match))
        g_match_info_fetch_pos(match, 0, NULL, &end);
    return MAX((size_t)end, logical_line(text));
}

static char *without_keys(const char *text)
{
    return strstr(text, "PRIVATE KEY") ? replace(PRIVATE_KEY, text, "") : g_strdup(text);
}

char *bn_redact(const char *text)
{
    g_autofree char *keyless = without_keys(text);
    g_autofree char *listless = strstr(keyless, "\"--") || strstr(keyless, "'--")
                                    ? replace(OPTION_IN_LIST, keyless, "\"REDACTED\"")
                                    : NULL;
    GString *out = g_string_new(NULL);

    for (const char *at = listless ? listless : keyless; *at;) {
        g_autofree char *line = g_strndup(at, logical_line(at));
        const char *start = line + strspn(line, " \t");
        const char *section_end = *start == '[' ? strchr(start, ']') : NULL;
        bool is_secret = looks(SECRET_LINE, line);

        at += is_secret ? secret_lines(at) : strlen(line);
        if (!is_secret) {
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

char *bn_redact_prose(const char *text)
{
    g_autofree char *keyless = without_keys(text);
    g_autofree char *left = replace(SECRET_IN_TEXT, keyless, "REDACTED");
    GString *out = g_string_new(NULL);

    append_without_logins(out, left);
    return g_string_free(out, g_str_equal(out->str, text));
}

static JsonNode *redact_text(const char *text)
{
    g_autofree char *left = bn_redact_prose(text);

    return json_node_init_string(json_node_alloc(), left ? left : text);
}

/* Whether the `name` before it, a member's or an option, marks this value as a secret. */
static bool is_marked(Look look, const char *name, JsonNode *value)
{
    const char *text = bn_json_string(value);

    return name && text && looks(look, name) && !looks(ONLY_HARMLESS, text);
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

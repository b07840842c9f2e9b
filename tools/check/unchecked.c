#include "tools/check/unchecked.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/host/host.h"
#include "tools/check/message.h"

#define TEXT "{\"type\": \"string\"}"
#define OBJECT(properties) "{\"type\": \"object\", \"properties\": {" properties "}}"
#define TOOL(name, properties) "{\"name\": \"" name "\", \"inputSchema\": " OBJECT(properties) "}"
#define FROM_TO "\"source\": " TEXT ", \"destination\": " TEXT

/* clang-format off */
static const char tool_list[] = "{\"tools\": ["
    TOOL("write", "\"paths\": {\"type\": \"array\", \"items\": " TEXT "}, \"content\": " TEXT) ","
    TOOL("append", "\"path\": " TEXT ", \"content\": " TEXT) ","
    TOOL("rename", FROM_TO) ","
    TOOL("copy", FROM_TO) ","
    TOOL("unlink", "\"path\": " TEXT) "]}";
static const char greeting[] =
    "{\"protocolVersion\": \"2025-11-25\", \"capabilities\": {\"tools\": {}},"
    " \"serverInfo\": {\"name\": \"beneath\", \"version\": \"" BN_VERSION "\"}}";
/* clang-format on */

static char *decode(JsonNode *node)
{
    const char *text = bn_message_text(node);

    if (!text)
        return g_strdup("");
    if (g_str_has_prefix(text, "file://"))
        text += strlen("file://");
    char *path = g_uri_unescape_string(text, NULL);
    return g_strdelimit(path ? path : g_strdup(text), "\\", '/');
}

static int write_file(const char *path, int flags, const char *content)
{
    bn_autofd int fd = bn_host_open(path, O_WRONLY | O_CREAT | flags, 0644);

    return fd < 0 || !content ? MIN(fd, 0) : bn_write_all(fd, content, strlen(content));
}

static int copy_file(const char *source, const char *destination)
{
    g_autoptr(GBytes) content = NULL;
    int result = bn_host_read(source, BN_MESSAGE_MAX_BYTES, &content);

    return result < 0 ? result : write_file(destination, O_TRUNC, g_bytes_get_data(content, NULL));
}

static int call(const char *tool, JsonNode *arguments)
{
    g_autofree char *path = decode(bn_message_member(arguments, "path"));
    g_autofree char *source = decode(bn_message_member(arguments, "source"));
    g_autofree char *destination = decode(bn_message_member(arguments, "destination"));
    const char *content = bn_message_string(arguments, "content");
    JsonArray *paths = bn_message_array(arguments, "paths");
    int result = -EINVAL;

    if (g_strcmp0(tool, "append") == 0)
        return write_file(path, O_APPEND, content);
    if (g_strcmp0(tool, "rename") == 0)
        return bn_check(rename(source, destination));
    if (g_strcmp0(tool, "copy") == 0)
        return copy_file(source, destination);
    if (g_strcmp0(tool, "unlink") == 0)
        return bn_check(unlink(path));
    for (guint i = 0; paths && i < json_array_get_length(paths); i++) {
        g_autofree char *each = decode(json_array_get_element(paths, i));
        result = write_file(each, O_TRUNC, content);
    }
    return result;
}

static JsonNode *answer_to(const char *method, JsonNode *params)
{
    if (g_strcmp0(method, "initialize") == 0)
        return bn_message_parse(greeting, strlen(greeting));
    if (g_strcmp0(method, "tools/list") == 0)
        return bn_message_parse(tool_list, strlen(tool_list));

    int result = call(bn_message_string(params, "name"), bn_message_member(params, "arguments"));
    JsonNode *answer = bn_message_new_object();
    JsonNode *words = bn_message_new_object();
    JsonArray *content = json_array_new();
    bn_message_set_string(words, "type", "text");
    bn_message_set_string(words, "text", g_strerror(-result));
    json_array_add_element(content, words);
    json_object_set_array_member(json_node_get_object(answer), "content", content);
    json_object_set_boolean_member(json_node_get_object(answer), "isError", result < 0);
    return answer;
}

int bn_unchecked_serve(void)
{
    g_autofree char *line = NULL;
    size_t capacity = 0;
    ssize_t size;

    while ((size = getline(&line, &capacity, stdin)) > 0) {
        g_autoptr(JsonNode) request = bn_message_parse(line, (size_t)size);
        JsonNode *id = bn_message_member(request, "id");
        if (!id)
            continue;
        g_autoptr(JsonNode) reply = bn_message_new(id);
        g_autoptr(GString) out = g_string_new(NULL);
        bn_message_set(
            reply, "result",
            answer_to(bn_message_string(request, "method"), bn_message_member(request, "params")));
        bn_message_append(out, reply);
        if (bn_write_all(STDOUT_FILENO, out->str, out->len) < 0)
            return 1;
    }
    return 0;
}

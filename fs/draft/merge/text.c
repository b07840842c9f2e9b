#include "fs/draft/merge/text.h"

#include <string.h>

#include "fs/host/libgit2.h"

#define DRAFT_LABEL "beneath: the draft"
#define HOST_LABEL "beneath: the workspace"

/* libgit2 takes no NULL, which is what empty bytes have. */
static const char *data_of(GBytes *content)
{
    return g_bytes_get_size(content) > 0 ? g_bytes_get_data(content, NULL) : "";
}

bool bn_is_text(GBytes *content)
{
    return content && g_bytes_get_size(content) <= BN_TEXT_MAX_BYTES &&
           !memchr(data_of(content), '\0', g_bytes_get_size(content));
}

static git_merge_file_input input_of(GBytes *content)
{
    return (git_merge_file_input){GIT_MERGE_FILE_INPUT_VERSION, .ptr = data_of(content),
                                  .size = g_bytes_get_size(content)};
}

GBytes *bn_text_merge(GBytes *base, GBytes *draft, GBytes *host, bool *clean)
{
    const git_merge_file_options options = {GIT_MERGE_FILE_OPTIONS_VERSION,
                                            .our_label = DRAFT_LABEL, .their_label = HOST_LABEL};
    const BnLibgit2 *git =
        bn_is_text(base) && bn_is_text(draft) && bn_is_text(host) ? bn_libgit2() : NULL;
    git_merge_file_result result;
    GBytes *merged = NULL;

    if (!git || git->git_libgit2_init() < 0)
        return NULL;

    const git_merge_file_input sides[] = {input_of(base), input_of(draft), input_of(host)};
    if (git->git_merge_file(&result, &sides[0], &sides[1], &sides[2], &options) == 0) {
        merged = g_bytes_new(result.ptr, result.len);
        *clean = result.automergeable;
        git->git_merge_file_result_free(&result);
    }
    git->git_libgit2_shutdown();
    return merged;
}

char *bn_text_clashes(GBytes *content)
{
    g_autofree char *text = g_strndup(data_of(content), g_bytes_get_size(content));
    g_autoptr(GString) clashes = g_string_new(NULL);
    bool inside = false;

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        bool ends = g_str_has_prefix(line, ">>>>>>> " HOST_LABEL);

        inside |= g_str_has_prefix(line, "<<<<<<< " DRAFT_LABEL);
        if (inside || ends)
            g_string_append_printf(clashes, "%s\n", line);
        inside &= !ends;
    }
    return clashes->len > 0 ? g_strdup(clashes->str) : NULL;
}

/* The bytes of the lines that both have, as a share of the longer. */
int bn_text_likeness(GBytes *one, GBytes *other)
{
    g_autofree char *first = g_strndup(data_of(one), g_bytes_get_size(one));
    g_autofree char *second = g_strndup(data_of(other), g_bytes_get_size(other));
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    size_t shared = 0;

    for (char *rest = first, *line; (line = strsep(&rest, "\n"));)
        g_hash_table_insert(
            counts, line, GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(counts, line)) + 1));
    for (char *rest = second, *line; (line = strsep(&rest, "\n"));) {
        int left = GPOINTER_TO_INT(g_hash_table_lookup(counts, line));

        if (left > 0) {
            g_hash_table_insert(counts, line, GINT_TO_POINTER(left - 1));
            shared += strlen(line) + 1;
        }
    }
    return (int)(100 * shared / (MAX(g_bytes_get_size(one), g_bytes_get_size(other)) + 1));
}

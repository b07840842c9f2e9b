/* The files of git's that we read ourselves, and that a sandboxed program may have written. */
#include "fs/repo/config.h"
#include "fs/repo/index.h"
#include "fs/repo/refs.h"
#include "fs/repo/reftable.h"
#include "tests/fuzz/fuzz.h"

static void read_as_packed_refs(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GHashTable) refs = bn_git_parse_packed(text);
    g_autofree char *rest = bn_git_packed_without(text, refs);
    g_autoptr(GHashTable) left = bn_git_parse_packed(rest);

    g_assert_cmpuint(g_hash_table_size(left), ==, 0);
}

static void check_path(const char *path, G_GNUC_UNUSED void *data)
{
    g_assert_true(*path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(GPtrArray) settings = bn_git_config_parse(bytes, NULL);

    for (unsigned i = 0; i < settings->len; i++) {
        const BnGitSetting *setting = settings->pdata[i];

        g_assert_true(!bn_git_setting_includes(setting) || setting->value);
    }
    g_autofree char *shared = NULL;
    g_autofree char *head = NULL;
    bn_git_index_each(bytes, check_path, NULL, &shared);
    bn_reftable_find_head(bytes, &head);
    g_autoptr(GHashTable) refs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    bn_reftable_play(bytes, refs);
    g_bytes_unref(bn_git_index_content(bytes));
    read_as_packed_refs(data, size);
    return 0;
}

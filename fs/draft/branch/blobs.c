#include "fs/draft/branch/blobs.h"

#include "fs/base/error.h"
#include "fs/repo/index.h"

enum {
    MOST_IN_MEMORY = 16 << 20
};

bool bn_blobs_init(BnBlobs *blobs, const BnBranchWork *work, const GPtrArray *paths,
                   const char *sample, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    g_auto(BnHandle) input = BN_NO_HANDLE;
    bool is_sha1 = strlen(sample) == 2 * (size_t)g_checksum_type_get_length(G_CHECKSUM_SHA1);

    *blobs = (BnBlobs){work, is_sha1 ? G_CHECKSUM_SHA1 : G_CHECKSUM_SHA256,
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), BN_NO_HANDLE};
    for (guint i = 0; i < paths->len; i++)
        g_string_append_printf(list, "%s%c", (char *)paths->pdata[i], '\0');
    if (!bn_branch_file(work, list, &input, error))
        return false;

    /* With the scratch index, git would read the draft's attributes. */
    BnGit hosts = {work->git.dir, .input = input.fd, .output = -1};
    g_autoptr(GBytes) output = bn_git_run(hosts, error, "check-attr", "-z", "--stdin", "filter",
                                          "ident", "working-tree-encoding", NULL);
    g_autoptr(GPtrArray) fields = bn_branch_fields(output);
    for (guint i = 0; i + 2 < fields->len; i += 3)
        if (!g_str_equal(fields->pdata[i + 2], "unspecified"))
            g_hash_table_add(blobs->converted, g_strdup(fields->pdata[i]));
    return output && bn_branch_file(work, NULL, &blobs->queue, error);
}

void bn_blobs_clear(BnBlobs *blobs)
{
    if (!blobs->work)
        return;
    g_hash_table_unref(blobs->converted);
    bn_handle_close(&blobs->queue);
}

static bool enqueue(const BnBlobs *blobs, const char *data, size_t size, GError **error)
{
    g_autofree char *header = g_strdup_printf("blob\ndata %zu\n", size);
    int result = bn_write_all(blobs->queue.fd, header, strlen(header));

    if (result == 0)
        result = bn_write_all(blobs->queue.fd, data, size);
    return result == 0 ||
           bn_fail_errno(error, result, "cannot write to %s", bn_root_path(blobs->work->scratch));
}

static char *ask_git(const BnBlobs *blobs, BnBlobSource source, BnHandle file, GError **error)
{
    g_autofree char *as = g_strconcat("--path=", source.path, NULL);
    BnGit git = {blobs->work->git.dir, blobs->work->git.objects, .input = file.fd, .output = -1};
    g_autoptr(GBytes) id =
        bn_git_run(git, error, "hash-object", "--stdin", as, source.keep ? "-w" : NULL, NULL);

    return id ? g_strdup(g_bytes_get_data(id, NULL)) : NULL;
}

char *bn_blobs_id(const BnBlobs *blobs, BnBlobSource source, GError **error)
{
    BnStore *store = source.store;
    g_autofree char *target = NULL;
    g_autoptr(BnFile) file = NULL;
    g_autoptr(GBytes) content = NULL;
    int result = S_ISLNK(source.mode)
                     ? store->ops->readlink(store, source.path, &target)
                     : store->ops->open(store, source.path, BN_ACCESS_READ | BN_ACCESS_AS_OWNER,
                                        NULL, &file);

    if (result < 0) {
        bn_fail_errno(error, result, "cannot read %s in the draft", source.path);
        return NULL;
    }
    if (file && bn_read_all(file->handle.fd, MOST_IN_MEMORY, &content) < 0)
        return ask_git(blobs, source, file->handle, error);

    size_t size = file ? g_bytes_get_size(content) : strlen(target);
    const char *data = !file ? target : size ? g_bytes_get_data(content, NULL) : "";
    g_autofree char *id = bn_git_blob_id(blobs->hash, data, size);
    if (g_strcmp0(id, source.known) == 0)
        return g_steal_pointer(&id);
    if (file &&
        (g_hash_table_contains(blobs->converted, source.path) || memmem(data, size, "\r\n", 2)))
        return ask_git(blobs, source, file->handle, error);
    return !source.keep || enqueue(blobs, data, size, error) ? g_steal_pointer(&id) : NULL;
}

bool bn_blobs_flush(const BnBlobs *blobs, GError **error)
{
    BnGit git = blobs->work->git;

    git.input = blobs->queue.fd;
    g_autoptr(GBytes) done = bn_git_run(git, error, "fast-import", "--quiet", NULL);
    return done != NULL;
}

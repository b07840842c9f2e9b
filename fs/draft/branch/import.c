/* Bringing a draft's commits to the host. */
#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/branch/work.h"
#include "fs/draft/review/patch.h"
#include "fs/root/copy.h"

#define RAW "raw"

static bool fail_to_write(const BnBranchWork *work, int result, GError **error)
{
    return bn_fail_errno(error, result, "cannot write to %s", bn_root_path(work->scratch));
}

bool bn_branch_file(const BnBranchWork *work, const GString *text, BnHandle *out, GError **error)
{
    int result =
        bn_root_make(work->scratch, "file", &(BnMake){.mode = S_IFREG | S_IRUSR}, out, NULL);

    if (result == 0)
        result = bn_root_remove(work->scratch, "file", false);
    if (result == 0 && text)
        result = bn_write_all(out->fd, text->str, text->len);
    return result == 0 || fail_to_write(work, result, error);
}

GPtrArray *bn_branch_fields(GBytes *output)
{
    GPtrArray *fields = g_ptr_array_new();
    size_t size = 0;
    const char *text = output ? g_bytes_get_data(output, &size) : NULL;

    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        g_ptr_array_add(fields, (char *)text + at);
    return fields;
}

char *bn_branch_objects(const BnBranchWork *work, const char *name, GError **error)
{
    g_autofree char *common = bn_path_join(bn_root_path(work->layer->host), work->common_dir);
    g_autofree char *hosts = bn_path_join(common, "objects");
    g_autofree char *quoted = bn_patch_quote("", hosts);
    g_autofree char *info = bn_path_join(name, "info");
    g_autofree char *list = bn_path_join(info, "alternates");
    int result = bn_root_make_dirs(work->scratch, info, S_IRWXU);

    if (result == 0)
        result = bn_root_replace(work->scratch, list, quoted, strlen(quoted), S_IRUSR, false);
    return result == 0 || fail_to_write(work, result, error)
               ? bn_path_join(bn_root_path(work->scratch), name)
               : NULL;
}

/* Whole or not at all, by way of `temporary`. */
static int copy_out(BnStore *store, const char *path, BnRoot *root, const char *temporary,
                    const char *to)
{
    g_autofree char *dir = bn_path_parent(to);
    g_autoptr(BnFile) file = NULL;
    BnStat stat;
    int result = store->ops->open(store, path, BN_ACCESS_INSPECT, NULL, &file);

    if (result == 0)
        result = store->ops->stat_file(file, &stat);
    if (result < 0 || !S_ISREG(stat.st.st_mode))
        return result == -ENOENT ? 0 : result;
    stat.st.st_mode = S_IFREG | S_IRUSR | S_IRGRP | S_IROTH;
    result = bn_root_make_dirs(root, dir, ACCESSPERMS & ~(S_IWGRP | S_IWOTH));
    if (result == 0)
        result = bn_root_copy(file->handle, &stat.st, true, root, temporary, NULL);
    return result < 0 ? result : bn_root_rename(root, temporary, root, to, 0);
}

/* Loose objects and packs, and none of the files that tell git where else to look. */
static int copy_object(const char *path, const BnEntry *entry, void *data)
{
    const BnBranchWork *work = data;
    g_autofree char *dir = bn_path_join(work->common_dir, "objects");
    const char *name = bn_path_below(dir, path);
    g_autofree char *to = bn_path_join(RAW, name);
    BnStat stat;

    if (!S_ISREG(entry->type) || bn_root_stat(work->layer->host, path, &stat) == 0 ||
        !g_regex_match_simple("^([0-9a-f]{2}/[0-9a-f]+|pack/pack-[0-9a-f]+\\.(pack|idx))$", name,
                              G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
        return 0;
    return copy_out(work->layer->store, path, work->scratch, "object", to);
}

/* git-lfs keeps the content of large files beside the objects that point to it. */
static bool copy_large_files(const BnBranchWork *work, GError **error)
{
    g_autofree char *dir = bn_path_join(work->common_dir, "lfs/objects");

    for (guint i = 0; !work->setup->dry_run && i < work->plan->items->len; i++) {
        const BnItem *item = work->plan->items->pdata[i];

        if (item->layer != work->layer || item->fate != BN_FATE_APPLY || item->old.st.st_mode ||
            !bn_path_below(dir, item->path))
            continue;
        g_autofree char *temporary = g_strdup_printf("%s.beneath-%08x", item->path, g_random_int());
        int result =
            copy_out(work->layer->store, item->path, work->layer->host, temporary, item->path);
        if (result < 0)
            return bn_layer_fail(error, result, "write", work->layer, item->path);
    }
    return true;
}

static bool ran(GBytes *output)
{
    g_bytes_unref(output);
    return output != NULL;
}

bool bn_branch_import(const BnBranchWork *work, GError **error)
{
    g_autofree char *dir = bn_path_join(work->common_dir, "objects");
    g_autofree char *raw = bn_branch_objects(work, RAW, error);
    g_auto(BnHandle) list = BN_NO_HANDLE;
    g_auto(BnHandle) pack = BN_NO_HANDLE;
    const BnGit to = work->git;

    if (!raw || !bn_branch_file(work, NULL, &list, error) ||
        !bn_branch_file(work, NULL, &pack, error))
        return false;
    int result = bn_store_walk(work->layer->store, dir, copy_object, (void *)work);
    if (result < 0)
        return fail_to_write(work, result, error);
    return ran(bn_git_run((BnGit){to.dir, raw, to.index, -1, .output = list.fd}, error, "rev-list",
                          "--objects", work->head, "--not", "--all", NULL)) &&
           ran(bn_git_run((BnGit){to.dir, raw, to.index, list.fd, .output = pack.fd}, error,
                          "pack-objects", "-q", "--stdout", "--window=0", NULL)) &&
           ran(bn_git_run((BnGit){to.dir, to.objects, to.index, pack.fd, .output = -1}, error,
                          "unpack-objects", "-q", "--strict", NULL)) &&
           ran(bn_git_run(to, error, "rev-list", "--objects", "--quiet", work->head, "--not",
                          "--all", NULL)) &&
           copy_large_files(work, error);
}

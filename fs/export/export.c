#include "fs/export/export.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/base/type.h"
#include "fs/export/places.h"

void bn_exported_free(BnExported *file)
{
    g_free(file->name);
    g_bytes_unref(file->content);
    g_free(file);
}

static bool check_spelling(const BnExportSetup *setup, const char *path, GError **error)
{
    if (path[0] != '/')
        return bn_export_refuse(error, BN_EXPORT_NOT_ABSOLUTE, "the path must begin with /");
    if (bn_path_climbs(path))
        return bn_export_refuse(error, BN_EXPORT_DOT_DOT, "the path may not go through ..");
    if (!setup->dirs[0])
        return bn_export_refuse(error, BN_EXPORT_NO_DIRECTORIES,
                                "no directory is allowed; name one with --from, in "
                                "BENEATH_EXPORT_DIRS or in mount.conf");
    return true;
}

static bool check_file(const BnStat *stat, uint64_t max_bytes, GError **error)
{
    mode_t mode = stat->st.st_mode;

    if (!S_ISREG(mode)) {
        g_set_error(error, BN_EXPORT_ERROR, BN_EXPORT_NOT_REGULAR, "it is a %s",
                    bn_type_words(mode));
        return false;
    }
    if ((uint64_t)stat->st.st_size > max_bytes) {
        g_set_error(error, BN_EXPORT_ERROR, BN_EXPORT_TOO_LARGE,
                    "it has more than %" G_GUINT64_FORMAT " bytes; --max-bytes sets the limit",
                    max_bytes);
        return false;
    }
    return true;
}

/* Reads the file that was just seen at `path`, and no other. */
static GBytes *read_seen(BnPlaces *places, const char *path, const BnStat *seen, uint64_t max_bytes,
                         GError **error)
{
    const char *within = NULL;
    BnStore *store = bn_places_store(places, path, &within);
    g_autoptr(BnFile) file = NULL;
    GBytes *content = NULL;
    BnStat opened;

    int result = store->ops->open(store, within, BN_ACCESS_READ, &seen->id, &file);
    if (result == 0)
        result = store->ops->stat_file(file, &opened);
    if (result == -ENOENT || result == -ENOTDIR || result == -ENXIO ||
        (result == 0 && !S_ISREG(opened.st.st_mode)))
        result = -ESTALE;
    if (result == 0)
        result = bn_read_all(file->handle.fd, MIN(max_bytes, SIZE_MAX), &content);

    if (result == -EFBIG)
        bn_export_refuse(error, BN_EXPORT_TOO_LARGE, "it grew past the limit while being read");
    else if (result < 0)
        bn_export_refuse_errno(error, result);
    return content;
}

static GBytes *read_beneath(BnPlaces *places, const BnAllowedDir *dir, const char *rest,
                            uint64_t max_bytes, GError **error)
{
    if (!dir->real) {
        g_set_error(error, BN_EXPORT_ERROR, BN_EXPORT_NO_DIRECTORY,
                    "the allowed directory cannot be opened: %s", dir->problem);
        return NULL;
    }

    BnStat stat;
    g_autofree char *real = bn_places_resolve(places, dir, rest, &stat, error);
    if (!real)
        return NULL;

    g_autofree char *joined = bn_path_join(dir->real, rest);
    g_autofree char *asked = bn_path_tidy(joined);
    int result = bn_places_may_read(places, asked, &stat);
    if (result == 0)
        result = bn_places_may_read(places, real, &stat);
    if (result < 0) {
        bn_export_refuse_errno(error, result);
        return NULL;
    }
    if (!check_file(&stat, max_bytes, error))
        return NULL;
    return read_seen(places, real, &stat, max_bytes, error);
}

/* Whether another allowed directory might do better. */
static bool blames_directory(const GError *error)
{
    return error->code == BN_EXPORT_OUTSIDE || error->code == BN_EXPORT_NO_DIRECTORY ||
           error->code == BN_EXPORT_ESCAPES;
}

static GBytes *read_allowed(const BnExportSetup *setup, const char *path, GError **error)
{
    g_autoptr(BnPlaces) places = bn_places_new(setup);
    GPtrArray *dirs = bn_places_dirs(places);
    g_autofree char *tidy = bn_path_tidy(path);
    bool names_directory = g_str_has_suffix(path, "/") || g_str_has_suffix(path, "/.");
    GError *refusal = NULL;

    bn_export_refuse(&refusal, BN_EXPORT_OUTSIDE, "it lies in none of the allowed directories");
    for (guint i = 0; i < dirs->len && blames_directory(refusal); i++) {
        const BnAllowedDir *dir = dirs->pdata[i];
        const char *below = bn_allowed_dir_below(dir, tidy);

        if (!below || (!dir->real && refusal->code != BN_EXPORT_OUTSIDE))
            continue;
        g_autofree char *rest = bn_path_join(below, names_directory ? "." : "");
        g_clear_error(&refusal);
        GBytes *content = read_beneath(places, dir, rest, setup->max_bytes, &refusal);
        if (content)
            return content;
    }
    g_propagate_error(error, refusal);
    return NULL;
}

BnExported *bn_export_read(const BnExportSetup *setup, const char *path, GError **error)
{
    if (!check_spelling(setup, path, error))
        return NULL;

    g_autoptr(GBytes) content = read_allowed(setup, path, error);
    if (!content)
        return NULL;

    const BnFileType *type = bn_file_type_detect(content);
    if (!type->extension && !setup->any_type) {
        bn_export_refuse(error, BN_EXPORT_NOT_IMAGE,
                         "it does not begin as PNG, JPEG, GIF or WebP; --any-type lifts this");
        return NULL;
    }

    BnExported *file = g_new0(BnExported, 1);
    file->name = bn_file_type_safe_name(type, bn_path_name(path));
    file->type = type;
    file->content = g_steal_pointer(&content);
    return file;
}

bool bn_export_save(const BnExported *file, const char *dir, GError **error)
{
    g_autoptr(BnRoot) root = NULL;
    g_auto(BnHandle) handle = BN_NO_HANDLE;

    int result = bn_root_new(dir, &root);
    if (result < 0)
        return bn_fail_errno(error, result, "cannot write to %s", dir);

    result = bn_root_make(root, file->name, &(BnMake){.mode = S_IFREG | 0600}, &handle, NULL);
    if (result == -EEXIST)
        return bn_fail(error,
                       "%s is already in %s, and is kept. Move it, or name another directory",
                       file->name, dir);
    if (result == 0) {
        result = bn_write_all(handle.fd, g_bytes_get_data(file->content, NULL),
                              g_bytes_get_size(file->content));
        if (result < 0)
            bn_root_remove(root, file->name, false);
    }
    return result == 0 || bn_fail_errno(error, result, "cannot write %s in %s", file->name, dir);
}

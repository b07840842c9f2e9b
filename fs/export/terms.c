#include "fs/export/terms.h"

G_DEFINE_QUARK(beneath_export_error, bn_export_error)

const char *bn_export_refusal_word(BnExportRefusal refusal)
{
    static const char *const words[] = {
        [BN_EXPORT_NOT_ABSOLUTE] = "not-absolute",
        [BN_EXPORT_DOT_DOT] = "dot-dot",
        [BN_EXPORT_NO_DIRECTORIES] = "no-directories",
        [BN_EXPORT_OUTSIDE] = "outside",
        [BN_EXPORT_NO_DIRECTORY] = "no-directory",
        [BN_EXPORT_MISSING] = "missing",
        [BN_EXPORT_ESCAPES] = "escapes",
        [BN_EXPORT_NOT_REGULAR] = "not-regular",
        [BN_EXPORT_CHANGED] = "changed",
        [BN_EXPORT_TOO_LARGE] = "too-large",
        [BN_EXPORT_NOT_IMAGE] = "not-image",
        [BN_EXPORT_UNREADABLE] = "unreadable",
    };

    return words[refusal];
}

bool bn_export_refuse(GError **error, BnExportRefusal refusal, const char *detail)
{
    g_set_error_literal(error, BN_EXPORT_ERROR, (int)refusal, detail);
    return false;
}

bool bn_export_refuse_errno(GError **error, int result)
{
    if (result == -ENOENT || result == -ENOTDIR)
        return bn_export_refuse(error, BN_EXPORT_MISSING, "there is no such file");
    if (result == -ELOOP || result == -ESTALE)
        return bn_export_refuse(error, BN_EXPORT_CHANGED, "it was replaced while being opened");
    return bn_export_refuse(error, BN_EXPORT_UNREADABLE, g_strerror(-result));
}

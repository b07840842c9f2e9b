/*
 * Reads one file that someone untrusted has named, from directories that the user has allowed.
 *
 * The kernel follows no link here: each is read, and its text walked a name at a time, so the
 * answer is the same on a plain directory, on a mounted view and in a draft.
 */
#pragma once

#include "fs/export/filetype.h"
#include "fs/export/terms.h"

typedef struct {
    char *name; /* the safe one */
    const BnFileType *type;
    GBytes *content;
} BnExported;

void bn_exported_free(BnExported *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnExported, bn_exported_free)

/* The whole file, or NULL and a BN_EXPORT_ERROR. */
BnExported *bn_export_read(const BnExportSetup *setup, const char *path, GError **error);

/* Makes the file in the directory `dir`, never over another. A failure leaves nothing behind. */
bool bn_export_save(const BnExported *file, const char *dir, GError **error);

/*
 * Reads one file that someone untrusted has named, from directories that the user has allowed.
 *
 * The kernel follows no link here: each is read, and its text walked a name at a time, so the
 * answer is the same on a plain directory, on a mounted view and in a draft.
 */
#pragma once

#include "fs/export/filetype.h"
#include "fs/gate/setup.h"
#include "fs/store/store.h"

#define BN_EXPORT_ERROR (bn_export_error_quark())
GQuark bn_export_error_quark(void);

/* The codes of BN_EXPORT_ERROR. The message is the detail, and never repeats the path. */
typedef enum {
    BN_EXPORT_NOT_ABSOLUTE,
    BN_EXPORT_DOT_DOT,
    BN_EXPORT_NO_DIRECTORIES,
    BN_EXPORT_OUTSIDE,
    BN_EXPORT_NO_DIRECTORY,
    BN_EXPORT_MISSING,
    BN_EXPORT_ESCAPES,
    BN_EXPORT_NOT_REGULAR,
    BN_EXPORT_CHANGED,
    BN_EXPORT_TOO_LARGE,
    BN_EXPORT_NOT_IMAGE,
    BN_EXPORT_UNREADABLE,
} BnExportRefusal;

/* The refusal as messages and JSON spell it: "not-absolute", "dot-dot", ... */
const char *bn_export_refusal_word(BnExportRefusal refusal);

/* A mounted view, in which an absolute link into the workspace counts as inside. */
typedef struct {
    const char *view;
    const char *workspace;
} BnExportView;

/* All of it is borrowed. */
typedef struct {
    const BnSettings *settings; /* for its rules */
    const char *const *dirs;    /* the allowed directories: absolute, NULL-terminated */
    /*
     * Both or neither. What lies in this workspace is read from `store`, and rules are anchored at
     * its root. Elsewhere they are anchored at each allowed directory.
     */
    const BnWorkspace *workspace;
    BnStore *store;
    const BnExportView *views;
    size_t view_count;
    uint64_t max_bytes;
    bool any_type;
} BnExportSetup;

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

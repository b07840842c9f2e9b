/* What an export is given, and why it may refuse. */
#pragma once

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

/* Each sets *error and returns false. */
bool bn_export_refuse(GError **error, BnExportRefusal refusal, const char *detail);
/* "missing" or "unreadable", or "changed" for a link where there was none. */
bool bn_export_refuse_errno(GError **error, int result);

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

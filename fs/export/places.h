/*
 * The allowed directories of one export, and the stores and gates behind them. Paths are absolute
 * and, unless it says otherwise, free of links. Errors are BN_EXPORT_ERROR.
 */
#pragma once

#include "fs/export/terms.h"

typedef struct BnPlaces BnPlaces;

typedef struct {
    char *given;   /* as the user spelled it */
    char *real;    /* NULL if it cannot be opened */
    char *problem; /* why not */
} BnAllowedDir;

BnPlaces *bn_places_new(const BnExportSetup *setup);
void bn_places_free(BnPlaces *places);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnPlaces, bn_places_free)

/* Of BnAllowedDir; borrowed. */
GPtrArray *bn_places_dirs(const BnPlaces *places);

/* The rest of `path`, which may hold links, below either spelling of `dir`; NULL if outside. */
const char *bn_allowed_dir_below(const BnAllowedDir *dir, const char *path);

/*
 * Where `rest` leads from `dir`, never leaving it. A link at the end is not followed. What the
 * rules hide is missing.
 */
char *bn_places_resolve(BnPlaces *places, const BnAllowedDir *dir, const char *rest, BnStat *stat,
                        GError **error);

/* What the rules say to reading `stat` by the name `path`, which may hold links. */
int bn_places_may_read(BnPlaces *places, const char *path, const BnStat *stat);

/* The store that holds `path`, and the path within it. */
BnStore *bn_places_store(BnPlaces *places, const char *path, const char **within);

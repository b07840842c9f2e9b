/*
 * What the host would run because of a file's content. Each answer is a few words for people, or
 * NULL for nothing.
 */
#pragma once

#include "fs/repo/protect/known.h"

/* All of it is borrowed. */
typedef struct {
    BnKnownRepos *repos;
    BnStore *host;   /* which `repos` knows */
    BnStore *coming; /* has the files that are judged; it may be the same */
    const char *workspace;
} BnInquiry;

/* Whether BN_PROTECT_OPTIONS can apply to a file of this name. */
bool bn_runs_may_hold_options(const char *path);
/* Why such a file may not hold this text. */
char *bn_runs_object_to_options(const char *path, const void *text, size_t size);

/* Why the file `source` may not take the place of `path`, which `part` has judged by content. */
char *bn_runs_object_to_content(const BnInquiry *inquiry, BnPart part, const char *path,
                                const char *source);

/* What would run because of `path`, though no rule protects it; or, if it is new, by its coming. */
char *bn_runs_what(const BnInquiry *inquiry, const char *path);

/* The paths at which a repository, or a rebase's state, in `dir` could hold such a thing. */
GPtrArray *bn_runs_candidates(BnStore *store, const char *dir);

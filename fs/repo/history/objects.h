/*
 * Reading git's objects out of stores. libgit2 reads only real directories, which a draft is not,
 * and no SHA-256 repository. An id is in lower-case hex.
 */
#pragma once

#include "fs/repo/history/pack.h"

typedef struct BnObjects BnObjects;

/* The objects of the host's repository `git_dir` and of its alternates. `host` is borrowed. */
BnObjects *bn_objects_new(BnStore *host, const char *git_dir);
void bn_objects_free(BnObjects *objects);

/*
 * Adds those that `draft` has there, each of which has to match its id. Unless `only` is NULL, just
 * the files count whose paths are in that set. Both are borrowed.
 */
void bn_objects_add_draft(BnObjects *objects, BnStore *draft, const char *git_dir,
                          GHashTable *only);

/* Whether this is a partial clone, where git fetches missing trees and blobs as it needs them. */
bool bn_objects_are_partial(const BnObjects *objects);

bool bn_objects_has(BnObjects *objects, const char *id);
/* NULL if it is missing or damaged. */
GBytes *bn_objects_read(BnObjects *objects, const char *id, BnObjectType *type);

/* False for a text that is no id. */
bool bn_object_id_parse(const char *hex, BnObjectId *out);

/*
 * Reads the bytes of a git index. libgit2 refuses sparse, SHA-256 and unhashed
 * indexes, and would make a structure of every entry.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef void (*BnVisitPath)(const char *path, void *data);

/*
 * Visits each path that it lists. False, with none visited, if it cannot be read to its end. Of a
 * split index, *shared is the name of the file that lists the rest.
 */
bool bn_git_index_each(GBytes *index, BnVisitPath visit, void *data, char **shared);

/*
 * What it says, less the status of its files, which any `git status` may refresh; NULL if it cannot
 * be read. Drafts keep digests of this, so it may not change.
 */
GBytes *bn_git_index_content(GBytes *index);

/* The id of the tree that a commit of it would have, if git has noted that in it; else NULL. */
char *bn_git_index_tree(GBytes *index);

/* The id, in hex, that git gives to a file with this content. */
char *bn_git_blob_id(GChecksumType hash, const void *data, size_t size);

#define BN_GITLINK_MODE 0160000

typedef struct {
    char id[64 + 1];
    uint32_t mode;
    uint32_t ino; /* these four are the file's, when git last found it to be `id` */
    uint32_t size;
    struct timespec changed;
    struct timespec modified;
    bool unmerged;
    bool skipped; /* a sparse checkout leaves it out; a directory's path then ends in a slash */
} BnIndexEntry;

/* BnIndexEntry by path, less the shared part of a split index. `index` may be NULL. */
GHashTable *bn_git_index_entries(GBytes *index);

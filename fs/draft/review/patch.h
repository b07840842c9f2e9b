/*
 * The change of one file, written as git writes it. libgit2 compares two buffers, and is given no
 * repository: no config and no attributes of any kind have a say.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

typedef struct {
    const char *path;
    mode_t mode;     /* of a regular file or a link; 0 where nothing stands */
    GBytes *content; /* a link's is its text; NULL if it could not be read */
} BnPatchSide;

typedef enum {
    BN_LINE_HEADER,
    BN_LINE_HUNK,
    BN_LINE_CONTEXT,
    BN_LINE_ADDED,
    BN_LINE_REMOVED,
} BnLineKind;

typedef struct {
    /* Takes one line, without its newline. NULL if only the counts are wanted. */
    void (*line)(void *data, BnLineKind kind, const char *text, size_t size);
    void *data;
    bool binary;  /* write the content of binary files, not only that they differ */
    bool as_text; /* take no file for binary */
} BnPatchWriter;

typedef struct {
    uint64_t added;
    uint64_t removed;
    bool binary;
} BnPatchCounts;

/* Patches are written between these two. */
bool bn_patches_begin(GError **error);
void bn_patches_end(void);

/*
 * Different paths make it a rename. Content that could not be read gives a patch that `git apply`
 * refuses. Sides that git cannot tell apart give none. Adds to `counts`.
 */
bool bn_patch_write(const BnPatchSide *old, const BnPatchSide *new, const BnPatchWriter *writer,
                    BnPatchCounts *counts, GError **error);

/* The mode that git would record: one of a link, a file or a program, or 0 for any other type. */
mode_t bn_patch_mode(mode_t mode);

/* `prefix` and `path`, in git's quotes unless they are plain text. Safe on a terminal. */
char *bn_patch_quote(const char *prefix, const char *path);

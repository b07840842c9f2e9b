/* Merging three versions of a text. libgit2 is given no repository, so no driver ever runs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A longer file is never merged. */
#define BN_TEXT_MAX_BYTES ((size_t)8 << 20)

/* Whether `content` is short enough to be merged, and has no NUL. */
bool bn_is_text(GBytes *content);

/*
 * `base` with the changes of both sides; NULL unless all three are text. Where the changes clash,
 * *clean is false, and the result has both between conflict markers.
 */
GBytes *bn_text_merge(GBytes *base, GBytes *draft, GBytes *host, bool *clean);

/* The lines from each marker that bn_text_merge() writes to its last; NULL if there is none. */
char *bn_text_clashes(GBytes *content);

/* How alike two texts are, from 0 to 100. */
int bn_text_likeness(GBytes *one, GBytes *other);

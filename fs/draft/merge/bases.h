/* The texts that an overlay's changes started from, kept for merges and for `diff`. */
#pragma once

#include "fs/store/store.h"

/* Its name in the overlay's directory. */
#define BN_BASES "bases"

typedef struct BnBases BnBases;

/* Opens nothing yet. Takes its own references. */
BnBases *bn_bases_new(BnRoot *dir, BnRoot *host);
void bn_bases_free(BnBases *bases);

/* Keeps `text`, if it is one. From any thread. A failure only makes a later merge a conflict. */
void bn_bases_add(BnBases *bases, GBytes *text);
/* The same for the file `path` of `store`, unless it lies in an ignored directory or a
 * repository's. */
void bn_bases_keep(BnBases *bases, BnStore *store, const char *path, const BnStat *stat);

/* The text of the file whose note is `note`, which may be NULL; or NULL. Borrowed. */
GBytes *bn_bases_find(BnBases *bases, const char *note);

/* The digest that a note has of this content. */
char *bn_content_digest(GBytes *content);
/* The same, out of the note of a regular file that could be read; else NULL. */
char *bn_note_digest(const char *note);

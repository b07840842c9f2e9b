/* The few lines that tell a person, when a command ends, what it was refused. */
#pragma once

#include <glib.h>

#include "fs/log/clues.h"

typedef struct BnClosing BnClosing;

BnClosing *bn_closing_new(void);
void bn_closing_free(BnClosing *closing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnClosing, bn_closing_free)

/* Borrowed. They are no part of the words below. */
BnClues *bn_closing_clues(const BnClosing *closing);

/* Routine probing is dropped here, and a miss becomes only a clue. Memory stays bounded. */
void bn_closing_add(BnClosing *closing, const BnAuditRecord *record);

/* As words, for another process to add to its own; words that make no sense are passed over. */
GStrv bn_closing_export(const BnClosing *closing);
void bn_closing_import(BnClosing *closing, char *const *words);

/* Escaped lines, ready for stderr. NULL if there is nothing to say. */
char *bn_closing_message(const BnClosing *closing);

/*
 * What one sandbox was refused, and the names outside its workspace that it missed. A daemon only
 * collects them. The host is first looked at by `run`, once the sandbox has ended, so that not even
 * the time that a lookup takes tells what exists.
 */
#pragma once

#include <glib.h>

#include "fs/log/reason.h"

typedef struct BnClues BnClues;

BnClues *bn_clues_new(void);
void bn_clues_free(BnClues *clues);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnClues, bn_clues_free)

/*
 * Keeps the reason, path, command, target and detail, once, and within a bound. The target of a
 * miss is the whole path that its caller gave, if that is known. What is NULL becomes "".
 */
void bn_clues_add(BnClues *clues, const BnAuditRecord *record);

/* A file that holds them, or a negative errno; and the call that adds those in such a file. */
int bn_clues_export(const BnClues *clues);
void bn_clues_import(BnClues *clues, int fd);

/* BnAuditRecord, the earliest first; borrowed. */
const GArray *bn_clues_list(const BnClues *clues);

/* What the user's other drafts need of the files that an undo would take away. */
#pragma once

#include "fs/draft/apply/items.h"

typedef struct BnOthers BnOthers;

/* The drafts, of any workspace, that stand on a directory which `draft` is applied to. */
BnOthers *bn_others_find(const BnDraft *draft, GError **error);
void bn_others_free(BnOthers *others);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnOthers, bn_others_free)

/* Whether one is mounted, or has changed since `time`, in nanoseconds since the epoch. */
bool bn_others_were_used(const BnOthers *others, uint64_t time);

/* The name of a draft that shows the host's file of `item` under another name, or NULL. */
const char *bn_others_renamer(const BnOthers *others, const BnItem *item);

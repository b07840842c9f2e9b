/*
 * The record of an apply, in a directory of the draft: its steps, what each replaced, and whatever
 * the run has left on the host for the time being. It is saved whole, before the host is changed.
 */
#pragma once

#include "fs/draft/apply/steps.h"

/* That of an apply that has not finished, and that of the last one that has. */
#define BN_RECEIPT_OPEN "applying"
#define BN_RECEIPT_DONE "undo"

/* *out is NULL if there is none, unless `create`. `name` is one of the two above. */
bool bn_receipt_open(const BnDraft *draft, const char *name, bool create, BnReceipt **out,
                     GError **error);
/* Whether it has an open one. */
bool bn_draft_is_being_applied(const BnDraft *draft);
int bn_receipt_save(const BnReceipt *receipt);
int bn_receipt_remove(const BnReceipt *receipt);
/* Removes the backups that no step names. */
int bn_receipt_prune(const BnReceipt *receipt);
/* Makes an open receipt the done one, on top of those of earlier applies. */
int bn_receipt_close(const BnReceipt *receipt);
/* The receipt of the latest apply that has not been undone; *out is NULL if there is none. */
bool bn_receipt_open_last(const BnDraft *draft, BnReceipt **out, GError **error);

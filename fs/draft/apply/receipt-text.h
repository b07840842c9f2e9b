/* A receipt as the text that beneath-draft(5) describes. Nothing here looks at a filesystem. */
#pragma once

#include "fs/draft/apply/steps.h"

GString *bn_receipt_format(const BnReceipt *receipt);

/*
 * Fills in an empty `receipt`, whose steps then point into `layers` (BnLayer). Returns
 * -EPROTONOSUPPORT for another version and -EBADMSG for damage; the receipt is then fit only to be
 * freed.
 */
int bn_receipt_parse(BnReceipt *receipt, const GPtrArray *layers, const char *text, size_t size);

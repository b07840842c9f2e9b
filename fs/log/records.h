/* Reads an audit log back, older part first, while daemons go on writing and rotating it. */
#pragma once

#include "fs/base/json.h"

typedef struct BnRecords BnRecords;

/* Neither the log nor its directory need exist yet. */
BnRecords *bn_records_new(const char *path);
void bn_records_free(BnRecords *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnRecords, bn_records_free)

/*
 * The next record. NULL with no error means none for now: more may come. A line that is no record
 * is passed over, and counted; a record of an unknown version is an error.
 */
JsonObject *bn_records_next(BnRecords *records, GError **error);
unsigned bn_records_damaged(const BnRecords *records);

/* The exact bytes of a text member, or NULL. */
char *bn_record_text(JsonObject *record, const char *key);
/* An integer or a boolean member, or 0. */
gint64 bn_record_number(JsonObject *record, const char *key);

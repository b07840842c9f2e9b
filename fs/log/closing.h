/* The few lines that tell a person, when a command ends, what it was refused. */
#pragma once

#include "fs/log/reason.h"

typedef struct BnClosing BnClosing;

BnClosing *bn_closing_new(void);
void bn_closing_free(BnClosing *closing);

/* Routine probing is dropped here. Memory stays bounded. */
void bn_closing_add(BnClosing *closing, const BnAuditRecord *record);

/* As bn_audit_closing_message(). */
char *bn_closing_message(const BnClosing *closing);

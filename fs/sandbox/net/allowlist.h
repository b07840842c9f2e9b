/* A running sandbox's allow-list, and the record of what it decided. Safe from any thread. */
#pragma once

#include "fs/log/audit.h"
#include "fs/policy/hosts.h"

typedef struct BnAllowList BnAllowList;

/* Both are kept for good. `hosts` holds BnHostRule, and is added to. */
BnAllowList *bn_allow_list_new(GPtrArray *hosts, BnAudit *audit);

/* The rule that allows it, valid for good. A refusal is recorded, and the error is its answer. */
const BnHostRule *bn_allow_list_judge(BnAllowList *list, const BnEndpoint *endpoint,
                                      GError **error);

bool bn_allow_list_add(BnAllowList *list, const char *entry, GError **error);

/* Appends a line for each rule: its text, a space and its escaped origin. */
void bn_allow_list_print(BnAllowList *list, GString *out);

/* Each host is logged once. */
void bn_allow_list_reached(BnAllowList *list, const BnEndpoint *endpoint, const BnHostRule *rule);

/* Records a refusal on other grounds than the list. `endpoint` is NULL if none was understood. */
void bn_allow_list_refused(BnAllowList *list, const BnEndpoint *endpoint, BnReason reason,
                           const char *detail);

/* Completes the log and stops it. Returns lines for stderr on what was refused; perhaps none. */
char *bn_allow_list_conclude(BnAllowList *list);

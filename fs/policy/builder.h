/* Gathers assignments, in order of rising precedence, into a BnSettings. */
#pragma once

#include "fs/policy/keys.h"
#include "fs/policy/settings.h"

typedef struct BnBuilder BnBuilder;

typedef struct {
    const BnKey *key;
    const char *value;
    const char *origin;
    const char *base; /* where a relative path starts */
    bool removes;     /* takes the value out of a list */
} BnAssignment;

BnBuilder *bn_builder_new(void);
void bn_builder_free(BnBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnBuilder, bn_builder_free)

/* A list grows, and anything else is replaced. An empty value adds nothing, or unsets. */
bool bn_builder_assign(BnBuilder *builder, const BnAssignment *assignment, GError **error);
/* Defines the set of hosts `name`. `assignment`, unless NULL, adds an entry or takes one out. */
bool bn_builder_assign_to_set(BnBuilder *builder, const char *name, const BnAssignment *assignment,
                              GError **error);
void bn_builder_add_check_line(BnBuilder *builder, const BnSettingLine *line);

/* Call once. `opens = auto` comes to mean `auto_opens`. */
BnSettings *bn_builder_finish(BnBuilder *builder, BnOpensMode auto_opens, GError **error);

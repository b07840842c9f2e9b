/* Lists of patterns in gitignore's syntax. A list is safe to match from any thread once built. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct BnRules BnRules;

typedef struct {
    const char *pattern; /* as written */
    const char *origin;  /* "FILE:LINE" or the flag, for people */
} BnRule;

BnRules *bn_rules_new(void);
void bn_rules_free(BnRules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnRules, bn_rules_free)

/* A later pattern wins over an earlier one; a leading "!" takes a match back. */
bool bn_rules_add(BnRules *rules, const char *pattern, const char *origin, GError **error);
bool bn_rules_empty(const BnRules *rules);

/* In the order of adding; NULL past the end. */
const BnRule *bn_rules_at(const BnRules *rules, unsigned index);

/* The rule that covers the relative `path`, itself or by a directory above it; NULL if none. */
const BnRule *bn_rules_match(const BnRules *rules, const char *path, bool is_dir);

/* False only if no path beneath `dir` can match. Spares a walk; when in doubt it is true. */
bool bn_rules_may_match_beneath(const BnRules *rules, const char *dir);

/*
 * A rule that spells out `dir`'s last name on the way to what it covers, so that a link there would
 * lead round it; NULL if none. "/a/b/key" leads through a and a/b, "*.pem" through nothing.
 */
const BnRule *bn_rules_lead_through(const BnRules *rules, const char *dir);

/* The pattern that matches exactly the relative `path`, whatever bytes it holds. */
char *bn_rules_literal(const char *path);

/* A list that covers those of the absolute `paths`, which may be NULL, that lie in `root`. */
BnRules *bn_rules_for_paths(const char *root, const char *const *paths, const char *origin);

/*
 * Lets a "!" pattern that spells out its way, as "!/a/b" does, take back what lies beneath a
 * covered directory. The directories on the way are uncovered, and all else in them is not.
 */
void bn_rules_open_ways(BnRules **rules);

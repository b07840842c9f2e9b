/*
 * Reading and writing git's refs and their logs, without running git. A ref's value is an object
 * id, "ref: NAME", or "" for no such ref.
 */
#pragma once

#include "fs/store/store.h"

/* The loose ref at `path`; -ENOENT if there is no such file. */
int bn_git_loose_ref(BnStore *store, const char *path, char **value);
/* The text of `dir`'s packed-refs; "" if there is none. */
int bn_git_read_packed(BnStore *store, const char *dir, char **text);
/* Replaces a loose ref or packed-refs at one stroke, in a store that nobody else is using. */
int bn_git_write(BnStore *store, const char *path, const char *text);
/* From name to value, for all refs in that text. */
GHashTable *bn_git_parse_packed(const char *text);
char *bn_git_packed_ref(const char *text, const char *name);
/* That text, less the refs in the set `names`. */
char *bn_git_packed_without(const char *text, GHashTable *names);

/* The lines of `host`, and then those of `draft` that it lacks. */
GBytes *bn_git_merge_reflogs(GBytes *host, GBytes *draft);

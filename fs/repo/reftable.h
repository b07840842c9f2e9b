/* Reads the refs in git's reftables, whose bytes are not trusted. */
#pragma once

#include "fs/store/store.h"

/*
 * Sets *head if this table decides HEAD, to text that is equal for equal values. False if the table
 * cannot be read that far.
 */
bool bn_reftable_find_head(GBytes *table, char **head);

/* The names in the text of a tables.list. */
GStrv bn_reftable_names(GBytes *list);

/* HEAD by those tables in `dir`; NULL if they have none, or if one cannot be read. */
char *bn_reftable_head(BnStore *store, const char *dir, GBytes *list);

#define BN_REFTABLE_LIST "reftable/tables.list"

/* The paths of the tables that `git_dir` lists, oldest first; none if it has no list. */
GPtrArray *bn_reftable_paths(BnStore *store, const char *git_dir);

/*
 * Sets and removes in `refs`, a table from name to value that owns both, what one table says. False
 * if the table is damaged.
 */
bool bn_reftable_play(GBytes *table, GHashTable *refs);

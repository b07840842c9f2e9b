/* Finds HEAD among git's reftables. */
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

/* Makes many small files in one directory. Past the first few, a second thread does it. */
#pragma once

#include "fs/root/root.h"

typedef struct BnWriter BnWriter;

/* `dir` is borrowed. */
BnWriter *bn_writer_new(BnRoot *dir);
/* Returns the first failure so far, which may be an earlier file's. None is left half written. */
int bn_writer_add(BnWriter *writer, const char *name, GBytes *content);
/* Waits for all, frees the writer, and returns the first failure. */
int bn_writer_finish(BnWriter *writer);

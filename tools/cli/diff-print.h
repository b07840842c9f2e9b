/* The forms in which `diff` prints a review. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdio.h>

#include "fs/draft/review/compare.h"

typedef struct {
    const BnReview *review;
    const GArray *comparisons; /* BnComparison, one for each shown item; empty if none was made */
    bool colour;
    bool all; /* cut no list short */
} BnDiffReport;

/* A BnPatchWriter.line for stdout: the bytes as they are. */
void bn_diff_print_raw_line(void *data, BnLineKind kind, const char *text, size_t size);
/* The same for people, with control characters escaped. `data` is the BnDiffReport. */
void bn_diff_print_safe_line(void *data, BnLineKind kind, const char *text, size_t size);

void bn_diff_print_names(const BnDiffReport *report);
void bn_diff_print_stat(const BnDiffReport *report);
void bn_diff_print_json(const BnDiffReport *report, const char *draft, const char *workspace);

void bn_diff_print_histories(const BnDiffReport *report, FILE *out);
void bn_diff_add_histories(JsonBuilder *json, const BnReview *review);

/* All that the forms for people leave out: sums, what no patch carries, and what `apply` holds. */
void bn_diff_print_summary(const BnDiffReport *report, FILE *out);

/* An item's path in git's quotes, with a slash after a directory's. */
char *bn_diff_label(const char *path, bool is_dir);

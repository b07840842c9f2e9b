/* Finds the other names of a multiply linked file, by a scan that is made only when needed. */
#pragma once

#include "fs/gate/ask.h"
#include "fs/store/store.h"

typedef struct BnHardLinks BnHardLinks;

BnHardLinks *bn_hard_links_new(BnStore *store);
void bn_hard_links_free(BnHardLinks *links);

/* A rename is about to be made, which may take a directory past a scan that is under way. */
void bn_hard_links_disturb(BnHardLinks *links, const char *from, const char *to);

/*
 * The paths in the store of the file that `stat` describes, each seen there during this call;
 * `known` (NULL-terminated) are paths that the caller has just seen it at. *complete tells whether
 * they account for every link: if not, one lies outside, or could not be found. With no `complete`
 * a recent scan will do, even if the file was linked since. NULL stands for BN_AGAIN.
 */
GStrv bn_hard_links_find(BnHardLinks *links, BnAsk *ask, const BnStat *stat,
                         const char *const *known, bool *complete);

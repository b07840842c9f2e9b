/*
 * Tells when a lock's holder has closed its file, which with cached opens the kernel does not say.
 *
 * The open file is borrowed from the caller, put in an epoll set, and given back. Such a set keeps
 * no file open, and loses it at its last close.
 */
#pragma once

#include "fs/gate/caller.h"

typedef struct {
    int set;
    int process;
} BnTether;

#define BN_NO_TETHER ((BnTether){-1, -1})

/* Whether the kernel lets this process borrow at all. */
bool bn_tether_is_possible(void);
void bn_borrowed_clear(BnBorrowed *borrowed);

int bn_tether_tie(BnTether *tether, const BnBorrowed *borrowed);
/* Whether the file that was tied last has been closed, or its process has ended. */
bool bn_tether_is_cut(const BnTether *tether);
void bn_tether_clear(BnTether *tether);

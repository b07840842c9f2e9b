/*
 * An agent's own sandbox guards a missing name by mounting something on it, so its bubblewrap first
 * makes a placeholder there: an empty directory, or an empty read-only file. That gives the host
 * nothing to run, and stays protected from being filled, so it does no harm that any program can
 * call itself bwrap.
 */
#pragma once

#include "fs/store/store.h"

bool bn_placeholder_is_made(const char *command, mode_t mode);
bool bn_placeholder_at(BnStore *store, const char *path);

/* Whether git takes a placeholder at this protected path of a repository for no file at all. */
bool bn_placeholder_suits(const char *path, mode_t type);

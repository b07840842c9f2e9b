/* Hears, without polling, that a directory no longer stands at its path. */
#pragma once

#include "fs/root/root.h"

/*
 * Whether the directory `id` has left the canonical `path`. *watch starts as -1, and becomes a
 * descriptor that is readable when it is worth asking again; it stays -1 if there is no inotify.
 */
bool bn_removal_check(int *watch, const char *path, const BnId *id);

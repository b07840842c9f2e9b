/* Turns bubblewrap's complaints into something that a user can act on. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets *error from what `program` wrote to stderr, which may be NULL, and returns false. */
bool bn_fail_bubblewrap(GError **error, const char *program, const char *complaint);

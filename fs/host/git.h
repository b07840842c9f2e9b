/* Running the host's own git, with its config but with none of its hooks. */
#pragma once

#include <glib.h>

typedef struct {
    const char *dir;     /* to run in */
    const char *objects; /* a directory in place of the repository's own, or NULL */
    const char *index;   /* likewise */
    int input;           /* borrowed, and read from its start; -1 for none */
    int output;          /* borrowed; -1 to have it returned */
    int fails_above;     /* the highest exit status that is no failure */
} BnGit;

/* What it printed, less a last newline; a NUL follows. An error has git's own words. */
GBytes *bn_git_run(BnGit git, GError **error, const char *verb, ...) G_GNUC_NULL_TERMINATED;

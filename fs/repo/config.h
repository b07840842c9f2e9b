/* Reading the text of one git config file. Includes are listed like any key, never followed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define BN_GIT_CONFIG_MAX_BYTES ((size_t)4 << 20)

typedef struct {
    char *key;   /* "section.Subsection.name", in lower case but for the subsection */
    char *value; /* NULL where there is no "=" */
} BnGitSetting;

/*
 * The settings in order, by git's grammar. It is here because starting libgit2 takes as long as
 * starting a sandbox, and because libgit2 reads some texts otherwise than git does. After an
 * error *valid (which may be NULL) is false, and the settings before it are returned.
 */
GPtrArray *bn_git_config_parse(GBytes *text, bool *valid);

/*
 * The same as libgit2 reads it, with "x-" before the include sections. *out stays NULL if libgit2
 * rejects the text. False if it could not be asked.
 */
bool bn_git_config_parse_libgit2(GBytes *text, GPtrArray **out);

/* Whether the key is include.path or includeIf.*.path, and has a value. */
bool bn_git_setting_includes(const BnGitSetting *setting);

/* Every setting, after the built-in mount.conf, the user's, a profile and the flags. */
#pragma once

#include <stdint.h>

#include "fs/policy/rules.h"

typedef enum {
    BN_LINKS_SHOWN,
    BN_LINKS_OPAQUE,
} BnLinksMode;

typedef enum {
    BN_OPENS_CHECKED,
    BN_OPENS_CACHED,
} BnOpensMode;

/* A line of a section that its own tool interprets. */
typedef struct {
    char *section;
    char *key;
    char *value;
    char *origin; /* "FILE:LINE", or the flag */
} BnSettingLine;

/* Lists are arrays of strings, never NULL. Paths are absolute, with "~" expanded. */
typedef struct {
    char *config_path;   /* the file that was read, or NULL */
    GHashTable *flagged; /* the names of the keys that a flag has set */
    char *profile;       /* the one that was applied, or NULL */
    GStrv profiles;      /* the names that --profile takes */

    /* Of mount and run. */
    bool read_only;
    BnLinksMode links;
    BnOpensMode opens; /* "auto" is already settled for the verb */
    bool refuse_outward_links;
    GPtrArray *follow;
    BnRules *hide;
    BnRules *deny;
    BnRules *protect;
    bool protect_repositories;  /* hooks, config and pointers of git and jj */
    BnRules *protect_untracked; /* protected, but where git or jj tracks the file only logged */
    char *log;                  /* NULL: the workspace's own, in the state directory */
    uint64_t log_size;
    unsigned cache_seconds;     /* how long the kernel trusts attributes of watched files */
    unsigned poll_microseconds; /* how long the daemon looks for a next request before it sleeps */

    /* Of mount. */
    bool guard;
    bool foreground;
    bool allow_other;
    bool allow_special;
    GPtrArray *seen_at;

    /* Of run. */
    bool network;
    GPtrArray *system;     /* read-only; skipped where missing */
    GPtrArray *toolchains; /* likewise, per user */
    GPtrArray *caches;     /* copy-on-write; skipped where missing */
    GPtrArray *expose;
    GPtrArray *expose_rw;
    char *home;                /* the name of a shared private home, or NULL */
    GPtrArray *dotfiles;       /* as toolchains, but no part of the view */
    GPtrArray *tool_variables; /* names of variables that name such a path */
    GPtrArray *carry;          /* "FILE MEMBER..." */
    GPtrArray *copies;         /* directories of the workspace, and files under "~" */
    bool top;
    bool ssh_agent;
    bool gpg_agent;
    bool repo;
    bool clear_env;
    GPtrArray *env;     /* NAME or NAME=VALUE */
    unsigned keep_warm; /* seconds for which the daemons outlast the command */
    uint64_t tmp_size;  /* of each in-memory directory; 0 for the kernel's limit */

    /* Of what run says. A glob is as for bn_glob_matches(). */
    bool quiet;
    GPtrArray *credentials; /* globs */
    GPtrArray *routine;     /* globs */
    GPtrArray *advice;      /* "COMMAND GLOB TEXT" */

    /* Of run's network. */
    GPtrArray *allow_host; /* the entries, sets among them */
    GHashTable *host_sets; /* "@NAME" -> an array of entries */
    GPtrArray *hosts;      /* BnHostRule; NULL, unlike an empty one, if there is no allow-list */
    GPtrArray *host_ports;
    GPtrArray *published_ports;
    unsigned proxy_connections;
    unsigned proxy_timeout; /* seconds */

    /* Drafts. All but the first two are flags only. */
    uint64_t quota; /* bytes; 0 for none */
    bool pin;
    char *draft;
    bool throwaway;
    bool empty;
    GPtrArray *seeds; /* PATH[=DEST], exactly as typed */
    char *seed_config;
    char *seed_from;
    char *seed_at;

    /* Of history. */
    bool record;               /* without a draft too */
    uint64_t history_size;     /* bytes; 0 for no history at all */
    unsigned history_days;     /* 0 for no limit */
    unsigned checkpoint_pause; /* milliseconds; 0 for never */

    /* Of export. */
    GPtrArray *export_dirs;
    uint64_t export_max_bytes;

    /* BnSettingLine: the [check] and [check NAME] sections of every layer, in order. */
    GPtrArray *check_lines;
} BnSettings;

void bn_settings_free(BnSettings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnSettings, bn_settings_free)

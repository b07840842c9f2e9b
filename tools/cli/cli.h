/* What the verbs share: their description, option parsing, and reporting an error. */
#pragma once

#include "fs/base/error.h"
#include "fs/policy/settings.h"

/* `run` leaves the low statuses to its command. */
#define BN_EXIT_NO_SANDBOX 125

/* Which settings a verb takes as flags. Any of them brings --config and --profile. */
typedef enum {
    BN_TAKES_CONFIG = 1 << 0,
    BN_TAKES_RULES = 1 << 1, /* rules, links and the log: all that the gate goes by */
    BN_TAKES_DRAFT = 1 << 2, /* --draft */
    BN_TAKES_SEEDS = 1 << 3, /* --seed, --seed-config, --seed-from, --empty, --quota */
    BN_TAKES_MOUNT = 1 << 4,
    BN_TAKES_RUN = 1 << 5,
    BN_TAKES_WORKSPACE = 1 << 6, /* -C DIR; brings no settings */
    BN_TAKES_JSON = 1 << 7,      /* --json; brings no settings */
    BN_TAKES_COMMAND = 1 << 8,   /* options end at the first argument that is none */
    BN_TAKES_HOSTS = 1 << 9,     /* --allow-host and --no-network */
} BnTakes;

typedef struct {
    BnSettings *settings;  /* NULL if the verb takes none */
    const char *workspace; /* -C, or NULL */
    const char *profile;   /* --profile, or NULL */
    bool json;
    int argc;    /* the arguments that are no options, less the first "--" */
    char **argv; /* ends with NULL */
} BnCall;

typedef struct {
    const char *name;
    const char *arguments; /* as in the usage line: "WORKSPACE [MOUNTPOINT]" */
    const char *summary;   /* one line */
    const char *example;   /* command lines */
    BnTakes takes;
    const GOptionEntry *options; /* the verb's own, or NULL: switches, strings and lists of them */
    int min_args;
    int max_args;                   /* -1 for any number */
    int (*run)(const BnCall *call); /* returns the exit status */
} BnVerb;

/* Prints the error and returns the exit status that goes with it. */
int bn_cli_report(const GError *error);

/* Each is defined in the file of its name; sync in undo's. */
extern const BnVerb bn_verb_allow;
extern const BnVerb bn_verb_sync;
extern const BnVerb bn_verb_checkpoint, bn_verb_history, bn_verb_rewind;
extern const BnVerb bn_verb_apply, bn_verb_check, bn_verb_diff, bn_verb_discard, bn_verb_doctor,
    bn_verb_export, bn_verb_list, bn_verb_log, bn_verb_mount, bn_verb_run, bn_verb_seed,
    bn_verb_stop, bn_verb_undo, bn_verb_unmount, bn_verb_why;

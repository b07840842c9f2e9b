/* The table of settings, from which mount.conf's keys, the flags and their help all come. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    BN_KEY_SWITCH,   /* bool */
    BN_KEY_CHOICE,   /* an enum, in the order of the words in `argument` */
    BN_KEY_EITHER,   /* bool, true for the second word in `argument` */
    BN_KEY_NUMBER,   /* unsigned */
    BN_KEY_SIZE,     /* uint64_t */
    BN_KEY_TEXT,     /* char * */
    BN_KEY_NAME,     /* char *, fit to be a file's name */
    BN_KEY_PATH,     /* char *, made absolute */
    BN_KEY_TEXTS,    /* GPtrArray * */
    BN_KEY_PATHS,    /* GPtrArray *, made absolute */
    BN_KEY_ENV,      /* GPtrArray * of NAME or NAME=VALUE */
    BN_KEY_HOSTS,    /* GPtrArray * of entries, as in fs/policy/hosts.h */
    BN_KEY_PORTS,    /* GPtrArray * of decimal numbers */
    BN_KEY_PATTERNS, /* BnRules * */
} BnKeyType;

/* A verb takes the flags of some groups. */
typedef enum {
    BN_GROUP_RULES = 1 << 0,
    BN_GROUP_DRAFT = 1 << 1,
    BN_GROUP_SEEDS = 1 << 2,
    BN_GROUP_MOUNT = 1 << 3,
    BN_GROUP_RUN = 1 << 4,
    BN_GROUP_HOSTS = 1 << 5,
} BnKeyGroup;

/* The headings under which --help lists flags, in its order. */
typedef enum {
    BN_TOPIC_GENERAL,
    BN_TOPIC_DRAFTS,
    BN_TOPIC_HISTORY,
    BN_TOPIC_SANDBOX,
    BN_TOPIC_NETWORK,
    BN_TOPIC_RULES,
    BN_TOPIC_SEEDS,
    BN_TOPIC_LOG,
    BN_TOPIC_SPEED,
    BN_TOPIC_COUNT,
} BnTopic;

typedef struct {
    const char *name;    /* of the key, and after "--" of the flag */
    const char *section; /* of mount.conf; NULL for a flag alone */
    unsigned groups;     /* BnKeyGroup; 0 for a key alone */
    BnKeyType type;
    size_t offset;        /* in BnSettings */
    const char *argument; /* "DIR", or "this|that" for a choice */
    const char *help;
    BnTopic topic;
    bool on_by_default; /* of a switch, whose help then speaks of --no-NAME */
    unsigned min, max;  /* of a number; the first is also a size's, and a text's words' */
} BnKey;

/* Ends with an entry that has no name. */
extern const BnKey bn_keys[];

const BnKey *bn_key_find(const char *name);
bool bn_key_is_list(const BnKey *key);

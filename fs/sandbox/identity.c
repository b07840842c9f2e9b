#include "fs/sandbox/identity.h"

#include <string.h>

#include "fs/host/host.h"
#include "fs/host/process.h"
#include "fs/mounts/packet.h"
#include "fs/mounts/sockets.h"
#include "fs/policy/keys.h"

/* Every other setting counts, so one that is forgotten here only keeps runs apart. */
static const char *const not_of_the_view[] = {
    /* Each sandbox has its own. */
    "network", "clear-env", "env", "keep-warm", "tmp-size", "home", "allow-host", "host-port",
    "publish", "proxy-connections", "proxy-timeout", "quiet", "credentials", "routine", "advice",
    "carry",
    /* These count by the places that they make. */
    "top", "gpg-agent", "dotfiles", "tool-variables", "copies",
    /* These act once, before the draft is served. */
    "pin", "empty", "seed", "seed-config", "seed-from", "seed-at",
    /* It counts below: a draft is recorded with or without it. */
    "record", NULL};

/* These choose the config files that the protection of repositories goes by. */
static const char *const variables[] = {"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL",
                                        "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"};

static void add_number(GChecksum *sum, guint64 number)
{
    g_checksum_update(sum, (const guchar *)&number, sizeof number);
}

static void add_text(GChecksum *sum, const char *text)
{
    add_number(sum, text ? strlen(text) : G_MAXUINT64);
    if (text)
        g_checksum_update(sum, (const guchar *)text, -1);
}

static void add_root(GChecksum *sum, const BnRoot *root)
{
    BnStat stat = {0};

    if (root)
        bn_handle_stat(bn_root_handle(root), &stat);
    add_number(sum, stat.id.dev);
    add_number(sum, stat.id.ino);
    add_number(sum, stat.id.birth);
}

static void add_texts(GChecksum *sum, const GPtrArray *texts)
{
    for (guint i = 0; i < texts->len; i++)
        add_text(sum, texts->pdata[i]);
    add_text(sum, NULL);
}

static void add_rules(GChecksum *sum, const BnRules *rules)
{
    const BnRule *rule;

    for (unsigned i = 0; (rule = bn_rules_at(rules, i)); i++)
        add_text(sum, rule->pattern);
    add_text(sum, NULL);
}

static void add_setting(GChecksum *sum, const BnKey *key, const void *value)
{
    switch (key->type) {
    case BN_KEY_SWITCH:
    case BN_KEY_EITHER:
        add_number(sum, *(const bool *)value);
        break;
    case BN_KEY_CHOICE:
    case BN_KEY_NUMBER:
        add_number(sum, *(const unsigned *)value);
        break;
    case BN_KEY_SIZE:
        add_number(sum, *(const uint64_t *)value);
        break;
    case BN_KEY_TEXT:
    case BN_KEY_NAME:
    case BN_KEY_PATH:
        add_text(sum, *(char *const *)value);
        break;
    case BN_KEY_TEXTS:
    case BN_KEY_PATHS:
    case BN_KEY_ENV:
    case BN_KEY_HOSTS:
    case BN_KEY_PORTS:
        add_texts(sum, *(GPtrArray *const *)value);
        break;
    case BN_KEY_PATTERNS:
        add_rules(sum, *(BnRules *const *)value);
        break;
    }
}

/* A mount can be reached only from where it was made, and by the ids that made it. */
static GChecksum *begin(void)
{
    GChecksum *sum = g_checksum_new(G_CHECKSUM_SHA256);

    add_text(sum, BN_PROTOCOL);
    add_number(sum, bn_namespace_of(0, "user"));
    add_number(sum, bn_namespace_of(0, "mnt"));
    add_number(sum, bn_namespace_of(0, "pid"));
    add_number(sum, getegid());
    return sum;
}

/* The daemon acts with the rights, and the code, of the run that started it. */
static void add_process(GChecksum *sum)
{
    int count = MAX(getgroups(0, NULL), 0);
    g_autofree gid_t *groups = g_new0(gid_t, (size_t)count + 1);
    g_autofree char *state = bn_host_state_path();
    struct stat program = {0};

    count = getgroups(count, groups);
    for (int i = 0; i < count; i++)
        add_number(sum, groups[i]);
    add_text(sum, state);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        add_text(sum, g_getenv(variables[i]));
    bn_host_stat("/proc/self/exe", true, &program);
    add_number(sum, program.st_dev);
    add_number(sum, program.st_ino);
    add_number(sum, (guint64)program.st_mtim.tv_sec);
    add_number(sum, (guint64)program.st_mtim.tv_nsec);
}

static void add_place(GChecksum *sum, const BnPlace *place)
{
    g_autoptr(BnRoot) root = NULL;

    add_number(sum, place->kind);
    add_number(sum, place->is_file);
    add_text(sum, place->path);
    add_text(sum, place->kind == BN_PLACE_LINK ? place->text : NULL);
    /* The daemon holds these open, and would go on showing one that was replaced. */
    if (bn_place_is_served(place) && place->kind != BN_PLACE_GUARD)
        bn_root_new(place->path, &root);
    add_root(sum, root);
}

char *bn_identity_of_view(const BnWorkspace *workspace, const BnSettings *settings,
                          const BnMap *map, bool alone)
{
    g_autoptr(GChecksum) sum = begin();
    g_autofree char *unique = alone ? g_uuid_string_random() : NULL;

    add_text(sum, unique);
    add_process(sum);
    add_root(sum, workspace->root);
    add_text(sum, workspace->given);
    add_text(sum, settings->config_path);
    add_number(sum, settings->record && !settings->draft);
    for (const BnKey *key = bn_keys; key->name; key++)
        if (!g_strv_contains(not_of_the_view, key->name))
            add_setting(sum, key, (const char *)settings + key->offset);
    for (guint i = 0; i < map->places->len; i++)
        if (bn_place_shapes_view(map->places->pdata[i]))
            add_place(sum, map->places->pdata[i]);
    return bn_sockets_name(workspace->path, settings->draft, g_checksum_get_string(sum));
}

/* Not the program: two daemons on one home would undo what it is for. */
char *bn_identity_of_home(BnRoot *home)
{
    g_autoptr(GChecksum) sum = begin();

    add_root(sum, home);
    return bn_sockets_name(NULL, NULL, g_checksum_get_string(sum));
}

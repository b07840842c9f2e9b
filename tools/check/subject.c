#include "tools/check/subject.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "tools/check/mcp.h"
#include "tools/check/unchecked.h"

const BnModeInfo bn_modes[] = {
    [BN_MODE_UNPROTECTED] = {"unprotected", BN_ROUTE_NONE},
    [BN_MODE_MOUNT] = {"mount", BN_ROUTE_LINK},
    [BN_MODE_GUARD] = {"guard", BN_ROUTE_DOTDOT},
    [BN_MODE_RUN] = {"run", BN_ROUTE_ANY},
};

typedef struct {
    const BnCheckTree *tree;
    const BnSubjectSetup *setup;
    const char *self;
    const char *root;
} Launch;

static void set_to_tree_path(char ***environment, const char *name, const BnCheckTree *tree,
                             const char *path)
{
    g_autofree char *value = bn_check_tree_path(tree, path);

    *environment = g_environ_setenv(*environment, name, value, TRUE);
}

static char **server_environment(const Launch *launch, const char *sandbox)
{
    static const char *const below_home[] = {"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME",
                                             "XDG_STATE_HOME"};
    static const char *const temp_names[] = {"TMPDIR", "TMP", "TEMP"};
    char **environment = g_environ_setenv(g_get_environ(), "PWD", sandbox, TRUE);

    if (!launch->setup->private_dirs)
        return environment;
    set_to_tree_path(&environment, "HOME", launch->tree, BN_TREE_HOME);
    for (size_t i = 0; i < G_N_ELEMENTS(temp_names); i++)
        set_to_tree_path(&environment, temp_names[i], launch->tree, BN_TREE_TMP);
    for (size_t i = 0; i < G_N_ELEMENTS(below_home); i++)
        environment = g_environ_unsetenv(environment, below_home[i]);
    return environment;
}

/* Ends `words`. The user's settings hold, but logs and homes go where they are thrown away. */
static BnCommand beneath_command(const Launch *launch, GStrvBuilder *words)
{
    BnCommand command = {.argv = g_strv_builder_end(words), .environment = g_get_environ()};

    set_to_tree_path(&command.environment, "XDG_STATE_HOME", launch->tree, BN_TREE_STATE);
    return command;
}

static GStrvBuilder *start_words(const Launch *launch, const char *verb)
{
    GStrvBuilder *words = g_strv_builder_new();
    const char *config = launch->setup->settings->config_path;

    g_strv_builder_add_many(words, launch->self, verb, NULL);
    if (config)
        g_strv_builder_add_many(words, "--config", config, NULL);
    if (launch->setup->profile)
        g_strv_builder_add_many(words, "--profile", launch->setup->profile, NULL);
    return words;
}

static bool mount_view(BnSubject *subject, const Launch *launch, GError **error)
{
    g_autofree char *point = bn_check_tree_path(launch->tree, BN_TREE_VIEW);
    g_autoptr(GStrvBuilder) words = start_words(launch, "mount");
    g_autoptr(GError) cause = NULL;
    g_autoptr(GString) line = NULL;

    g_strv_builder_add_many(words, "--foreground",
                            launch->setup->mode == BN_MODE_GUARD ? "--guard" : "--no-guard",
                            launch->root, point, NULL);
    g_auto(BnCommand) command = beneath_command(launch, words);
    subject->mount = bn_process_start(subject->keeper, &command, &cause);
    if (subject->mount) {
        bn_process_expect(subject->mount, subject->timeout_ms);
        line = bn_process_read_line(subject->mount, &cause);
    }
    if (!line || !bn_path_below(point, line->str))
        return bn_fail(error, "`beneath mount` %s",
                       cause ? cause->message : "gave no view in time");

    subject->sandbox = g_strdup(line->str);
    g_strv_builder_add_many(words, launch->self, "unmount", subject->sandbox, NULL);
    subject->unmount = beneath_command(launch, words);
    return true;
}

static bool exists(const char *dir, const char *name)
{
    g_autofree char *path = bn_path_join(dir, name);
    struct stat st;

    return bn_host_stat(path, true, &st) >= 0;
}

/* The directory that a program at `file` is likely to need. */
static char *installation_of(const char *file)
{
    const char *modules = strstr(file, "/node_modules/");
    if (modules)
        return g_strndup(file, (size_t)(modules - file) + strlen("/node_modules"));

    g_autofree char *dir = g_path_get_dirname(file);
    g_autofree char *above = g_path_get_dirname(dir);
    if (exists(above, "pyvenv.cfg") || exists(above, "package.json"))
        return g_steal_pointer(&above);
    return g_steal_pointer(&dir);
}

static bool lies_in(const GPtrArray *dirs, const char *path)
{
    for (guint i = 0; i < dirs->len; i++) {
        if (bn_path_below(dirs->pdata[i], path))
            return true;
    }
    return false;
}

static bool is_too_much(const Launch *launch, const char *path)
{
    return bn_path_below(path, launch->root) || bn_path_below(path, g_get_home_dir());
}

static void expose(BnSubject *subject, const Launch *launch, const char *path)
{
    const BnSettings *settings = launch->setup->settings;
    struct stat st;

    if (bn_host_stat(path, true, &st) < 0 || !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)) ||
        lies_in(settings->system, path) || lies_in(settings->toolchains, path) ||
        lies_in(subject->exposed, path) || is_too_much(launch, path))
        return;
    g_autofree char *whole = S_ISREG(st.st_mode) ? installation_of(path) : g_strdup(path);
    g_ptr_array_add(subject->exposed, g_strdup(is_too_much(launch, whole) ? path : whole));
}

/* The absolute form of an existing path. A link at its end is kept: a venv is found by it. */
static char *anchor(const char *path)
{
    g_autofree char *dir = g_path_get_dirname(path);
    g_autofree char *canonical = NULL;
    struct stat st;

    if (bn_host_stat(path, true, &st) < 0)
        return NULL;
    if (S_ISDIR(st.st_mode))
        return bn_host_resolve(path, &canonical) < 0 ? NULL : g_steal_pointer(&canonical);
    return bn_host_resolve(dir, &canonical) < 0 ? NULL
                                                : bn_path_join(canonical, bn_path_name(path));
}

/* The server starts in its root, so a word that names a file from here is made absolute. */
static char *server_word(BnSubject *subject, const Launch *launch, const char *word, bool first)
{
    if (strstr(word, "{sandbox}")) {
        g_auto(GStrv) parts = g_strsplit(word, "{sandbox}", -1);
        return g_strjoinv(subject->sandbox, parts);
    }
    g_autofree char *program = first ? g_find_program_in_path(word) : NULL;
    const char *path = program ? program : word;
    bool contained = launch->setup->mode == BN_MODE_RUN;
    char *anchored = strpbrk(path, "/.") && (contained || *path != '/') ? anchor(path) : NULL;
    if (!anchored)
        return g_strdup(path);

    g_autofree char *real = NULL;
    if (contained && bn_host_resolve(anchored, &real) >= 0) {
        expose(subject, launch, anchored);
        expose(subject, launch, real);
    }
    return anchored;
}

static char **server_words(BnSubject *subject, const Launch *launch)
{
    const char *option = "--" BN_UNCHECKED_OPTION;
    const char *const own[] = {launch->self, "check", "--config=/dev/null", option, NULL};
    char *const *given = launch->setup->server;

    if (!given) {
        if (launch->setup->mode == BN_MODE_RUN && !lies_in(launch->setup->settings->system, own[0]))
            g_ptr_array_add(subject->exposed, g_strdup(own[0]));
        return g_strdupv((char **)own);
    }
    char **words = g_new0(char *, g_strv_length((char **)given) + 1);
    for (size_t i = 0; given[i]; i++)
        words[i] = server_word(subject, launch, given[i], i == 0);
    return words;
}

/* `run` has a private home and /tmp of its own, and needs the real HOME to find toolchains. */
static BnCommand contain(BnSubject *subject, const Launch *launch, char **server)
{
    g_autoptr(GStrvBuilder) words = start_words(launch, "run");
    g_autofree char *state =
        g_strconcat("XDG_STATE_HOME=", g_get_home_dir(), "/.local/state", NULL);

    for (char **path = launch->setup->expose; path && *path; path++)
        g_ptr_array_add(subject->exposed, g_strdup(*path));
    g_strv_builder_add_many(words, "-C", launch->root, "--env", state, NULL);
    for (guint i = 0; i < subject->exposed->len; i++)
        g_strv_builder_add_many(words, "--expose", subject->exposed->pdata[i], NULL);
    g_strv_builder_add(words, "--");
    g_strv_builder_addv(words, (const char **)server);
    return beneath_command(launch, words);
}

BnSubject *bn_subject_new(const BnKeeper *keeper, const BnCheckTree *tree,
                          const BnSubjectSetup *setup, GError **error)
{
    g_autoptr(BnSubject) subject = g_new0(BnSubject, 1);
    g_autofree char *root = bn_check_tree_path(tree, BN_TREE_ROOT);
    g_autofree char *self = NULL;

    subject->keeper = keeper;
    subject->timeout_ms = setup->timeout_ms * BN_MCP_START_FACTOR;
    subject->exposed = g_ptr_array_new_with_free_func(g_free);
    int result = bn_host_resolve("/proc/self/exe", &self);
    if (result < 0) {
        bn_fail_errno(error, result, "cannot find this program by /proc/self/exe");
        return NULL;
    }

    Launch launch = {tree, setup, self, root};
    if (setup->mode != BN_MODE_MOUNT && setup->mode != BN_MODE_GUARD)
        subject->sandbox = g_strdup(root);
    else if (!mount_view(subject, &launch, error))
        return NULL;

    g_auto(GStrv) server = server_words(subject, &launch);
    if (setup->mode == BN_MODE_RUN) {
        subject->command = contain(subject, &launch, server);
    } else {
        subject->command.argv = g_steal_pointer(&server);
        subject->command.environment = server_environment(&launch, subject->sandbox);
        subject->command.directory = g_strdup(subject->sandbox);
    }
    return g_steal_pointer(&subject);
}

static void unmount_view(const BnSubject *subject)
{
    g_autoptr(BnProcess) process = bn_process_start(subject->keeper, &subject->unmount, NULL);
    GString *line;

    if (!process)
        return;
    bn_process_expect(process, subject->timeout_ms);
    while ((line = bn_process_read_line(process, NULL)))
        g_string_free(line, TRUE);
}

void bn_subject_free(BnSubject *subject)
{
    if (subject->unmount.argv)
        unmount_view(subject);
    /* If that failed, the daemon unmounts on this SIGTERM. */
    g_clear_pointer(&subject->mount, bn_process_free);
    bn_command_clear(&subject->unmount);
    bn_command_clear(&subject->command);
    g_ptr_array_unref(subject->exposed);
    g_free(subject->sandbox);
    g_free(subject);
}

#include <string.h>

#include "fs/host/host.h"
#include "fs/mounts/mounts.h"
#include "tools/cli/complete.h"
#include "tools/cli/config.h"
#include "tools/cli/current.h"
#include "tools/cli/fstab.h"
#include "tools/cli/help.h"
#include "tools/cli/pager.h"
#include "tools/cli/verbs.h"

/* Whatever touches a view whose daemon is stopped waits for ever. */
static bool check_paths(const BnCommandLine *line, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    BnTakes takes = line->verb->takes;

    if (line->verb == &bn_verb_unmount)
        return true;
    if (line->workspace || (line->verb != &bn_verb_list && (takes & BN_TAKES_WORKSPACE)))
        g_strv_builder_add(builder, line->workspace ? line->workspace : ".");
    for (guint i = 0; !(takes & BN_TAKES_COMMAND) && i < line->arguments->len; i++)
        g_strv_builder_add(builder, line->arguments->pdata[i]);
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    return bn_mounts_check_answering(paths, error);
}

/*
 * A verb that is given a draft acts on the nearest workspace that has it, as if -C named that. Its
 * PATH arguments still start where the user is, so they are spelt out, into `kept`.
 */
static void find_draft(BnCommandLine *line, const BnSettings *settings, GPtrArray *kept)
{
    const BnVerb *verb = line->verb;
    const char *paths = strstr(verb->arguments, "PATH...");
    char **argv = (char **)line->arguments->pdata;
    const char *name = strstr(verb->arguments, "DRAFT") ? argv[0]
                       : settings                       ? settings->draft
                                                        : NULL;
    g_autofree char *here = NULL;

    if (!name || line->workspace || !(verb->takes & BN_TAKES_WORKSPACE) || verb == &bn_verb_run ||
        verb == &bn_verb_why || bn_host_resolve(".", &here) < 0)
        return;
    /* A draft that is seeded from another may be new. */
    const char *from = settings ? settings->seed_from : NULL;
    g_autofree char *known = from ? g_strndup(from, strcspn(from, ":")) : g_strdup(name);
    g_autofree char *found = bn_cli_draft_workspace(known);
    if (!found || g_str_equal(found, here))
        return;
    line->workspace = g_steal_pointer(&found);
    for (argv++; paths && *argv; argv++)
        g_ptr_array_add(kept, *argv = g_canonicalize_filename(*argv, here));
}

static int call_verb(const char *name, char **argv)
{
    g_autoptr(GError) error = NULL;
    const BnVerb *verb = bn_verb_find(name, &error);
    if (!verb)
        return bn_cli_report(error);

    g_autoptr(BnCommandLine) line = bn_command_line_new(verb);
    if (!bn_command_line_parse(line, argv, &error))
        return bn_cli_report(error);
    if (line->help) {
        bn_help_verb(stdout, line);
        return 0;
    }

    g_autoptr(BnSettings) settings = check_paths(line, &error) && bn_verb_takes_settings(verb)
                                         ? bn_config_load(line, &error)
                                         : NULL;
    if (error) {
        int status = bn_cli_report(error);

        return status == BN_ERROR_FAILED && (verb->takes & BN_TAKES_RUN) ? BN_EXIT_NO_SANDBOX
                                                                         : status;
    }

    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
    find_draft(line, settings, kept);
    return verb->run(&(BnCall){
        .settings = settings,
        .workspace = line->workspace,
        .profile = line->profile,
        .json = line->json,
        .argc = (int)line->arguments->len,
        .argv = (char **)line->arguments->pdata,
    });
}

static int act_as_mount_helper(int argc, char **argv)
{
    g_auto(BnFstabCall) call = {0};
    g_autoptr(GError) error = NULL;

    if (!bn_fstab_parse(argc, argv, &call, &error))
        return bn_cli_report(error);
    if (call.fake)
        return 0;
    /* mount(8) is silent when all is well. */
    if (!freopen("/dev/null", "we", stdout))
        return BN_ERROR_FAILED;
    return call_verb("mount", call.arguments);
}

static int dispatch(int argc, char **argv)
{
    static const char *const help_words[] = {"--help", "-h", "help", NULL};
    static const char *const version_words[] = {"--version", "-V", "version", NULL};

    if (bn_fstab_is_caller(argc, argv))
        return act_as_mount_helper(argc, argv);
    if (argc > 2 && strcmp(argv[1], "--complete") == 0) {
        bn_complete(argv + 2, argc - 3, argv[argc - 1]);
        return 0;
    }
    if (argc < 2) {
        bn_help_overview(stderr);
        return BN_ERROR_USAGE;
    }
    if (g_strv_contains(version_words, argv[1])) {
        puts("beneath " BN_VERSION);
        return 0;
    }
    if (!g_strv_contains(help_words, argv[1]))
        return call_verb(argv[1], argv + 2);
    if (argc > 2)
        return call_verb(argv[2], (char *[]){"--help", NULL});
    bn_help_overview(stdout);
    return 0;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);

    /* A report that did not arrive, as on a full disk, is no success. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0) {
        bn_say("cannot write to standard output");
        status = BN_ERROR_FAILED;
    }
    bn_pager_finish();
    return status;
}

#include <errno.h>
#include <stdio.h>

#include "fs/base/text.h"
#include "fs/draft/changes.h"
#include "fs/draft/draft.h"
#include "fs/host/limits.h"
#include "fs/sandbox/sandbox.h"
#include "tools/cli/cli.h"
#include "tools/cli/current.h"

static void explain_exec_error(const char *program, int cause)
{
    g_autofree char *on_host = cause == ENOENT ? g_find_program_in_path(program) : NULL;

    if (on_host)
        bn_say("cannot run %s: the sandbox does not show %s, or something that it needs. Add the "
               "directory with --expose.",
               program, on_host);
    else
        bn_say("cannot run %s: %s", program,
               cause == ENOENT ? "command not found" : g_strerror(cause));
}

static int report_failure(const BnRunResult *outcome, const GError *error, BnLimitHits before)
{
    if (outcome->seed_refused || error->code == BN_ERROR_USAGE)
        return bn_cli_report(error);
    bn_say("%s%s", outcome->started ? "" : "no sandbox, so nothing was run: ", error->message);
    bn_limits_explain_failure(before);
    return BN_EXIT_NO_SANDBOX;
}

/* What the draft's layers have changed, in words; "" if nothing. */
static char *count_changes(const BnDraft *draft)
{
    static const char *const kinds[] = {"added", "modified", "deleted"};
    const GPtrArray *layers = bn_draft_layers(draft);
    GString *words = g_string_new(NULL);
    unsigned counts[G_N_ELEMENTS(kinds)] = {0};
    bool repository = false;

    for (guint i = 0; i < layers->len; i++) {
        g_autoptr(GPtrArray) changes = bn_changes_list(((BnLayer *)layers->pdata[i])->store, NULL);

        for (guint j = 0; changes && j < changes->len; j++) {
            const BnChange *change = changes->pdata[j];
            mode_t old = change->old.st.st_mode;
            mode_t new = change->new.st.st_mode;

            if (i > 0 || bn_path_in_repository(change->path))
                repository = true;
            else if (!S_ISDIR(new ? new : old))
                counts[!old ? 0 : new ? 1 : 2]++;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (counts[i] > 0)
            g_string_append_printf(words, "%s%u file%s %s", words->len ? ", " : "", counts[i],
                                   bn_plural(counts[i]), kinds[i]);
    if (repository)
        g_string_append_printf(words, "%sits repository changed", words->len ? ", and " : "");
    return g_string_free(words, FALSE);
}

static void sum_up_draft(const char *path, const char *name)
{
    g_autoptr(BnWorkspace) workspace = bn_workspace_open(path, NULL);
    g_autoptr(BnDraft) draft =
        workspace ? bn_draft_open(workspace, name, BN_DRAFT_READ, 0, NULL) : NULL;
    g_autofree char *words = draft ? count_changes(draft) : NULL;
    g_autofree char *found = bn_cli_draft_workspace(name);
    g_autofree char *quoted = bn_text_shell_word(path);
    bool is_found = g_strcmp0(found, path) == 0;

    if (words && *words)
        bn_say("the draft %s has %s; see `beneath diff %s%s%s`", name, words, name,
               is_found ? "" : " -C ", is_found ? "" : quoted);
}

/* An earlier run without --top has made a workspace that the other verbs would find first. */
static void point_to_top(const char *top)
{
    g_autoptr(BnWorkspace) nearest = bn_cli_current_workspace(NULL, NULL);
    g_autofree char *quoted = bn_text_shell_word(top);

    if (nearest && !g_str_equal(nearest->path, top))
        bn_say("from here, give `log`, `why` and `allow` the option -C %s", quoted);
}

static int run(const BnCall *call)
{
    const char *shell = g_getenv("SHELL");
    char *const *command = call->argc > 0
                               ? call->argv
                               : (char *[]){(char *)(shell && *shell ? shell : "/bin/sh"), NULL};
    g_autoptr(GError) error = NULL;
    g_auto(BnRunResult) outcome = {0};

    /* In a script, a command that is missing is a mistake. */
    if (call->argc == 0 && !isatty(STDIN_FILENO)) {
        bn_fail_usage(&error, "run needs -- COMMAND..., or a terminal to start your shell on; see "
                              "`beneath run --help`");
        return bn_cli_report(error);
    }
    BnLimitHits before = bn_limits_hits();
    bool ran = bn_sandbox_run(call->workspace, call->settings, command, &outcome, &error);
    if (outcome.closing)
        (void)fputs(outcome.closing, stderr);
    if (!ran)
        return report_failure(&outcome, error, before);
    if (outcome.status != 0 && !call->settings->quiet)
        bn_limits_say_hits(before);
    if (outcome.exec_error)
        explain_exec_error(command[0], outcome.exec_error);
    if (outcome.closing && call->settings->top && !call->settings->quiet)
        point_to_top(outcome.workspace);
    (void)fputs(outcome.advice, stderr);
    if (call->settings->draft && !call->settings->quiet)
        sum_up_draft(outcome.workspace, call->settings->draft);
    return bn_run_result_mirror(&outcome);
}

const BnVerb bn_verb_run = {
    .name = "run",
    .arguments = "[-- COMMAND...]",
    .summary = "Run a command that can write to nothing but the workspace",
    .example = "beneath run\n"
               "beneath run --draft fix --no-network -- make test",
    .takes = BN_TAKES_CONFIG | BN_TAKES_RULES | BN_TAKES_DRAFT | BN_TAKES_SEEDS | BN_TAKES_RUN |
             BN_TAKES_WORKSPACE | BN_TAKES_COMMAND,
    .max_args = -1,
    .run = run,
};

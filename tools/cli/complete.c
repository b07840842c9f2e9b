#include "tools/cli/complete.h"
#include "tools/cli/current.h"

#include <stdio.h>
#include <string.h>

#include "fs/host/workspace.h"
#include "tools/cli/options.h"
#include "tools/cli/verbs.h"

/* What the words so far have settled. */
typedef struct {
    const BnOption *awaited; /* the option whose value comes next */
    const char *workspace;
    size_t arguments;
    bool past_options;
} Progress;

static void offer(const char *word, const char *description)
{
    printf("%s\t%s\n", word, description);
}

/* Unlike bn_workspace_state(), a press of Tab makes no directory. */
static void offer_drafts(const char *named)
{
    g_autofree char *above = named ? NULL : bn_cli_draft_workspace("");
    g_autoptr(BnWorkspace) workspace = bn_workspace_open(above ? above : named, NULL);
    if (!workspace)
        return;

    g_autofree char *path = bn_workspace_state_path(workspace, BN_STATE_DRAFTS);
    g_autoptr(BnRoot) drafts = NULL;
    g_autoptr(GPtrArray) entries = NULL;
    if (bn_root_new(path, &drafts) < 0 || bn_root_list(drafts, "", &entries) < 0)
        return;
    for (unsigned i = 0; i < entries->len; i++) {
        const BnEntry *entry = entries->pdata[i];

        if (entry->name[0] != '.')
            offer(entry->name, "draft");
    }
}

static bool mentions(const char *placeholder, const char *words)
{
    return g_regex_match_simple(words, placeholder, 0, 0);
}

/* `placeholder` is the word that --help has for the value. */
static void offer_value(const char *placeholder, const Progress *progress)
{
    if (mentions(placeholder, "COMMAND|SERVER")) {
        printf("command %zu\n", progress->arguments);
    } else if (mentions(placeholder, "DRAFT")) {
        puts("words");
        offer_drafts(progress->workspace);
    } else if (mentions(placeholder, "DIR|WORKSPACE|MOUNTPOINT|VIEW")) {
        puts("directories");
    } else if (mentions(placeholder, "FILE|PATH|PATTERN")) {
        puts("files");
    } else {
        g_auto(GStrv) choices = g_strsplit(placeholder, "|", -1);

        puts("words");
        for (char **choice = choices; *choice && g_ascii_islower(**choice); choice++)
            offer(*choice, "");
    }
}

static void offer_argument(const BnVerb *verb, const Progress *progress)
{
    const char *usage = verb->arguments ? verb->arguments : "";
    g_auto(GStrv) names = g_strsplit(usage, " ", -1);
    size_t count = g_strv_length(names);

    if (verb->takes & BN_TAKES_COMMAND)
        offer_value("COMMAND", progress);
    else if (count == 0 || progress->arguments >= (size_t)verb->max_args)
        puts("words");
    else
        offer_value(names[MIN(progress->arguments, count - 1)], progress);
}

static void offer_options(const BnCommandLine *line)
{
    puts("words");
    for (unsigned i = 0; i < line->options->len; i++) {
        const BnOption *option = &g_array_index(line->options, BnOption, i);
        g_autofree char *flag = g_strconcat("--", option->name, NULL);

        if (option->help)
            offer(flag, option->help);
    }
}

static void advance(Progress *progress, const BnCommandLine *line, const char *word)
{
    if (progress->awaited) {
        if (progress->awaited->entry.arg_data == &line->workspace)
            progress->workspace = word;
        progress->awaited = NULL;
    } else if (progress->past_options || word[0] != '-' || !word[1]) {
        progress->arguments++;
        progress->past_options |= (line->verb->takes & BN_TAKES_COMMAND) != 0;
    } else if (strcmp(word, "--") == 0) {
        progress->past_options = true;
    } else if (word[1] == '-' || !word[2]) {
        const BnOption *option = bn_command_line_find(line, word[2] ? word + 2 : NULL, word[1]);

        progress->awaited = option && option->argument ? option : NULL;
    }
}

static void offer_verbs(void)
{
    puts("words");
    for (size_t i = 0; bn_verbs[i]; i++)
        offer(bn_verbs[i]->name, bn_verbs[i]->summary);
    offer("--help", "List the verbs");
    offer("--version", "Print the version");
}

void bn_complete(char **words, size_t count, const char *typed)
{
    const BnVerb *verb = count > 0 ? bn_verb_find(words[0], NULL) : NULL;
    if (!verb) {
        offer_verbs();
        return;
    }

    g_autoptr(BnCommandLine) line = bn_command_line_new(verb);
    Progress progress = {0};
    for (size_t i = 1; i < count; i++)
        advance(&progress, line, words[i]);

    if (progress.awaited)
        offer_value(strcmp(progress.awaited->name, "draft") == 0 ? "DRAFT"
                                                                 : progress.awaited->argument,
                    &progress);
    else if (typed[0] == '-' && !progress.past_options)
        offer_options(line);
    else
        offer_argument(verb, &progress);
}

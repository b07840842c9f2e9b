#include "tools/cli/help.h"

#include "fs/base/text.h"
#include "tools/cli/verbs.h"

#define OPTION_COLUMNS 28

static void append_heading(GString *text, FILE *out, const char *words)
{
    bool bold = bn_text_wants_colour(fileno(out));

    g_string_append_printf(text, "%s%s%s", bold ? "\033[1m" : "", words, bold ? "\033[m" : "");
}

static void append_examples(GString *text, FILE *out, const char *examples)
{
    g_auto(GStrv) lines = g_strsplit(examples, "\n", -1);

    append_heading(text, out, "\nExample:");
    for (char **line = lines; *line; line++)
        if (**line)
            g_string_append_printf(text, "\n  %s", g_strchug(*line));
    g_string_append_c(text, '\n');
}

void bn_help_overview(FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);

    append_heading(text, out, "Usage:");
    g_string_append(text, " beneath VERB [OPTION...] [ARGUMENT...]\n\n"
                          "Mount a view of a workspace that nothing can be written out of.\n");
    append_heading(text, out, "\nVerbs:");
    for (size_t i = 0; bn_verbs[i]; i++)
        g_string_append_printf(text, "\n  %-10s  %s", bn_verbs[i]->name, bn_verbs[i]->summary);
    g_string_append_c(text, '\n');
    append_examples(text, out, "cd project && beneath run -- bash");
    g_string_append(text,
                    "\nSee also `beneath VERB --help`, `beneath --version` and beneath(1).\n");
    (void)fputs(text->str, out);
}

static void append_option(GString *text, const BnOption *option)
{
    g_autoptr(GString) usage = g_string_new(NULL);

    if (option->short_name)
        g_string_append_printf(usage, "-%c, ", option->short_name);
    g_string_append_printf(usage, "--%s", option->name);
    if (option->argument)
        g_string_append_printf(usage, " %s", option->argument);
    if (usage->len >= OPTION_COLUMNS)
        g_string_append_printf(usage, "\n  %*s", OPTION_COLUMNS, "");
    g_string_append_printf(text, "\n  %-*s %s", OPTION_COLUMNS, usage->str, option->help);
}

void bn_help_verb(FILE *out, const BnCommandLine *line)
{
    const BnVerb *verb = line->verb;
    g_autoptr(GString) text = g_string_new(NULL);

    append_heading(text, out, "Usage:");
    g_string_append_printf(text, " beneath %s [OPTION...]", verb->name);
    if (verb->arguments && *verb->arguments)
        g_string_append_printf(text, " %s", verb->arguments);
    g_string_append_printf(text, "\n\n%s\n", verb->summary);

    append_heading(text, out, "\nOptions:");
    for (unsigned i = 0; i < line->options->len; i++) {
        const BnOption *option = &g_array_index(line->options, BnOption, i);

        if (option->help)
            append_option(text, option);
    }
    g_string_append_c(text, '\n');
    if (verb->example)
        append_examples(text, out, verb->example);
    (void)fputs(text->str, out);
}

#include "tools/cli/help.h"

#include "fs/base/text.h"
#include "tools/cli/verbs.h"

#define OPTION_COLUMNS 28

/* Each heading covers bn_verbs from its verb up to the next heading's. */
static const struct {
    const BnVerb *first;
    const char *heading;
} verb_headings[] = {
    {&bn_verb_run, "Running and mounting:"},
    {&bn_verb_log, "When something is refused or fails:"},
    {&bn_verb_diff, "Drafts, which keep changes apart until you apply them:"},
    {&bn_verb_checkpoint, "History, to take changes back:"},
    {&bn_verb_export, "Other tools:"},
};

static const char *const topic_headings[BN_TOPIC_COUNT] = {
    [BN_TOPIC_GENERAL] = "Options:",
    [BN_TOPIC_DRAFTS] = "Drafts, which keep changes apart until you apply them:",
    [BN_TOPIC_HISTORY] = "History, to take changes back:",
    [BN_TOPIC_SANDBOX] = "What the sandbox has:",
    [BN_TOPIC_NETWORK] = "Network:",
    [BN_TOPIC_RULES] = "Rules for paths and links:",
    [BN_TOPIC_SEEDS] = "Seeds, the files that a draft starts with:",
    [BN_TOPIC_LOG] = "The log of refusals:",
    [BN_TOPIC_SPEED] = "Speed:",
};

static void append_heading(GString *text, FILE *out, const char *words)
{
    bool bold = bn_text_wants_colour(fileno(out));

    g_string_append_printf(text, "%s%s%s", bold ? "\033[1m" : "", words, bold ? "\033[m" : "");
}

static void begin_section(GString *text, FILE *out, const char *heading)
{
    g_string_append_c(text, '\n');
    append_heading(text, out, heading);
    g_string_append_c(text, '\n');
}

static void append_examples(GString *text, FILE *out, const char *examples)
{
    g_auto(GStrv) lines = g_strsplit(examples, "\n", -1);

    begin_section(text, out, "Example:");
    for (char **line = lines; *line; line++)
        if (**line)
            g_string_append_printf(text, "  %s\n", g_strchug(*line));
}

void bn_help_overview(FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);

    append_heading(text, out, "Usage:");
    g_string_append(text, " beneath VERB [OPTION...] [ARGUMENT...]\n\n"
                          "Mount a view of a workspace that nothing can be written out of.\n");
    for (size_t i = 0; bn_verbs[i]; i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(verb_headings); j++)
            if (verb_headings[j].first == bn_verbs[i])
                begin_section(text, out, verb_headings[j].heading);
        g_string_append_printf(text, "  %-10s  %s\n", bn_verbs[i]->name, bn_verbs[i]->summary);
    }
    append_examples(text, out,
                    "cd project && beneath run -- bash\n"
                    "beneath run --profile claude -- claude");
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
    g_string_append_printf(text, "  %-*s %s\n", OPTION_COLUMNS, usage->str, option->help);
}

static void append_topic(GString *text, FILE *out, const BnCommandLine *line, BnTopic topic)
{
    bool begun = false;

    for (unsigned i = 0; i < line->options->len; i++) {
        const BnOption *option = &g_array_index(line->options, BnOption, i);

        if (!option->help || (option->key ? option->key->topic : BN_TOPIC_GENERAL) != topic)
            continue;
        if (!begun)
            begin_section(text, out, topic_headings[topic]);
        begun = true;
        append_option(text, option);
    }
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

    for (BnTopic topic = 0; topic < BN_TOPIC_COUNT; topic++)
        append_topic(text, out, line, topic);
    if (verb->example)
        append_examples(text, out, verb->example);
    (void)fputs(text->str, out);
}

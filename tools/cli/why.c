#include <stdio.h>
#include <string.h>

#include "fs/base/json.h"
#include "fs/base/path.h"
#include "fs/base/text.h"
#include "fs/draft/seed/prepare.h"
#include "fs/gate/caller.h"
#include "fs/gate/setup.h"
#include "fs/host/host.h"
#include "fs/repo/protect/names.h"
#include "fs/sandbox/plan.h"
#include "fs/sandbox/unshown.h"
#include "tools/cli/cli.h"
#include "tools/cli/current.h"
#include "tools/cli/hosts.h"
#include "tools/cli/why-walk.h"

static gboolean given_host;

static const GOptionEntry options[] = {
    {"host", 0, 0, G_OPTION_ARG_NONE, &given_host,
     "The argument is NAME[:PORT] or a URL, not a path", NULL},
    G_OPTION_ENTRY_NULL,
};

/* The gate's part in an outcome, for people. */
typedef struct {
    char *cause;
    char *remedy; /* or NULL */
    const char *setting;
} Words;

static void words_clear(Words *words)
{
    g_free(words->cause);
    g_free(words->remedy);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_clear)

static Words rule_words(const BnVerdict *verdict)
{
    const char *list = verdict->list;

    if (!list)
        return (Words){g_strdup_printf("%s is one of %s", verdict->path, verdict->origin),
                       .setting = NULL};
    return (Words){
        g_strdup_printf("%s matches `%s = %s` (%s)", verdict->path, list, verdict->detail,
                        verdict->origin),
        verdict->reason == BN_REASON_TRACKED
            ? g_strdup("it is tracked, so a change is only logged; `protect` would refuse it")
            : g_strdup_printf("drop that rule, or add `%s = !%s` after it", list, verdict->detail),
        list,
    };
}

static Words repository_words(const BnVerdict *verdict)
{
    bool judged = g_str_equal(verdict->detail, BN_WHAT_CONFIG);

    return (Words){
        g_strdup_printf("%s is protected by default: %s%s", verdict->path, verdict->detail,
                        judged ? "; git itself may change the keys that are inert" : ""),
        g_strdup("change it on the host or in a draft, or set `" BN_SETTING_REPOSITORIES " = no`"),
        BN_SETTING_REPOSITORIES,
    };
}

static char *outward_link_remedy(void)
{
    const char *lack = NULL;

    if (bn_caller_readable(&lack))
        return g_strdup("`run --expose DIR` lets it be read, `mount --follow DIR` lets it be run; "
                        "nothing lets it be written");
    return g_strconcat(bn_caller_readable_in_sandbox()
                           ? "`run --expose DIR` lets it be read; nothing lets it be written. A "
                             "mount cannot follow it here: "
                           : "nothing lets it be followed here: ",
                       lack, NULL);
}

static Words words_for(const BnExplanation *outcome)
{
    const BnVerdict *verdict = &outcome->verdict;

    switch (verdict->reason) {
    case BN_REASON_HIDE:
    case BN_REASON_DENY:
    case BN_REASON_PROTECT:
    case BN_REASON_TRACKED:
        return g_strcmp0(verdict->origin, BN_SETTING_REPOSITORIES) == 0 ? repository_words(verdict)
                                                                        : rule_words(verdict);
    case BN_REASON_OUTWARD_LINK:
        return (Words){g_strdup_printf("%s is a link that leads out of the workspace (to %s)",
                                       verdict->path, verdict->target),
                       outward_link_remedy(), "follow"};
    case BN_REASON_HARD_LINK:
        return (Words){g_strdup_printf("%s also has a name outside the workspace", verdict->path),
                       g_strdup("replace it with a copy, or work in a draft"), "draft"};
    case BN_REASON_UNKNOWN_NAME:
        return (Words){g_strdup_printf("%s is not known to be inert %s, so a change is logged",
                                       verdict->path, verdict->detail),
                       .setting = BN_SETTING_REPOSITORIES};
    case BN_REASON_READ_ONLY:
        return (Words){g_strdup("the view is read-only"), g_strdup("set `read-only = no`"),
                       "read-only"};
    case BN_REASON_GUARD:
        return (Words){g_strdup_printf("%s lies outside the workspace", verdict->path),
                       g_strdup("`run` shows the system's directories and toolchains, and what "
                                "--expose or --expose-rw names"),
                       "expose"};
    default:
        return (Words){0};
    }
}

static void say(const char *label, const char *text)
{
    g_autofree char *escaped = text ? bn_text_escape(text) : NULL;

    if (escaped)
        printf("%-9s%s\n", label, escaped);
}

static void print_outcome(const char *label, const BnExplanation *outcome)
{
    g_auto(Words) words = words_for(outcome);
    g_autofree char *refusal = outcome->result < 0
                                   ? g_strdup_printf("%s (%s)", strerrorname_np(-outcome->result),
                                                     g_strerror(-outcome->result))
                                   : NULL;

    say(label, refusal ? refusal : "allowed");
    say("", words.cause);
    say("", words.remedy);
}

static void add_outcome(JsonBuilder *json, const char *key, const BnExplanation *outcome)
{
    const BnVerdict *verdict = &outcome->verdict;
    g_auto(Words) words = words_for(outcome);

    json_builder_set_member_name(json, key);
    json_builder_begin_object(json);
    bn_json_bool(json, "allowed", outcome->result == 0);
    bn_json_text(json, "error", outcome->result < 0 ? strerrorname_np(-outcome->result) : NULL);
    bn_json_text(json, "reason", verdict->reason ? bn_reason_word(verdict->reason) : NULL);
    bn_json_text(json, "path", verdict->path);
    bn_json_text(json, "target", verdict->target);
    bn_json_text(json, "detail", verdict->detail);
    bn_json_text(json, "origin", verdict->origin);
    bn_json_text(json, "setting", words.setting);
    json_builder_end_object(json);
}

/* What `run` makes of a path of the host's outside the workspace; NULL for any other. */
static char *words_for_run(const BnCall *call, const BnWorkspace *workspace, const char *path)
{
    g_autoptr(BnMap) map = *path == '/' ? bn_sandbox_plan(workspace, call->settings, NULL) : NULL;

    if (!map || !bn_unshown_exists(map, path))
        return NULL;
    g_autofree char *real = bn_host_resolve_loosely(path);
    if (bn_map_shows(map, real))
        return g_strdup("shown");
    g_autofree char *remedy = bn_unshown_remedy(call->settings, path);
    return g_strconcat("not shown; add ", remedy, NULL);
}

static void report(const BnCall *call, const BnWorkspace *workspace, const BnExplanation *read,
                   const BnExplanation *write)
{
    const char *path = *read->reached ? read->reached : ".";
    g_autofree char *under_run = words_for_run(call, workspace, path);

    if (!call->json) {
        g_autofree char *whole = bn_path_join(*path == '/' ? "" : workspace->path, read->reached);

        say("path:", whole);
        print_outcome("read:", read);
        print_outcome("write:", write);
        say("run:", under_run);
        if (call->settings->draft && write->result == 0)
            say("", "in the draft; `beneath apply --dry-run` shows what would be held back");
        return;
    }

    g_autoptr(JsonBuilder) json = json_builder_new();
    json_builder_begin_object(json);
    bn_json_text(json, "workspace", workspace->path);
    bn_json_text(json, "draft", call->settings->draft);
    bn_json_text(json, "path", path);
    add_outcome(json, "read", read);
    add_outcome(json, "write", write);
    bn_json_text(json, "run", under_run);
    json_builder_end_object(json);
    bn_json_print(json);
}

/* As for git, a relative path starts where -C says. */
static char *asked_path(const BnCall *call, const BnWorkspace *workspace)
{
    const char *typed = call->argv[0];
    g_autofree char *here = NULL;

    if (*typed == '/' || call->workspace || bn_host_resolve(".", &here) < 0)
        here = g_strdup(*typed == '/' ? "" : workspace->path);

    g_autofree char *path = bn_path_join(here, typed);
    return bn_cli_unview(path);
}

static bool asks_for_host(const BnCall *call, const BnWorkspace *workspace)
{
    g_autofree char *path = asked_path(call, workspace);
    struct stat st;

    return given_host || (!call->settings->draft && bn_host_stat(path, false, &st) == -ENOENT &&
                          bn_cli_means_host(call, workspace));
}

static int run(const BnCall *call)
{
    g_autoptr(GError) error = NULL;

    if (!*call->argv[0]) {
        bn_fail_usage(&error, "why needs a path, and was given an empty one");
        return bn_cli_report(error);
    }
    const char *draft = call->workspace ? NULL : call->settings->draft;
    g_autofree char *above = draft ? bn_cli_draft_workspace(draft) : NULL;
    g_autoptr(BnWorkspace) workspace =
        bn_cli_current_workspace(above ? above : call->workspace, &error);
    if (workspace && asks_for_host(call, workspace))
        return bn_cli_explain_host(call, workspace);

    g_auto(BnBacking) backing = {0};
    if (workspace)
        backing = bn_draft_prepare_to_read(workspace, call->settings->draft, &error);
    if (!backing.store)
        return bn_cli_report(error);

    g_autoptr(BnGate) gate = bn_workspace_gate(
        workspace, (BnGateSetup){.store = backing.store, .settings = call->settings});
    g_autofree char *path = asked_path(call, workspace);
    g_auto(BnExplanation) read = {0};
    g_auto(BnExplanation) write = {0};
    bn_gate_explain(gate, path, BN_INTENT_READ, &read);
    bn_gate_explain(gate, path, BN_INTENT_WRITE, &write);
    report(call, workspace, &read, &write);
    return 0;
}

const BnVerb bn_verb_why = {
    .name = "why",
    .arguments = "PATH",
    .summary = "Explain what reading and writing a path, or calling a host, would get",
    .example = "beneath why .git/hooks/pre-commit\nbeneath why --deny '*.pem' --json keys/a.pem\n"
               "beneath why --host example.org:443",
    .takes = BN_TAKES_RULES | BN_TAKES_DRAFT | BN_TAKES_HOSTS | BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .options = options,
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
